// exp, log and the functions built on them. No argument is NaN.
// `precise` stops the driver from regrouping a sum whose order carries the accuracy.

#include "constants.glsl"
#include "division.glsl"

const Real kLog2E = 1.44269504;  // It only chooses a power, so it need not be exact.

// Splits x into power * ln 2 + r, with |r| up to about ln 2 / 2, and returns e^r - 1.
Real reduced_expm1(Real x, out int power) {
  Real k = floor(x * kLog2E + 0.5);
  power = int(k);
  precise Real r = (x - k * kLn2High) - k * kLn2Low;
  EVALUATE(tail, kExpSeries, r);
  Real series = 0.5 + r * tail;
  precise Real result = r + r * r * series;
  return result;
}

// e^x * 2^shift, which may be finite where e^x is not.
Real scaled_exp(Real x, int shift) {
  int power;
  Real bounded = x < -kExpLimit ? -kExpLimit : x > kExpLimit ? kExpLimit : x;
  precise Real near_one = 1.0 + reduced_expm1(bounded, power);
  return scale(near_one, power + shift);
}

Real exp_of(Real x) { return scaled_exp(x, 0); }

Real expm1_of(Real x) {
  if (x > 2.0 * kHalfSaturated) return exp_of(x);
  if (x < -2.0 * kHalfSaturated) return -1.0;
  int power;
  Real part = reduced_expm1(x, power);
  Real factor = as_float(two_to_the(power));
  precise Real result = factor * part + (factor - 1.0);
  return result;
}

// Splits finite x above zero into m * 2^power, with m in [sqrt(1/2), sqrt(2)], and returns m - 1.
Real reduced_for_log(Word x, out Real power) {
  Parts parts = parts_of(x);
  Real mantissa = as_float(kOne | parts.mantissa & (kLeadingOne - 1));
  bool halves = mantissa > 1.4142135;
  power = Real(parts.exponent + kMantissaBits + int(halves));
  precise Real f = (halves ? 0.5 * mantissa : mantissa) - 1.0;
  return f;
}

// With s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2 s is f - s f.
Real log_of(Real x) {
  Word bits = as_bits(x);
  if (size_of(bits) == 0) return as_float(kSignBit | kInfinity);
  if (bits >= kInfinity) return as_float(bits == kInfinity ? kInfinity : kNan);
  Real power;
  Real f = reduced_for_log(bits, power);
  Real s = divide_roughly(f, 2.0 + f);
  Real z = s * s;
  EVALUATE(tail, kLogSeries, z);
  Real series = z * (kTwoThirds.x + z * tail);
  precise Real result = power * kLn2High + (f - (s * (f - series) - power * kLn2Low));
  return result;
}

Real log1p_of(Real x) {
  precise Real sum = 1.0 + x;
  Real result = log_of(sum);
  if (x <= -1.0 || x > kSquareSwamps * kSquareSwamps) return result;
  // Puts back what the sum rounded away.
  precise Real corrected = result + divide_roughly(x - (sum - 1.0), sum);
  return corrected;
}

Real sigmoid_of(Real x) {
  Real small = exp_of(-abs(x));
  return divide(x < 0.0 ? small : 1.0, 1.0 + small);
}

// The rest take the size of their argument.

Real sinh_of(Real x) {
  if (x > kHalfSaturated) return scaled_exp(x, -1);
  Real t = expm1_of(x);
  return 0.5 * (t + divide(t, t + 1.0));
}

Real cosh_of(Real x) {
  Real rising = scaled_exp(x, -1);
  return x > kHalfSaturated ? rising : rising + divide(0.25, rising);
}

Real tanh_of(Real x) {
  if (x > kHalfSaturated) return 1.0;
  Real t = expm1_of(2.0 * x);
  return divide(t, t + 2.0);
}

Real asinh_of(Real x) {
  if (x > kSquareSwamps) return log_of(x) + (kLn2High + kLn2Low);
  return log1p_of(x + divide(x * x, 1.0 + square_root(1.0 + x * x)));
}

Real acosh_of(Real x) {
  if (x < 1.0) return as_float(kNan);
  if (x > kSquareSwamps) return log_of(x) + (kLn2High + kLn2Low);
  precise Real t = x - 1.0;
  return log1p_of(t + square_root(t * (x + 1.0)));
}

Real atanh_of(Real x) {
  if (x >= 1.0) return as_float(x == 1.0 ? kInfinity : kNan);
  return 0.5 * log1p_of(divide(2.0 * x, 1.0 - x));
}

Real erf_of(Real x) {
  if (x >= kErfLimit) return 1.0;
  if (as_bits(x) == 0) return x;
  // Scaled up for the product, which a device might otherwise flush to zero.
  if (x < 1e-20) return scale(scale(x, 64) * (1.0 + kErfNear[0]), -64);
  Real z = x * x;
  if (x < 1.0) {
    EVALUATE(fit, kErfNear, z);
    precise Real result = x + x * fit;
    return result;
  }
  EVALUATE(fit, kErfFar, x - 1.0);
  return 1.0 - exp_of(fit - z);
}
