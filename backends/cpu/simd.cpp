#include "cpu/simd.h"

#include <array>
#include <cfloat>

#include "cpu/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd.cpp"
#include <hwy/foreach_target.h>
// After the header above, as Highway requires.
#include <hwy/contrib/math/math-inl.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace parity::cpu::simd::HWY_NAMESPACE {
namespace {

// Within this, exp() neither overflows nor turns subnormal.
constexpr float kOrdinarySize = 87;

// Works out again with `scalar` the lanes that are not `ordinary`.
template <class Scalar>
HWY_INLINE Vector mended(Vector result, hn::Mask<Floats> ordinary, Vector p, Vector q,
                         const Scalar& scalar) {
  if (hn::AllTrue(Floats(), ordinary)) return result;
  std::array<std::array<float, hn::MaxLanes(Floats())>, 3> all;
  hn::StoreU(p, Floats(), all[0].data());
  hn::StoreU(q, Floats(), all[1].data());
  hn::StoreU(hn::IfThenElseZero(ordinary, hn::Set(Floats(), 1)), Floats(), all[2].data());
  for (int64_t i = 0; i < lanes(); ++i) {
    if (all[2][i] == 0) all[0][i] = scalar(all[0][i], all[1][i]);
  }
  return hn::IfThenElse(ordinary, result, hn::LoadU(Floats(), all[0].data()));
}

// `vector` serves ordinary values, and `scalar` the rest: NaN, infinities, zeros and the extremes.
template <class VectorFunction>
void map(const float* x, float* out, int64_t count, VectorFunction vector, float (*scalar)(float)) {
  const Floats d;
  for (int64_t i = 0; i < count; i += lanes()) {
    const Vector value = load(x + i, count - i);
    const Vector size = hn::Abs(value);
    const auto ordinary =
        hn::And(hn::Lt(size, hn::Set(d, kOrdinarySize)), hn::Ge(size, hn::Set(d, FLT_MIN)));
    store(mended(vector(value), ordinary, value, value, [=](float v, float) { return scalar(v); }),
          out + i, count - i);
  }
}

template <class Function>
void map(const float* a, int64_t a_step, const float* b, int64_t b_step, float* out, int64_t count,
         Function function) {
  const Floats d;
  const Vector first_a = hn::Set(d, *a);
  const Vector first_b = hn::Set(d, *b);
  const auto loop = [&](auto left, auto right) HWY_ATTR {
    const int64_t last = count - lanes();
    if (last < 0) return store(function(left(0, count), right(0, count)), out, count);
    // The last vector overlaps the one before it, which may overwrite its operands.
    const Vector end = function(left(last, lanes()), right(last, lanes()));
    for (int64_t i = 0; i < last; i += lanes())
      hn::StoreU(function(left(i, lanes()), right(i, lanes())), d, out + i);
    hn::StoreU(end, d, out + last);
  };
  const auto of_a = [=](int64_t i, int64_t room) HWY_ATTR { return load(a + i, room); };
  const auto of_b = [=](int64_t i, int64_t room) HWY_ATTR { return load(b + i, room); };
  const auto same_a = [=](int64_t, int64_t) HWY_ATTR { return first_a; };
  const auto same_b = [=](int64_t, int64_t) HWY_ATTR { return first_b; };
  if (a_step == 0) return b_step == 0 ? loop(same_a, same_b) : loop(same_a, of_b);
  return b_step == 0 ? loop(of_a, same_b) : loop(of_a, of_b);
}

// In doubles, so that the result is all but correctly rounded.
template <class Function>
HWY_INLINE Vector in_doubles(Vector p, Vector q, const Function& function) {
  const Doubles wide;
  const hn::Rebind<float, Doubles> half;
  const auto low =
      hn::DemoteTo(half, function(hn::PromoteLowerTo(wide, p), hn::PromoteLowerTo(wide, q)));
#if HWY_TARGET == HWY_SCALAR
  return low;
#else
  return hn::Combine(
      Floats(),
      hn::DemoteTo(half, function(hn::PromoteUpperTo(wide, p), hn::PromoteUpperTo(wide, q))), low);
#endif
}

HWY_INLINE Vector vector_erf(Vector x) {
  // Chebyshev's fit of erf(x) / x, in x^2 / 8 - 1, from the highest power down.
  static constexpr std::array kFit{
      9.403812402468554e-05,   -0.00024642199980983505, 0.00017322967630806508,
      -0.00032551968560941486, 0.001410152598130207,    -0.0029097128615879733,
      0.0047749464891676035,   -0.008384044356366693,   0.014381038603613836,
      -0.022562558254619065,   0.033053291738967594,    -0.04574431268539967,
      0.05988782957568627,     -0.07473048679557817,    0.09020894134343026,
      -0.1077102928865076,     0.13167511777580795,     -0.17657623580039056,
      0.35353099564340495};
  const Vector limit = hn::Set(Floats(), 4);
  const Vector bounded = lesser(greater(x, hn::Neg(limit)), limit);
  return in_doubles(bounded, bounded, [](auto value, auto /*same*/) HWY_ATTR {
    const Doubles d;
    const auto t = hn::MulSub(hn::Mul(value, value), hn::Set(d, 0.125), hn::Set(d, 1));
    // Two chains, of the even and the odd powers, keep more of the processor busy.
    const auto square = hn::Mul(t, t);
    auto even = hn::Set(d, kFit[0]);
    auto odd = hn::Zero(d);
    HWY_UNROLL(16) for (size_t i = 1; i < kFit.size(); i += 2) {
      odd = hn::MulAdd(odd, square, hn::Set(d, kFit[i]));
      even = hn::MulAdd(even, square, hn::Set(d, kFit[i + 1]));
    }
    return hn::Mul(value, hn::MulAdd(odd, t, even));
  });
}

Vector vector_power(Vector base, Vector exponent) {
  const Floats d;
  const Vector result = in_doubles(base, exponent, [](auto p, auto q) HWY_ATTR {
    const auto limit = hn::Set(Doubles(), 2 * kOrdinarySize);
    return hn::Exp(Doubles(), hn::Clamp(hn::Mul(q, hn::Log(Doubles(), p)), hn::Neg(limit), limit));
  });
  const auto is_normal = [&](Vector x) HWY_ATTR {
    return hn::And(hn::Ge(x, hn::Set(d, FLT_MIN)), hn::Lt(x, hn::Set(d, FLT_MAX)));
  };
  const auto ordinary =
      hn::And(hn::And(is_normal(base), is_normal(result)), hn::IsFinite(exponent));
  return mended(result, ordinary, base, exponent, [](float p, float q) { return std::pow(p, q); });
}

HWY_INLINE Vector vector_exp(Vector x) {
  const Floats d;
  // Masks put half of an attention's scores here.
  const auto vanishes = hn::Lt(x, hn::Set(d, -2 * kOrdinarySize));
  const auto ordinary = hn::Lt(hn::Abs(x), hn::Set(d, kOrdinarySize));
  return mended(hn::IfThenElseZero(ordinary, hn::Exp(d, hn::IfThenElseZero(ordinary, x))),
                hn::Or(ordinary, vanishes), x, x, [](float v, float) { return std::exp(v); });
}

Vector vector_logistic(Vector x) {
  const Floats d;
  const Vector one = hn::Set(d, 1);
  const Vector decay = hn::Exp(d, hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), decay, one), hn::Add(one, decay));
}

}  // namespace

