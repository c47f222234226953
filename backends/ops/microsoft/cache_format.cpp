#include "ops/microsoft/cache_format.h"

#include "ops/microsoft/packed.h"
#include "ops/quantization.h"

namespace parity::microsoft {
namespace {

// Half a byte holds a number from -8 to 7 as that number plus 8.
constexpr int kNibbleZero = 8;

}  // namespace

CacheFormat::CacheFormat(Call& call, const char* mode, int64_t scale_index, const Tensor& heads,
                         DType stored, int64_t bits)
    : real_type_(heads.type()), stored_type_(stored), features_(heads.dim(3)), bits_(bits) {
  const auto shape =
      call.choice<std::optional<Shape>>(mode, {{"NONE", std::nullopt},
                                               {"PER_TENSOR", Shape{1}},
                                               {"PER_CHANNEL", Shape{heads.dim(1), 1, features_}}});
  if (!shape) {
    require(stored == real_type_, "a cache of ", stored, " needs ", mode);
    return;
  }
  require<Invalid>(call.has_input(scale_index), mode, " needs a scale");
  require(bits == 4 || bits == 8, "kv_cache_bit_width must be 4 or 8, not ", bits);
  require<Unsupported>(
      bits == 4 ? stored == DType::UInt8 : stored == DType::Int8 || stored == DType::Float8E4M3FN,
      "a cache of ", bits, " bits is not supported in ", stored);
  const Tensor scale = convert(call.input(scale_index), DType::Float32);
  scale_ = scale.size() == element_count(*shape) ? reshape(scale, *shape)
                                                 : broadcast_to(scale, join({{1}, *shape}));
}

Tensor CacheFormat::stored(const Tensor& heads) const {
  if (!scale_) return heads;
  const Tensor scaled = convert(heads.rounded(), DType::Float32) / *scale_;
  if (bits_ == 8) return quantized(scaled, 0, stored_type_);
  const int64_t bytes = ceil_div(features_, 2);
  const Tensor codes = clamp(round(fit_axis(scaled, 3, 2 * bytes)) + kNibbleZero, 0, 15);
  const Tensor pairs = split_axis(codes, 3, {bytes, 2});
  return cast(pick(pairs, 4, 0) + 16 * pick(pairs, 4, 1), DType::UInt8);
}

Tensor CacheFormat::real(const Tensor& stored) const {
  if (!scale_) return stored;
  const Tensor codes = bits_ == 8
                           ? cast(stored, DType::Float32)
                           : cast(unpack_bits(stored, 4, features_), DType::Float32) - kNibbleZero;
  return convert(codes * *scale_, real_type_);
}

}  // namespace parity::microsoft
