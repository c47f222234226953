#include "ops/operands.h"

#include "core/transfer.h"
#include "core/views.h"

namespace parity {

Tensor align_at(const Tensor& b, int64_t axis, int64_t rank) {
  const int64_t trailing = rank - normalize_axis(axis, rank) - b.rank();
  require(trailing >= 0, "shape ", b.shape(), " does not fit at axis ", axis, " of rank ", rank);
  return reshape(b, join({b.shape(), Shape(trailing, 1)}));
}

std::pair<Tensor, Tensor> binary_operands(Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  if (!call.has("broadcast")) return {a, b};

  const int64_t axis = call.get("axis", a.rank() - b.rank());
  if (!call.flag("broadcast")) {
    require(a.shape() == b.shape(), "shapes ", a.shape(), " and ", b.shape(),
            " differ, and broadcast is not set");
    return {a, b};
  }
  if (b.size() == 1) return {a, reshape(b, {})};
  return {a, broadcast_to(align_at(b, axis, a.rank()), a.shape())};
}

const Tensor& input_of_rank(const Call& call, int64_t index, int64_t rank) {
  const Tensor& x = call.input(index);
  require(x.rank() == rank, "input ", index, " must have rank ", rank, ", not shape ", x.shape());
  return x;
}

const Tensor& input_of_min_rank(const Call& call, int64_t index, int64_t rank) {
  const Tensor& x = call.input(index);
  require(x.rank() >= rank, "input ", index, " must have rank ", rank, " or more, not shape ",
          x.shape());
  return x;
}

Tensor input_of_shape(const Call& call, int64_t index, const Shape& shape) {
  const Tensor& x = call.input(index);
  require(x.shape() == shape, "input ", index, " must have shape ", shape, ", not ", x.shape());
  return x;
}

Tensor input_or_zeros(const Call& call, int64_t index, const Shape& shape) {
  if (call.has_input(index)) return input_of_shape(call, index, shape);
  return zeros(call.workspace(), shape, call.input(0).type());
}

Tensor scalar_input(const Call& call, int64_t index) {
  const Tensor& x = call.input(index);
  require(x.size() == 1, "input ", index, " must hold one value, not shape ", x.shape());
  return reshape(x, {});
}

std::optional<Ints> attribute_or_input(Call& call, std::string_view name, int64_t index) {
  if (call.has(name)) return call.get<Ints>(name);
  if (call.has_input(index)) return read_ints(call.input(index));
  return std::nullopt;
}

DType type_attribute(Call& call, std::string_view name, DType fallback) {
  const auto number = call.get<int64_t>(name, 0);
  return number == 0 ? fallback : dtype_from_onnx(number);
}

bool takes_float64(Call& call) { return call.input(0).type() == DType::Float64; }

int64_t positive_attribute(Call& call, std::string_view name) {
  const auto value = call.get<int64_t>(name);
  require(value > 0, name, " must be positive, not ", value);
  return value;
}

int64_t exact_share(int64_t total, int64_t parts, const char* what) {
  require(parts > 0 && total % parts == 0, "cannot divide ", total, " ", what, " into ", parts,
          " equal parts");
  return total / parts;
}

}  // namespace parity
