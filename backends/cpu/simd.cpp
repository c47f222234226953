#include "cpu/simd.h"

#include <cfloat>

#include "cpu/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd.cpp"
#include <hwy/foreach_target.h>
// After the header above, as Highway requires.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace parity::cpu::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Floats>;

// Within this, exp() neither overflows nor turns subnormal.
constexpr float kOrdinarySize = 87;

int64_t lanes() { return static_cast<int64_t>(hn::Lanes(Floats())); }

Vector load(const float* x, int64_t step, int64_t i, int64_t count) {
  return step == 0 ? hn::Set(Floats(), *x) : hn::LoadN(Floats(), x + i, count - i);
}

// `vector` serves ordinary values, and `scalar` the rest: NaN, infinities, zeros and the extremes.
template <class VectorFunction>
void map(const float* x, float* out, int64_t count, VectorFunction vector, float (*scalar)(float)) {
  const Floats d;
  for (int64_t i = 0; i < count; i += lanes()) {
    const Vector value = hn::LoadNOr(hn::Set(d, 1), d, x + i, count - i);
    hn::StoreN(vector(value), d, out + i, count - i);
    const Vector size = hn::Abs(value);
    if (hn::AllTrue(
            d, hn::And(hn::Lt(size, hn::Set(d, kOrdinarySize)), hn::Ge(size, hn::Set(d, FLT_MIN)))))
      continue;
    for (int64_t j = i; j < std::min(i + lanes(), count); ++j) {
      if (!(std::abs(x[j]) < kOrdinarySize && std::abs(x[j]) >= FLT_MIN)) out[j] = scalar(x[j]);
    }
  }
}

template <class Function>
void map(const float* a, int64_t a_step, const float* b, int64_t b_step, float* out, int64_t count,
         Function function) {
  const Floats d;
  int64_t i = 0;
  for (; i + lanes() <= count; i += lanes()) {
    const Vector left = a_step == 0 ? hn::Set(d, *a) : hn::LoadU(d, a + i);
    const Vector right = b_step == 0 ? hn::Set(d, *b) : hn::LoadU(d, b + i);
    hn::StoreU(function(left, right), d, out + i);
  }
  if (i == count) return;
  hn::StoreN(function(load(a, a_step, i, count), load(b, b_step, i, count)), d, out + i, count - i);
}

Vector vector_logistic(Vector x) {
  const Floats d;
  const Vector one = hn::Set(d, 1);
  const Vector decay = hn::Exp(d, hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), decay, one), hn::Add(one, decay));
}

hn::Vec<Doubles> widened(const float* x) {
  return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), x));
}

}  // namespace

void Unary(UnaryOp op, const float* x, float* out, int64_t count) {
  if (op == UnaryOp::Sigmoid)
    return map(
        x, out, count, [](Vector v) HWY_ATTR { return vector_logistic(v); }, logistic<float>);
  if (op == UnaryOp::Exp) {
    return map(
        x, out, count, [](Vector v) HWY_ATTR { return hn::Exp(Floats(), v); },
        [](float v) { return std::exp(v); });
  }
  map(
      x, out, count, [](Vector v) HWY_ATTR { return hn::Tanh(Floats(), v); },
      [](float v) { return std::tanh(v); });
}

void Binary(BinaryOp op, const float* a, int64_t a_step, const float* b, int64_t b_step, float* out,
            int64_t count) {
  const auto run = [&](auto function) HWY_ATTR { map(a, a_step, b, b_step, out, count, function); };
  if (op == BinaryOp::Add) return run([](Vector p, Vector q) HWY_ATTR { return hn::Add(p, q); });
  if (op == BinaryOp::Sub) return run([](Vector p, Vector q) HWY_ATTR { return hn::Sub(p, q); });
  if (op == BinaryOp::Mul) return run([](Vector p, Vector q) HWY_ATTR { return hn::Mul(p, q); });
  if (op == BinaryOp::Div) return run([](Vector p, Vector q) HWY_ATTR { return hn::Div(p, q); });
  // The processor's own min and max drop NaN.
  if (op == BinaryOp::Min) {
    return run([](Vector p, Vector q)
                   HWY_ATTR { return hn::IfThenElse(hn::Or(hn::Lt(q, p), hn::IsNaN(q)), q, p); });
  }
  run([](Vector p, Vector q)
          HWY_ATTR { return hn::IfThenElse(hn::Or(hn::Lt(p, q), hn::IsNaN(q)), q, p); });
}

double Sum(const float* x, int64_t count) {
  const Doubles d;
  const auto width = static_cast<int64_t>(hn::Lanes(d));
  // -0 is the identity of addition: 0 would turn a sum of -0 into 0.
  auto totals = hn::Set(d, -0.0);
  int64_t i = 0;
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
  for (int64_t i = 0; i < count; i += lanes()) {
    Vector total = hn::Zero(d);
    for (size_t tap = 0; tap < offsets.size(); ++tap) {
      const Vector value = hn::LoadN(d, x + i + offsets[tap], count - i);
      total = hn::Add(total, hn::Mul(hn::Set(d, weights[tap]), value));
    }
    hn::StoreN(total, d, out + i, count - i);
  }
}

void Copy(const float* x, int64_t step, float* out, int64_t count) {
  if (step < 2) return map(x, step, x, 0, out, count, [](Vector p, Vector) HWY_ATTR { return p; });
  const Floats d;
  for (int64_t i = 0; i < count; i += lanes()) {
    // Nothing after the last element may be read.
    const int64_t readable = 2 * (count - i) - 1;
    const Vector low = hn::LoadN(d, x + 2 * i, readable);
    const Vector high =
        readable > lanes() ? hn::LoadN(d, x + 2 * i + lanes(), readable - lanes()) : low;
    hn::StoreN(hn::ConcatEven(d, high, low), d, out + i, count - i);
  }
}

}  // namespace parity::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace parity::cpu::simd {

HWY_EXPORT(Unary);
HWY_EXPORT(Binary);
HWY_EXPORT(Sum);
HWY_EXPORT(Accumulate);
HWY_EXPORT(WeightedSum);
HWY_EXPORT(Copy);

bool has_unary(UnaryOp op) {
  return op == UnaryOp::Exp || op == UnaryOp::Sigmoid || op == UnaryOp::Tanh;
}
bool has_binary(BinaryOp op) {
  return op <= BinaryOp::Div || op == BinaryOp::Min || op == BinaryOp::Max;
}

void unary(UnaryOp op, const float* x, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(Unary)(op, x, out, count);
}

void binary(BinaryOp op, const float* a, int64_t a_step, const float* b, int64_t b_step, float* out,
            int64_t count) {
  HWY_DYNAMIC_DISPATCH(Binary)(op, a, a_step, b, b_step, out, count);
}

double sum(const float* x, int64_t count) { return HWY_DYNAMIC_DISPATCH(Sum)(x, count); }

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

}  // namespace parity::cpu::simd
#endif
