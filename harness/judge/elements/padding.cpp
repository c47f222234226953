#include "judge/elements/padding.h"

#include <cmath>

namespace parity {
namespace {

// Where the row and the position of an element lie in its flat index.
struct TokenAxes {
  int64_t row_stride;
  int64_t position_stride;
  int64_t positions;
};

// Sizes alone tell, so the first axis that fits counts: the queries, in an attention's scores.
std::optional<TokenAxes> token_axes(const Shape& shape, const Padding& padding) {
  if (shape.size() < 2) return std::nullopt;
  const int64_t rows = padding.shape[0];
  const auto stride = [&](int64_t axis) { return element_count(sub_shape(shape, axis + 1)); };
  for (int64_t axis = 1; shape[0] == rows && axis < std::ssize(shape); ++axis) {
    if (shape[axis] == padding.new_tokens || shape[axis] == padding.shape[1])
      return {{stride(0), stride(axis), shape[axis]}};
  }
  if (shape[0] == padding.new_tokens && shape[1] == rows)
    return {{stride(1), stride(0), padding.new_tokens}};
  if (shape.size() == 2 && shape[0] == rows * padding.new_tokens)
    return {{stride(0) * padding.new_tokens, stride(0), padding.new_tokens}};
  return std::nullopt;
}

}  // namespace

HostValue Padding::left_open(const std::string& name, const HostValue& got, const HostValue& want,
                             bool must_be_finite) const {
  if (!got.is_tensor() || !want.is_tensor() || pooled_outputs.contains(name)) return want;
  const HostTensor& own = got.tensor();
  const HostTensor& wanted = want.tensor();
  const auto axes = token_axes(wanted.shape(), *this);
  if (!axes || own.shape() != wanted.shape() || own.type() == DType::String ||
      wanted.type() == DType::String)
    return want;
  return with_elements_of(own, wanted, [&](int64_t i) {
    const int64_t row = i / axes->row_stride % shape[0];
    const int64_t first = starts_with_new ? 0 : shape[1] - axes->positions;
    return is_padding[row * shape[1] + first + i / axes->position_stride % axes->positions] &&
           (!must_be_finite || std::isfinite(own.at(i).as<double>()));
  });
}

}  // namespace parity
