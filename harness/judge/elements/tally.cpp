#include "judge/elements/tally.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "judge/elements/tally.cpp"
#include <hwy/foreach_target.h>
// After the header above, as Highway requires.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace parity::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

std::optional<Tally> TallyChunk(const float* got, const float* want,
                                const ChunkAllowance& allowance) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> floats;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const auto absolute = hn::Set(d, allowance.tolerance.absolute);
  const auto relative = hn::Set(d, allowance.tolerance.relative);
  const FloatFormat* format = allowance.last_place_in;
  const auto step = hn::Set(d, format != nullptr ? std::ldexp(1.0, -format->mantissa_bits) : 0);
  const auto lowest = hn::Set(d, format != nullptr ? std::ldexp(1.0, format->min_exponent()) : 0);
  const auto highest = hn::Set(d, format != nullptr ? format->max : 0);
  const auto least = hn::Set(d, allowance.least);
  const auto exponent_bits = hn::Set(d, INFINITY);

  std::array<double, kChunkSize> ratios;
  auto worst = hn::Zero(d);
  auto all_errors = hn::Zero(d);
  for (int64_t i = 0; i < kChunkSize; i += lanes) {
    const auto wanted = hn::PromoteTo(d, hn::LoadU(floats, want + i));
    const auto error = hn::AbsDiff(hn::PromoteTo(d, hn::LoadU(floats, got + i)), wanted);
    const auto binade = hn::And(hn::Clamp(hn::Abs(wanted), lowest, highest), exponent_bits);
    const auto bound =
        hn::Add(hn::LoadU(d, allowance.reach + i), hn::Max(hn::Mul(binade, step), least));
    const auto allowed = hn::Add(hn::Add(absolute, hn::Mul(relative, hn::Abs(wanted))), bound);
    const auto ratio = hn::IfThenZeroElse(hn::Eq(error, hn::Zero(d)), hn::Div(error, allowed));
    hn::StoreU(ratio, d, &ratios[i]);
    worst = hn::Max(worst, ratio);
    all_errors = hn::Add(all_errors, hn::Add(error, ratio));
  }
  if (!hn::AllTrue(d, hn::IsFinite(all_errors))) return std::nullopt;

  Tally tally{hn::ReduceMax(d, worst)};
  for (size_t edge = 0; edge < kHistogramEdges.size(); ++edge) {
    if (tally.worst_ratio <= kHistogramEdges[edge]) break;
    const auto limit = hn::Set(d, kHistogramEdges[edge]);
    size_t count = 0;
    for (int64_t i = 0; i < kChunkSize; i += lanes)
      count += hn::CountTrue(d, hn::Gt(hn::LoadU(d, &ratios[i]), limit));
    tally.above_edge[edge] = static_cast<int64_t>(count);
  }
  return tally;
}

}  // namespace parity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace parity {

HWY_EXPORT(TallyChunk);

std::optional<Tally> tally_chunk(const float* got, const float* want,
                                 const ChunkAllowance& allowance) {
  return HWY_DYNAMIC_DISPATCH(TallyChunk)(got, want, allowance);
}

}  // namespace parity
#endif