void Unary(UnaryOp op, const float* x, float* out, int64_t count) {
  if (op == UnaryOp::Erf) {
    for (int64_t i = 0; i < count; i += lanes())
      store(vector_erf(load(x + i, count - i)), out + i, count - i);
    return;
  }
  if (op == UnaryOp::Sigmoid)
    return map(
        x, out, count, [](Vector v) HWY_ATTR { return vector_logistic(v); }, logistic<float>);
  if (op == UnaryOp::Exp) {
    for (int64_t i = 0; i < count; i += lanes())
      store(vector_exp(load(x + i, count - i)), out + i, count - i);
    return;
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
  if (op == BinaryOp::Pow)
    return run([](Vector p, Vector q) HWY_ATTR { return vector_power(p, q); });
  if (op == BinaryOp::Min) return run([](Vector p, Vector q) HWY_ATTR { return lesser(p, q); });
  run([](Vector p, Vector q) HWY_ATTR { return greater(p, q); });
}

}  // namespace parity::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace parity::cpu::simd {

HWY_EXPORT(Unary);
HWY_EXPORT(Binary);

bool has_unary(UnaryOp op) {
  return op == UnaryOp::Exp || op == UnaryOp::Erf || op == UnaryOp::Sigmoid || op == UnaryOp::Tanh;
}
bool has_binary(BinaryOp op) { return op <= BinaryOp::Max && op != BinaryOp::Rem; }

void unary(UnaryOp op, const float* x, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(Unary)(op, x, out, count);
}

void binary(BinaryOp op, const float* a, int64_t a_step, const float* b, int64_t b_step, float* out,
            int64_t count) {
  HWY_DYNAMIC_DISPATCH(Binary)(op, a, a_step, b, b_step, out, count);
}

}  // namespace parity::cpu::simd
#endif
