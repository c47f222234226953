#include <cmath>

#include "vulkan/primitives.h"

namespace parity::vulkan {
namespace {

// Runs a shader whose parameters end with a walk over the operands and the result's address.
Array map(const Gpu& gpu, Launch launch, DType storage, std::vector<Array> operands) {
  Array result = gpu.allocate(storage, operands.front().shape());
  const Walk walk(gpu, result.shape(), std::move(operands));
  launch.walk(walk).address(result).run(walk.count());
  return result;
}

Launch round_launch(const Gpu& gpu, DType type, Rounding rounding) {
  if (!is_float(type)) {
    return Launch(gpu, "wrap_integer").ints({bit_width(type), is_signed_integer(type)});
  }
  if (type == DType::Float8E8M0) {
    return Launch(gpu, "round_power_of_two")
        .ints({static_cast<int64_t>(rounding.mode), rounding.saturate});
  }
  const FloatFormat& format = float_format(type);
  const auto bits = [](double value) { return bits_of(value, DType::Float32); };
  return Launch(gpu, "round_float")
      .ints({format.mantissa_bits, format.min_exponent(), format.has_negative_zero})
      .word(bits(format.max))
      .word(bits(round_to_float(INFINITY, type, rounding)))
      .word(bits(round_to_float(NAN, type, rounding)));
}

}  // namespace

Array VulkanPrimitives::cast(const Array& x, DType storage) {
  if (is_float(x.storage) == is_float(storage)) return bit_cast(x, storage);
  // The shader's type is that of the integer side.
  const bool to_float = is_float(storage);
  return map(gpu_, Launch(gpu_, "cast").type(to_float ? x.storage : storage).op(to_float), storage,
             {x});
}

Array VulkanPrimitives::bit_cast(const Array& x, DType storage) {
  return dense_copy(gpu_, {x.buffer, storage, x.layout});
}

Array VulkanPrimitives::round_to(const Array& x, DType type, Rounding rounding) {
  if (bit_width(type) >= bit_width(x.storage)) return dense_copy(gpu_, x);
  return map(gpu_, round_launch(gpu_, type, rounding), x.storage, {x});
}

Array VulkanPrimitives::unary(UnaryOp op, const Array& x) {
  return map(gpu_, Launch(gpu_, "unary").type(x.storage).op(op), x.storage, {x});
}

Array VulkanPrimitives::binary(BinaryOp op, const Array& a, const Array& b) {
  return map(gpu_, Launch(gpu_, "binary").type(a.storage).op(op), a.storage, {a, b});
}

Array VulkanPrimitives::compare(CompareOp op, const Array& a, const Array& b) {
  return map(gpu_, Launch(gpu_, "compare").type(a.storage).op(op), DType::UInt32, {a, b});
}

Array VulkanPrimitives::select(const Array& condition, const Array& if_true,
                               const Array& if_false) {
  return map(gpu_, Launch(gpu_, "select"), if_true.storage, {condition, if_true, if_false});
}

}  // namespace parity::vulkan
