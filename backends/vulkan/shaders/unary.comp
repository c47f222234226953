#version 450
// Elements: 2 4 8 double
#include "common.glsl"
#include "arithmetic.glsl"
#include "map_one.glsl"

// UnaryOp
const uint kNeg = 0, kAbs = 1, kSign = 2, kFloor = 3, kCeil = 4, kRound = 5, kSqrt = 6, kExp = 7,
           kExpm1 = 8, kLog = 9, kLog1p = 10, kSigmoid = 11, kErf = 12, kSin = 13, kCos = 14,
           kTan = 15, kAsin = 16, kAcos = 17, kAtan = 18, kSinh = 19, kCosh = 20, kTanh = 21,
           kAsinh = 22, kAcosh = 23, kAtanh = 24;

#ifdef Real
#include "exponential.glsl"
#include "trigonometry.glsl"

// Below this, a function whose slope at 0 is 1 rounds to its argument.
const Word kTiny = kOne - (kMantissaBits + 2) * kLeadingOne;

Word to_whole(Word x) {
  if (size_of(x) == 0 || size_of(x) >= two_to_the(kMantissaBits)) return x;
  // On the bits, since lavapipe's roundEven takes a double's ties the wrong way.
  Parts parts = parts_of(x);
  Word whole = parts.mantissa >> min(-parts.exponent, kBits - 1);
  bool has_fraction = lowest_bit(parts.mantissa) < -parts.exponent;
  if (has_fraction && (kOp == kFloor) == (sign_of(x) != 0)) ++whole;
  if (kOp == kRound) whole = shift_to_nearest(parts.mantissa, -parts.exponent);
  return sign_of(x) | nearest_float(whole, 0);
}

// f(|x|), for each f with f(-x) = -f(x).
Real odd_function(Real size) {
  if (kOp == kErf) return erf_of(size);
  if (as_bits(size) < kTiny) return size;
  if (kOp == kSin) return shifted_sin(size, 0);
  if (kOp == kTan) return tan_of(size);
  if (kOp == kAsin) return asin_of(size);
  if (kOp == kAtan) return atan_of(size);
  if (kOp == kSinh) return sinh_of(size);
  if (kOp == kTanh) return tanh_of(size);
  if (kOp == kAsinh) return asinh_of(size);
  return atanh_of(size);
}

Word float_function(Word x) {
  Real value = as_float(x);
  Real size = as_float(size_of(x));
  if (kOp == kSign) return size_of(x) == 0 ? 0 : sign_of(x) | kOne;
  if (kOp == kFloor || kOp == kCeil || kOp == kRound) return to_whole(x);
  if (kOp == kSqrt) return float_root(x);
  if (kOp == kExp) return as_bits(exp_of(value));
  if (kOp == kExpm1) return size_of(x) < kTiny ? x : as_bits(expm1_of(value));
  if (kOp == kLog) return as_bits(log_of(value));
  if (kOp == kLog1p) return size_of(x) < kTiny ? x : as_bits(log1p_of(value));
  if (kOp == kSigmoid) return as_bits(sigmoid_of(value));
  if (kOp == kCos) return as_bits(shifted_sin(size, 1));
  if (kOp == kAcos) return as_bits(acos_of(value));
  if (kOp == kCosh) return as_bits(cosh_of(size));
  if (kOp == kAcosh) return as_bits(acosh_of(value));
  return sign_of(x) ^ as_bits(odd_function(size));
}
#endif

Word apply(Word x) {
  if (kOp == kNeg) return negate(x);
  if (kOp == kAbs) return kType == kFloat ? size_of(x) : integer_size(x);
#ifdef Real
  if (kType == kFloat) return is_nan(x) ? x : float_function(x);
#endif
  return is_negative_integer(x) ? ~Word(0) : min(x, Word(1));
}
