#include "judge/elements/padding.h"

#include "judge/elements/closeness.h"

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

std::vector<bool> Padding::elements_at_padding(const std::string& name, const HostValue& got,
                                               const HostValue& want, bool must_be_finite) const {
  if (!got.is_tensor() || !want.is_tensor() || pooled_outputs.contains(name)) return {};
  const HostTensor& own = got.tensor();
  const HostTensor& wanted = want.tensor();
  const auto axes = token_axes(wanted.shape(), *this);
  if (!axes || own.shape() != wanted.shape() || own.type() == DType::String ||
      wanted.type() == DType::String)
    return {};
  const int64_t first = starts_with_new ? 0 : shape[1] - axes->positions;
  const int64_t run = std::min(axes->row_stride, axes->position_stride);
  std::vector<bool> flags;
  for (int64_t i = 0; i < wanted.size(); i += run) {
    const int64_t row = i / axes->row_stride % shape[0];
    if (!is_padding[row * shape[1] + first + i / axes->position_stride % axes->positions]) continue;
    flags.resize(wanted.size());
    std::fill_n(flags.begin() + i, run, true);
  }
  if (flags.empty() || !must_be_finite) return flags;
  for_each_pair(own, wanted, [&](int64_t i, double value, double right) {
    if (!std::isfinite(value) && !are_same_number(value, right)) flags[i] = false;
  });
  return flags;
}

HostValue left_open(const HostValue& got, const HostValue& want, const std::vector<bool>& is_open) {
  if (is_open.empty()) return want;
  return with_elements_of(got.tensor(), want.tensor(), [&](int64_t i) { return is_open[i]; });
}

}  // namespace parity
