#include "core/layout.h"

namespace parity {
namespace {

Layout viewed(const Layout& layout, const ReshapeView& view) {
  return try_reshape(layout, view.shape).value();
}

Layout viewed(const Layout& layout, const PermuteView& view) {
  Layout result{.offset = layout.offset};
  result.shape.reserve(view.order.size());
  result.strides.reserve(view.order.size());
  for (const int64_t axis : view.order) {
    result.shape.push_back(layout.shape[axis]);
    result.strides.push_back(layout.strides[axis]);
  }
  return result;
}

Layout viewed(Layout layout, const SliceView& view) {
  for (size_t axis = 0; axis < view.region.size(); ++axis) {
    const Span& span = view.region[axis];
    layout.offset += span.start * layout.strides[axis];
    layout.shape[axis] = span.count;
    // A step that is never taken may be large enough to overflow.
    if (span.count > 1) layout.strides[axis] *= span.step;
  }
  return layout;
}

Layout viewed(Layout layout, const BroadcastView& view) {
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (layout.shape[axis] != view.shape[axis]) layout.strides[axis] = 0;
  }
  layout.shape = view.shape;
  return layout;
}

}  // namespace

Layout Layout::dense(const Shape& shape) {
  Layout layout{shape, Ints(shape.size())};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = stride;
    stride *= shape[axis];
  }
  return layout;
}

bool Layout::is_dense() const {
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

Region whole_region(const Shape& shape) {
  Region region;
  region.reserve(shape.size());
  for (const int64_t dim : shape) region.push_back({0, dim});
  return region;
}

Shape shape_of(const Region& region) {
  Shape shape;
  shape.reserve(region.size());
  for (const Span& span : region) shape.push_back(span.count);
  return shape;
}

// Each new axis must divide one run of evenly spaced elements.
std::optional<Layout> try_reshape(const Layout& layout, const Shape& shape) {
  if (layout.is_dense()) {
    Layout result = Layout::dense(shape);
    result.offset = layout.offset;
    return result;
  }
  const Layout runs = collapse({layout}).front();
  Layout result{shape, Ints(shape.size()), layout.offset};
  size_t run = runs.shape.size() - 1;
  int64_t covered = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (covered == runs.shape[run] && run > 0) {
      --run;
      covered = 1;
    }
    result.strides[axis] = runs.strides[run] * covered;
    covered *= shape[axis];
    if (runs.shape[run] % covered != 0) return std::nullopt;
  }
  return result;
}

Layout apply_view(const Layout& layout, const View& view) {
  return std::visit([&](const auto& kind) { return viewed(layout, kind); }, view);
}

std::vector<Layout> collapse(const std::vector<Layout>& layouts) {
  const Shape& shape = layouts.front().shape;
  std::vector<Layout> result(layouts.size());
  for (Layout& layout : result) {
    layout.shape.reserve(shape.size());
    layout.strides.reserve(shape.size());
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    bool merges = !result.front().shape.empty();
    for (size_t i = 0; merges && i < layouts.size(); ++i) {
      merges = result[i].strides.back() == layouts[i].strides[axis] * shape[axis];
    }
    for (size_t i = 0; i < layouts.size(); ++i) {
      if (merges) {
        result[i].shape.back() *= shape[axis];
        result[i].strides.back() = layouts[i].strides[axis];
      } else {
        result[i].shape.push_back(shape[axis]);
        result[i].strides.push_back(layouts[i].strides[axis]);
      }
    }
  }
  for (size_t i = 0; i < layouts.size(); ++i) {
    if (result[i].shape.empty()) result[i].shape = result[i].strides = {1};
    result[i].offset = layouts[i].offset;
  }
  return result;
}

}  // namespace parity
