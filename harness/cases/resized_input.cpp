#include "cases/resized_input.h"

#include "core/map_keys.h"

namespace parity {

HostTensor resized_input(const HostTensor& x, const Shape& shape, bool rotates) {
  // Smaller values stay within whatever range the model was made for.
  constexpr double kShrinkingPerCopy = 0.125;
  const Shape& from = x.shape();
  if (from == shape) return x;
  if (x.size() == 0) {
    require(x.type() != DType::String, "an empty input has no strings to repeat");
    return {x.type(), x.storage(), shape};
  }
  const int64_t count = element_count(shape);
  const int64_t row = element_count(sub_shape(shape, 1));
  const auto copy_at = [&](int64_t i) { return i / row / from[0]; };
  Ints positions(count);
  for (int64_t i = 0; i < count; ++i) {
    int64_t rest = i;
    int64_t stride = 1;
    for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      const bool turns = rotates && axis > 0 && axis + 1 == std::ssize(shape);
      positions[i] += (rest % shape[axis] + (turns ? copy_at(i) : 0)) % from[axis] * stride;
      rest /= shape[axis];
      stride *= from[axis];
    }
  }
  HostTensor repeated = elements_at(x, positions).with_shape(shape);
  if (!is_float(x.type()) || shape[0] <= from[0]) return repeated;
  std::vector<double> values = repeated.values<double>();
  for (int64_t i = 0; i < count; ++i)
    values[i] /= 1 + kShrinkingPerCopy * static_cast<double>(copy_at(i));
  return HostTensor::of(x.type(), shape, values).stored_as(x.type());
}

}  // namespace parity
