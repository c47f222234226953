#pragma once

#include <optional>

#include "ops/microsoft/common.h"

// Weights of a few bits, which are packed into bytes and have a scale for each block.
namespace parity::microsoft {

// The first `count` numbers of each row of bytes. The low bits of a byte come first.
Tensor unpack_bits(const Tensor& bytes, int64_t bits, int64_t count);

// (codes - zero_points) * scales, in the type of the scales. Along the last axis, each scale and
// zero point serves `block` codes.
Tensor dequantize_blocks(const Tensor& codes, const Tensor& scales, const Tensor& zero_points,
                         int64_t block);

// The zero points for `scales`, from packed rows, from floats, or else the middle of the range.
Tensor block_zero_points(const std::optional<Tensor>& given, const Tensor& scales, int64_t bits);

}  // namespace parity::microsoft
