// Highway includes this once for each instruction set.
#if defined(PARITY_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PARITY_VECTORS_INL_H
#undef PARITY_VECTORS_INL_H
#else
#define PARITY_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

HWY_BEFORE_NAMESPACE();
namespace parity::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Floats>;

HWY_INLINE int64_t lanes() { return static_cast<int64_t>(hn::Lanes(Floats())); }

HWY_INLINE void store(Vector value, float* out, int64_t room) {
  if (room >= lanes()) return hn::StoreU(value, Floats(), out);
#if HWY_TARGET == HWY_AVX2
  // A masked store takes some of these processors dozens of cycles.
  std::array<float, hn::MaxLanes(Floats())> all;
  hn::StoreU(value, Floats(), all.data());
  for (int64_t i = 0; i < room; ++i) out[i] = all[i];
#else
  hn::StoreN(value, Floats(), out, room);
#endif
}

// Past the end it has ones, which suit every function.
HWY_INLINE Vector load(const float* x, int64_t room) {
  return room >= lanes() ? hn::LoadU(Floats(), x)
                         : hn::LoadNOr(hn::Set(Floats(), 1), Floats(), x, room);
}

// Stores function(i, room) from each i. The last vector overlaps the one before, where it can.
template <class Function>
HWY_INLINE void for_each_vector(float* out, int64_t count, const Function& function) {
  if (count < lanes()) return store(function(0, count), out, count);
  for (int64_t next = 0; next < count; next += lanes()) {
    const int64_t i = std::min(next, count - lanes());
    hn::StoreU(function(i, lanes()), Floats(), out + i);
  }
}

// The processor's own min and max drop NaN.
HWY_INLINE Vector lesser(Vector p, Vector q) {
  return hn::IfThenElse(hn::Or(hn::Lt(q, p), hn::IsNaN(q)), q, p);
}
HWY_INLINE Vector greater(Vector p, Vector q) {
  return hn::IfThenElse(hn::Or(hn::Lt(p, q), hn::IsNaN(q)), q, p);
}

}  // namespace parity::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
