// Products with weights in floats of 4 or 8 bits, which have a scale for each block.
#include "ops/microsoft/packed.h"
#include "ops/quantization.h"

namespace parity::microsoft {
namespace {

// `a` times the transpose of codes * scales, and the bias at `bias_index`.
Tensor scaled_product(Call& call, const Tensor& a, const Tensor& codes, const Tensor& scales,
                      int64_t bias_index) {
  require(a.dim(-1) == codes.dim(1), "input ", a.shape(), " must have rows of ", codes.dim(1),
          " elements");
  require(scales.rank() == 2 && scales.dim(0) == codes.dim(0), "scales of shape ", scales.shape(),
          " do not fit ", codes.dim(0), " rows");
  const Tensor weights = dequantize_blocks(codes, scales, full_like(scales, 0),
                                           positive_attribute(call, "block_size"));
  return plus_bias(call, bias_index, matmul(a, swap_axes(convert(weights, a.type()), 0, 1)));
}

// Input 4 is the scale for a runtime that quantises the activations, which the definition does not.
Tensor fp4_product_op(Call& call) {
  const Tensor& bytes = input_of_rank(call, 1, 2);
  const Tensor codes =
      narrow_float_from_bits(unpack_bits(bytes, 4, 2 * bytes.dim(1)), DType::Float4E2M1);
  require(call.input(2).type() == DType::UInt8, "weight_scale must be uint8, not ",
          call.input(2).type());
  const Tensor scales =
      cast(narrow_float_from_bits(call.input(2), DType::Float8E4M3FN), DType::Float32);
  return scaled_product(call, input_of_min_rank(call, 0, 1), codes, scales * scalar_input(call, 3),
                        5);
}

Tensor fp8_product_op(Call& call) {
  Tensor a = input_of_min_rank(call, 0, 1);
  const Tensor& codes = input_of_rank(call, 1, 2);
  require(codes.type() == DType::Float8E4M3FN, "the weights must be float8e4m3fn, not ",
          codes.type());
  if (call.has_input(3)) {
    const Tensor scale = scalar_input(call, 3);
    const Tensor held = quantized(convert(a, DType::Float32) / scale, 0, DType::Float8E4M3FN);
    a = convert(cast(held, DType::Float32) * scale, a.type());
  }
  return scaled_product(call, a, codes, call.input(2), 4);
}

const OpFamily kFloatBlocks{
    {"com.microsoft.MatMulBlockQuantizedFp4Weight", fp4_product_op, fused([] {
       return signature("A B weight_scale weight_scale_2 input_scale? bias?", "Y",
                        {{"block_size", 16}});
     })},
    {"com.microsoft.MatMulBlockQuantizedFp8Weight", fp8_product_op,
     fused([] { return signature("A B b_scale a_scale? bias?", "Y", {{"block_size", 128}}); })},
};

}  // namespace
}  // namespace parity::microsoft
