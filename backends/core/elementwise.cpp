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
  Shape shape = broadcast_shapes(a.shape(), b.shape());
  if (!at_least.empty()) shape = broadcast_shapes(shape, at_least);
  return {broadcast_to(a, shape), broadcast_to(b, shape)};
}

bool is_number(DType type) { return is_float(type) || is_integer(type); }

bool accepts(BinaryOp op, DType type) {
  if (op == BinaryOp::Min || op == BinaryOp::Max) return type != DType::String;
  if (op >= BinaryOp::And) return is_integer(type) || type == DType::Bool;
  return is_number(type);
}

void require_bits(const Workspace& workspace, DType real, DType integer) {
  std::vector<DType> narrowed;
  for (const DType type : {real, integer}) {
    if (workspace.primitives().storage_types().narrows(type)) narrowed.push_back(type);
  }
  if (!narrowed.empty()) fail_for_lost(str("the bits of ", narrowed.front()), narrowed);
}

}  // namespace

Tensor Operand::beside(const Operand& other) const {
  if (tensor_ != nullptr) return *tensor_;
  require(other.tensor_ != nullptr, "two plain numbers have no tensor type");
  return scalar(other.tensor_->workspace(), other.tensor_->type(), number_);
}

Tensor cast(const Tensor& x, DType type, Rounding rounding) {
  if (x.type() == type && !rounding.saturate) return x.rounded();
  require(x.type() != DType::String && type != DType::String, "cannot convert ", x.type(), " to ",
          type, " here");
  if (type == DType::Bool) return not_equal(x, 0);
  Workspace& workspace = x.workspace();
  if (x.size() == 0) return zeros(workspace, x.shape(), type);

  Array result = x.array();
  const bool rounds = workspace.needs_rounding(type);
  // A float is rounded in its own storage, since going through f32 first would round twice.
  const bool rounds_first = rounds && is_float(x.type()) && is_float(type);
  if (rounds_first && is_narrow_float(result.storage))
    result = workspace.kernels().cast(result, workspace.storage(type));
  if (rounds_first) result = workspace.kernels().round_to(result, type, rounding);
  if (!rounds || result.storage != workspace.storage(type)) {
    result = workspace.kernels().cast(result, workspace.storage(type));
  }
  if (rounds && !rounds_first) result = workspace.kernels().round_to(result, type, rounding);
  return {workspace, type, std::move(result), Fit::Exact};
}

Tensor float_to_bits(const Tensor& x) {
  Workspace& workspace = x.workspace();
  const DType type = x.type() == DType::Float64 ? DType::UInt64 : DType::UInt32;
  require_bits(workspace, x.type(), type);
  if (x.size() == 0) return zeros(workspace, x.shape(), type);
  Array source = x.array();
  if (source.storage != x.type()) source = workspace.kernels().cast(source, x.type());
  return {workspace, type, workspace.kernels().bit_cast(source, workspace.storage(type)),
          Fit::Exact};
}

Tensor bits_to_float(const Tensor& bits) {
  Workspace& workspace = bits.workspace();
  const DType type = bits.type() == DType::UInt64 ? DType::Float64 : DType::Float32;
  require_bits(workspace, type, bits.type());
  if (bits.size() == 0) return zeros(workspace, bits.shape(), type);
  Array result = workspace.kernels().bit_cast(bits.array(), type);
  if (type != workspace.storage(type))
    result = workspace.kernels().cast(result, workspace.storage(type));
  return {workspace, type, std::move(result), Fit::Exact};
}

Tensor unary(UnaryOp op, const Tensor& x) {
  require(op <= UnaryOp::Sign ? is_number(x.type()) : is_float(x.type()), "type ", x.type(),
          " is not allowed here");
  if (x.size() == 0) return x;
  return {x.workspace(), x.type(), x.workspace().kernels().unary(op, x.array())};
}

Tensor binary(BinaryOp op, const Operand& a, const Operand& b) {
  const Pair pair = aligned(a, b);
  const Tensor& x = pair.a;
  require(accepts(op, x.type()), "type ", x.type(), " is not allowed here");
  if (x.size() == 0) return x;
  const bool chooses = op == BinaryOp::Min || op == BinaryOp::Max;
  return {x.workspace(), x.type(), x.workspace().kernels().binary(op, x.array(), pair.b.array()),
          chooses ? pair.fit() : Fit::Unrounded};
}

Tensor compare(CompareOp op, const Operand& a, const Operand& b) {
  const auto [x, y] = aligned(a, b);
  require(x.type() != DType::String || op <= CompareOp::NotEqual, "strings have no order");
  if (x.size() == 0) return zeros(x.workspace(), x.shape(), DType::Bool);
  return {x.workspace(), DType::Bool, x.workspace().kernels().compare(op, x.array(), y.array())};
}

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  require(condition.type() == DType::Bool, "a condition must be bool, not ", condition.type());
  const Pair pair = aligned(if_true, if_false, condition.shape());
  const Tensor& x = pair.a;
  if (x.size() == 0) return x;
  const Tensor mask = broadcast_to(condition, x.shape());
  return {x.workspace(), x.type(),
          x.workspace().kernels().select(mask.array(), x.array(), pair.b.array()), pair.fit()};
}

}  // namespace parity
