#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/shape.h"

namespace parity {

// Where a tensor's elements lie in its buffer. Strides count elements, and may be 0 or negative.
struct Layout {
  Shape shape;
  Ints strides;
  int64_t offset = 0;

  static Layout dense(const Shape& shape);
  // Row-major with no gaps, from any offset.
  bool is_dense() const;
};

// The positions start, start + step, ... along one axis.
struct Span {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};
using Region = std::vector<Span>;  // One span per axis.

Region whole_region(const Shape& shape);
Shape shape_of(const Region& region);

struct ReshapeView {
  Shape shape;
};
struct PermuteView {
  Axes order;
};
struct SliceView {
  Region region;
};
struct BroadcastView {
  Shape shape;  // Of the same rank as the source.
};
using View = std::variant<ReshapeView, PermuteView, SliceView, BroadcastView>;

// Empty where only a copy can have that shape.
std::optional<Layout> try_reshape(const Layout& layout, const Shape& shape);
Layout apply_view(const Layout& layout, const View& view);

// Rewrites layouts of one shape with the fewest axes that visit the same elements in the same
// order. At least one axis remains.
std::vector<Layout> collapse(const std::vector<Layout>& layouts);

}  // namespace parity
