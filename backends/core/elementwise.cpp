#include "core/elementwise.h"

#include "core/transfer.h"
#include "core/views.h"

namespace parity {
namespace {

using Fit = Tensor::Fit;

struct Pair {
  Tensor a;
  Tensor b;

  // For an operation that only chooses between its operands.
  Fit fit() const { return a.fit() == Fit::Exact ? b.fit() : a.fit(); }
};

Pair aligned(const Operand& left, const Operand& right, const Shape& at_least = {}) {
  const Tensor a = left.beside(right);
  const Tensor b = right.beside(left);
  require(a.type() == b.type(), "operands have different types: ", a.type(), " and ", b.type());
  const Shape shape = broadcast_shapes(broadcast_shapes(a.shape(), b.shape()), at_least);
  return {broadcast_to(a, shape), broadcast_to(b, shape)};
}

bool is_number(DType type) { return is_float(type) || is_integer(type); }

bool accepts(BinaryOp op, DType type) {
  if (op == BinaryOp::Min || op == BinaryOp::Max) return type != DType::String;
  if (op >= BinaryOp::And) return is_integer(type) || type == DType::Bool;
  return is_number(type);
}

}  // namespace

Tensor Operand::beside(const Operand& other) const {
  if (tensor_ != nullptr) return *tensor_;
  require(other.tensor_ != nullptr, "two plain numbers have no tensor type");
  return scalar(other.tensor_->device(), other.tensor_->type(), number_);
}

Tensor cast(const Tensor& x, DType type, Rounding rounding) {
  if (x.type() == type && !rounding.saturate) return x.rounded();
  require(x.type() != DType::String && type != DType::String, "cannot convert ", x.type(), " to ",
          type, " here");
  if (type == DType::Bool) return not_equal(x, 0);
  Device& device = x.device();
  if (x.size() == 0) return zeros(device, x.shape(), type);

  Array result = x.array();
  const bool rounds = device.needs_rounding(type);
  // A float is rounded in its own storage, since going through f32 first would round twice.
  const bool rounds_first = rounds && is_float(x.type()) && is_float(type);
  if (rounds_first) result = device.kernels().round_to(result, type, rounding);
  if (!rounds || result.storage != device.storage(type)) {
    result = device.kernels().cast(result, device.storage(type));
  }
  if (rounds && !rounds_first) result = device.kernels().round_to(result, type, rounding);
  return {device, type, std::move(result), Fit::Exact};
}

Tensor float_to_bits(const Tensor& x) {
  Device& device = x.device();
  const DType type = x.type() == DType::Float64 ? DType::UInt64 : DType::UInt32;
  require<Unsupported>(!device.primitives().storage_types().narrows(x.type()), "the bits of ",
                       x.type(), " are lost in this backend's storage");
  if (x.size() == 0) return zeros(device, x.shape(), type);
  Array source = x.array();
  if (source.storage != x.type()) source = device.kernels().cast(source, x.type());
  return {device, type, device.kernels().bit_cast(source, device.storage(type)), Fit::Exact};
}

Tensor bits_to_float(const Tensor& bits) {
  Device& device = bits.device();
  const DType type = bits.type() == DType::UInt64 ? DType::Float64 : DType::Float32;
  require<Unsupported>(!device.primitives().storage_types().narrows(type), "the bits of ", type,
                       " are lost in this backend's storage");
  if (bits.size() == 0) return zeros(device, bits.shape(), type);
  Array result = device.kernels().bit_cast(bits.array(), type);
  if (type != device.storage(type)) result = device.kernels().cast(result, device.storage(type));
  return {device, type, std::move(result), Fit::Exact};
}

Tensor unary(UnaryOp op, const Tensor& x) {
  require(op <= UnaryOp::Sign ? is_number(x.type()) : is_float(x.type()), "type ", x.type(),
          " is not allowed here");
  if (x.size() == 0) return x;
  return {x.device(), x.type(), x.device().kernels().unary(op, x.array())};
}

Tensor binary(BinaryOp op, const Operand& a, const Operand& b) {
  const Pair pair = aligned(a, b);
  const Tensor& x = pair.a;
  require(accepts(op, x.type()), "type ", x.type(), " is not allowed here");
  if (x.size() == 0) return x;
  const bool chooses = op == BinaryOp::Min || op == BinaryOp::Max;
  return {x.device(), x.type(), x.device().kernels().binary(op, x.array(), pair.b.array()),
          chooses ? pair.fit() : Fit::Unrounded};
}

Tensor compare(CompareOp op, const Operand& a, const Operand& b) {
  const auto [x, y] = aligned(a, b);
  require(x.type() != DType::String || op <= CompareOp::NotEqual, "strings have no order");
  if (x.size() == 0) return zeros(x.device(), x.shape(), DType::Bool);
  return {x.device(), DType::Bool, x.device().kernels().compare(op, x.array(), y.array())};
}

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  require(condition.type() == DType::Bool, "a condition must be bool, not ", condition.type());
  const Pair pair = aligned(if_true, if_false, condition.shape());
  const Tensor& x = pair.a;
  if (x.size() == 0) return x;
  const Tensor mask = broadcast_to(condition, x.shape());
  return {x.device(), x.type(),
          x.device().kernels().select(mask.array(), x.array(), pair.b.array()), pair.fit()};
}

}  // namespace parity
