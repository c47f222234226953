#include "cpu/arithmetic.h"
#include "cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd_lines.cpp"
#include <hwy/foreach_target.h>
// After the header above, as Highway requires.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace parity::cpu::simd::HWY_NAMESPACE {
namespace {

hn::Vec<Doubles> widened(const float* x) {
  return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), x));
}

HWY_INLINE void copy_line(const float* x, int64_t step, float* out, int64_t count) {
  const Floats d;
  if (step == 0)
    return for_each_vector(out, count, [&](int64_t, int64_t) HWY_ATTR { return hn::Set(d, *x); });
  if (step == 1)
    return for_each_vector(out, count,
                           [&](int64_t i, int64_t room) HWY_ATTR { return load(x + i, room); });
#if HWY_TARGET != HWY_SCALAR
  if (step == 2) {
    // Nothing after the last element may be read.
    return for_each_vector(out, count, [&](int64_t i, int64_t /*room*/) HWY_ATTR {
      const int64_t readable = 2 * (count - i) - 1;
      const Vector low = load(x + 2 * i, readable);
      return hn::ConcatEven(
          d, readable > lanes() ? load(x + 2 * i + lanes(), readable - lanes()) : low, low);
    });
  }
#endif
  for (int64_t i = 0; i < count; ++i) out[i] = x[i * step];
}

}  // namespace

float Extreme(ReduceOp op, const float* x, int64_t count) {
  const Floats d;
  const auto choose = [=](float p, float q) {
    return op == ReduceOp::Min ? Minimum{}(p, q) : Maximum{}(p, q);
  };
  float best = x[0];
  int64_t i = 0;
  if (count >= 2 * lanes()) {
    Vector all = hn::LoadU(d, x);
    auto has_nan = hn::IsNaN(all);
    for (; i + lanes() <= count; i += lanes()) {
      const Vector next = hn::LoadU(d, x + i);
      all = op == ReduceOp::Min ? hn::Min(all, next) : hn::Max(all, next);
      has_nan = hn::Or(has_nan, hn::IsNaN(next));
    }
    const float found = op == ReduceOp::Min ? hn::ReduceMin(d, all) : hn::ReduceMax(d, all);
    // Which zero or NaN wins depends on the order, so those go one by one.
    if (found == 0 || !hn::AllFalse(d, has_nan)) {
      i = 0;
    } else {
      best = found;
    }
  }
  for (; i < count; ++i) best = choose(best, x[i]);
  return best;
}

double Sum(const float* x, int64_t count) {
  const Doubles d;
  const auto width = static_cast<int64_t>(hn::Lanes(d));
  // -0 is the identity of addition: 0 would turn a sum of -0 into 0.
  auto totals = hn::Set(d, -0.0);
  int64_t i = 0;
  for (; i + 4 * width <= count; i += 4 * width) {
    const auto pair = [&](int64_t at)
                          HWY_ATTR { return hn::Add(widened(x + at), widened(x + at + width)); };
    totals = hn::Add(totals, hn::Add(pair(i), pair(i + 2 * width)));
  }
  for (; i + width <= count; i += width) totals = hn::Add(totals, widened(x + i));
  double total = hn::ReduceSum(d, totals);
  for (; i < count; ++i) total += x[i];
  return total;
}

void Accumulate(const float* x, double* totals, int64_t count) {
  const Doubles d;
  const auto width = static_cast<int64_t>(hn::Lanes(d));
  int64_t i = 0;
  for (; i + width <= count; i += width)
    hn::StoreU(hn::Add(hn::LoadU(d, totals + i), widened(x + i)), d, totals + i);
  for (; i < count; ++i) totals[i] += x[i];
}

void WeightedSum(const float* x, std::span<const int64_t> offsets, const float* weights, float* out,
                 int64_t count) {
  const Floats d;
  for_each_vector(out, count, [&](int64_t i, int64_t room) HWY_ATTR {
    Vector total = hn::Zero(d);
    for (size_t tap = 0; tap < offsets.size(); ++tap)
      total = hn::MulAdd(hn::Set(d, weights[tap]), load(x + i + offsets[tap], room), total);
    return total;
  });
}

void ReduceTaps(ReduceOp op, const float* x, std::span<const int64_t> offsets, float* out,
                int64_t count) {
  const auto run = [&](auto combine) HWY_ATTR {
    for_each_vector(out, count, [&](int64_t i, int64_t room) HWY_ATTR {
      Vector best = load(x + i + offsets[0], room);
      for (const int64_t offset : offsets.subspan(1))
        best = combine(best, load(x + i + offset, room));
      return best;
    });
  };
  if (op == ReduceOp::Min) return run([](Vector p, Vector q) HWY_ATTR { return lesser(p, q); });
  if (op == ReduceOp::Max) return run([](Vector p, Vector q) HWY_ATTR { return greater(p, q); });
  const Doubles wide;
  const hn::Rebind<float, Doubles> half;
  const auto width = static_cast<int64_t>(hn::Lanes(wide));
  int64_t i = 0;
  for (; i + width <= count; i += width) {
    auto total = hn::Set(wide, -0.0);
    for (const int64_t offset : offsets) total = hn::Add(total, widened(x + i + offset));
    hn::StoreU(hn::DemoteTo(half, total), half, out + i);
  }
  for (; i < count; ++i) {
    double total = -0.0;
    for (const int64_t offset : offsets) total += x[i + offset];
    out[i] = static_cast<float>(total);
  }
}

void Copy(const float* x, int64_t step, float* out, int64_t count) {
  copy_line(x, step, out, count);
}

void CopyRuns(const float* x, std::span<const Run> runs, int64_t step, float* out) {
  for (const Run& run : runs) copy_line(x + run.from, step, out + run.to, run.count);
}

}  // namespace parity::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace parity::cpu::simd {

HWY_EXPORT(Sum);
HWY_EXPORT(Accumulate);
HWY_EXPORT(WeightedSum);
HWY_EXPORT(Copy);
HWY_EXPORT(Extreme);
HWY_EXPORT(ReduceTaps);
HWY_EXPORT(CopyRuns);

double sum(const float* x, int64_t count) { return HWY_DYNAMIC_DISPATCH(Sum)(x, count); }

float extreme(ReduceOp op, const float* x, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(Extreme)(op, x, count);
}

void reduce_taps(ReduceOp op, const float* x, std::span<const int64_t> offsets, float* out,
                 int64_t count) {
  HWY_DYNAMIC_DISPATCH(ReduceTaps)(op, x, offsets, out, count);
}

void accumulate(const float* x, double* totals, int64_t count) {
  HWY_DYNAMIC_DISPATCH(Accumulate)(x, totals, count);
}

void weighted_sum(const float* x, std::span<const int64_t> offsets, const float* weights,
                  float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(WeightedSum)(x, offsets, weights, out, count);
}

void copy(const float* x, int64_t step, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(Copy)(x, step, out, count);
}

void copy_runs(const float* x, std::span<const Run> runs, int64_t step, float* out) {
  HWY_DYNAMIC_DISPATCH(CopyRuns)(x, runs, step, out);
}

}  // namespace parity::cpu::simd
#endif
