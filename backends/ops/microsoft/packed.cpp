#include "ops/microsoft/packed.h"

#include <algorithm>

namespace parity::microsoft {

Tensor unpack_bits(const Tensor& bytes, int64_t bits, int64_t count) {
  require(bytes.type() == DType::UInt8, "packed numbers must be uint8, not ", bytes.type());
  require(bits >= 1 && bits <= 8, "bits ", bits, " is out of range [1, 8]");
  require(count <= bytes.dim(-1) * 8 / bits, "rows of ", bytes.dim(-1), " bytes do not hold ",
          count, " numbers of ", bits, " bits");
  if (bits == 8) return slice(bytes, -1, {0, count});
  if (8 % bits != 0) {
    const Tensor digits = split_axis(unpack_bits(bytes, 1, count * bits), -1, {count, bits});
    const Tensor places = cast(iota(bytes.workspace(), bits), DType::UInt8);
    return squeeze(sum(binary(BinaryOp::ShiftLeft, digits, places), {-1}), {-1});
  }
  Tensors fields;
  for (int64_t shift = 0; shift < 8; shift += bits) {
    const Tensor shifted = shift == 0 ? bytes : binary(BinaryOp::ShiftRight, bytes, shift);
    fields.push_back(shift + bits == 8 ? shifted : shifted & ((1 << bits) - 1));
  }
  const int64_t rank = bytes.rank();
  return slice(merge_axes(stack(fields, rank), rank - 1, rank + 1), -1, {0, count});
}

Tensor dequantize_blocks(const Tensor& codes, const Tensor& scales, const Tensor& zero_points,
                         int64_t block) {
  const int64_t count = codes.dim(-1);
  const int64_t blocks = ceil_div(count, block);
  require(scales.dim(-1) == blocks, "scales of shape ", scales.shape(), " do not fit ", count,
          " numbers in blocks of ", block);
  block = std::min(block, count);
  // Small integers are exact in every float type, so the cast needs no rounding to a narrow one.
  const Tensor grouped =
      split_axis(fit_axis(cast(codes, DType::Float32), -1, blocks * block), -1, {blocks, block});
  const auto spread = [&](const Tensor& x) {
    return broadcast_to(unsqueeze(convert(x, DType::Float32), {-1}), grouped.shape());
  };
  const Tensor weights = (grouped - spread(zero_points)) * spread(scales);
  return convert(slice(merge_axes(weights, codes.rank() - 1, codes.rank() + 1), -1, {0, count}),
                 scales.type());
}

Tensor block_zero_points(const std::optional<Tensor>& given, const Tensor& scales, int64_t bits) {
  if (!given) return full_like(scales, int64_t{1} << (bits - 1));
  if (is_float(given->type())) return reshape(*given, scales.shape());
  const int64_t blocks = scales.dim(-1);
  const Tensor rows = reshape(*given, with_dim(scales.shape(), -1, ceil_div(blocks * bits, 8)));
  return unpack_bits(rows, bits, blocks);
}

}  // namespace parity::microsoft
