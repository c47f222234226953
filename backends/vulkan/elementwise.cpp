#include <cmath>

#include "vulkan/primitives.h"

namespace parity::vulkan {
namespace {

// The longest float functions take about as long as this many loads.
constexpr int64_t kStepsOfFunction = 8;

// Runs a shader whose parameters end with a walk over the operands and the result's address.
Array map(const Gpu& gpu, Launch launch, DType storage, std::vector<Array> operands,
          int64_t steps = 1) {
  Array result = gpu.allocate(storage, operands.front().shape());
  const Walk walk(gpu, result.shape(), std::move(operands));
  launch.result(storage).walk(walk).address(result).run(walk.count(), steps);
  return result;
}

Launch round_launch(const Gpu& gpu, DType storage, DType type, Rounding rounding) {
  if (!is_float(type)) {
    return Launch(gpu, "wrap_integer").ints({bit_width(type), is_signed_integer(type)});
  }
  if (type == DType::Float8E8M0) {
    return Launch(gpu, "round_power_of_two")
        .ints({static_cast<int64_t>(rounding.mode), rounding.saturate});
  }
  const FloatFormat& format = float_format(type);
  const DType work = storage == DType::Float16 ? DType::Float32 : storage;
  return Launch(gpu, "round_float")
      .ints({format.mantissa_bits, format.min_exponent(), format.has_negative_zero})
      .element(format.max, work)
      .element(round_to_float(INFINITY, type, rounding), work)
      .element(round_to_float(NAN, type, rounding), work);
}

}  // namespace

Array VulkanPrimitives::cast(const Array& x, DType storage) {
  if (is_float(x.storage) == is_float(storage) && byte_width(x.storage) == byte_width(storage))
    return bit_cast(x, storage);
  return map(gpu_, Launch(gpu_, "cast").type(x.storage).op(element_type_of(storage)), storage, {x});
}

Array VulkanPrimitives::bit_cast(const Array& x, DType storage) {
  if (byte_width(x.storage) == byte_width(storage))
    return dense_copy(gpu_, {x.buffer, storage, x.layout});
  return map(gpu_, Launch(gpu_, "cast").size(x.storage).op(ElementType::Uint), storage, {x});
}

Array VulkanPrimitives::round_to(const Array& x, DType type, Rounding rounding) {
  if (type == x.storage || bit_width(type) > bit_width(x.storage) ||
      (!is_float(type) && bit_width(type) == bit_width(x.storage)))
    return dense_copy(gpu_, x);
  return map(gpu_, round_launch(gpu_, x.storage, type, rounding).size(x.storage), x.storage, {x});
}

Array VulkanPrimitives::unary(UnaryOp op, const Array& x) {
  return map(gpu_, Launch(gpu_, "unary").type(x.storage).op(op), x.storage, {x}, kStepsOfFunction);
}

Array VulkanPrimitives::binary(BinaryOp op, const Array& a, const Array& b) {
  return map(gpu_, Launch(gpu_, "binary").type(a.storage).op(op), a.storage, {a, b},
             op == BinaryOp::Pow || op == BinaryOp::Rem ? 2 * kStepsOfFunction : 2);
}

Array VulkanPrimitives::compare(CompareOp op, const Array& a, const Array& b) {
  return map(gpu_, Launch(gpu_, "compare").type(a.storage).op(op), storage_types_.of(DType::Bool),
             {a, b});
}

Array VulkanPrimitives::select(const Array& condition, const Array& if_true,
                               const Array& if_false) {
  return map(gpu_, Launch(gpu_, "select").size(if_true.storage).other(condition.storage),
             if_true.storage, {condition, if_true, if_false});
}

}  // namespace parity::vulkan
