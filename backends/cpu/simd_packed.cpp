#include "cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd_packed.cpp"
#include <hwy/foreach_target.h>
// After the header above, as Highway requires.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace parity::cpu::simd::HWY_NAMESPACE {
namespace {

// Half of the smallest block.
using Codes = hn::CappedTag<float, 16>;

// Calls use(i, evens, odds) for the weights of a row from each i.
template <class Use>
HWY_INLINE void for_each_pair(const PackedRow& row, const Use& use) {
  const Codes d;
  const hn::RebindToSigned<Codes> integers;
  const auto width = static_cast<int64_t>(hn::Lanes(d));
  int64_t i = 0;
  for (size_t b = 0; b < row.scales.size(); ++b) {
    const auto zero = hn::Set(
        integers, row.zero_points != nullptr ? row.zero_points[b / 2] >> b % 2 * 4 & 15 : 8);
    const auto scale = hn::Set(d, row.scales[b]);
    const auto weight = [&](auto code) HWY_ATTR {
      return hn::Mul(hn::ConvertTo(d, hn::Sub(code, zero)), scale);
    };
    for (const int64_t end = i + row.block / 2; i < end; i += width) {
      const auto both =
          hn::PromoteTo(integers, hn::LoadU(hn::Rebind<uint8_t, Codes>(), row.codes + i));
      use(i, weight(hn::And(both, hn::Set(integers, 15))), weight(hn::ShiftRight<4>(both)));
    }
  }
}

int64_t half_of(const PackedRow& row) { return std::ssize(row.scales) * row.block / 2; }

}  // namespace

void Unpack(const PackedRow& row, float* out) {
  float* const second = out + half_of(row);
  for_each_pair(row, [&](int64_t i, auto evens, auto odds) HWY_ATTR {
    hn::StoreU(evens, Codes(), out + i);
    hn::StoreU(odds, Codes(), second + i);
  });
}

float Dot(const PackedRow& row, const float* x) {
  const Codes d;
  const float* const second = x + half_of(row);
  auto of_evens = hn::Zero(d);
  auto of_odds = hn::Zero(d);
  for_each_pair(row, [&](int64_t i, auto evens, auto odds) HWY_ATTR {
    of_evens = hn::MulAdd(evens, hn::LoadU(d, x + i), of_evens);
    of_odds = hn::MulAdd(odds, hn::LoadU(d, second + i), of_odds);
  });
  return hn::ReduceSum(d, hn::Add(of_evens, of_odds));
}

}  // namespace parity::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace parity::cpu::simd {

HWY_EXPORT(Unpack);
HWY_EXPORT(Dot);

void unpack(const PackedRow& row, float* out) { HWY_DYNAMIC_DISPATCH(Unpack)(row, out); }

float dot(const PackedRow& row, const float* x) { return HWY_DYNAMIC_DISPATCH(Dot)(row, x); }

}  // namespace parity::cpu::simd
#endif
