// exp, log and the functions built on them. No argument is NaN.
// `precise` stops the driver from regrouping a sum whose order carries the accuracy.

const float kLog2E = 1.44269504;
// ln 2 in two parts. The first has 15 bits, so its product with an exponent is exact.
const float kLn2High = 0.693145751953125;
const float kLn2Low = 1.42860682e-6;

// Splits x into power * ln 2 + r, with |r| up to about ln 2 / 2, and returns e^r - 1.
float reduced_expm1(float x, out int power) {
  float k = floor(x * kLog2E + 0.5);
  power = int(k);
  precise float r = (x - k * kLn2High) - k * kLn2Low;
  float series = 1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 +
                 r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320))))));
  precise float result = r + r * r * series;
  return result;
}

// e^x * 2^shift, which may be finite where e^x is not.
float scaled_exp(float x, int shift) {
  int power;
  precise float near_one = 1.0 + reduced_expm1(x < -110.0 ? -110.0 : x > 110.0 ? 110.0 : x, power);
  return scale(near_one, power + shift);
}

float exp_of(float x) { return scaled_exp(x, 0); }

float expm1_of(float x) {
  if (x > 20.0) return exp_of(x);
  if (x < -20.0) return -1.0;
  int power;
  float part = reduced_expm1(x, power);
  float factor = as_float(uint(power + 127) << 23);
  precise float result = factor * part + (factor - 1.0);
  return result;
}

// Splits finite x above zero into m * 2^power, with m in [sqrt(1/2), sqrt(2)], and returns m - 1.
float reduced_for_log(uint x, out float power) {
  Parts parts = parts_of(x);
  bool halves = parts.mantissa > 0xB504F3u;  // sqrt(2) * 2^23
  power = float(parts.exponent + (halves ? 24 : 23));
  precise float f = float(parts.mantissa) * (halves ? 1.0 / 16777216 : 1.0 / 8388608) - 1.0;
  return f;
}

// With s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2 s is f - s f.
float log_of(float x) {
  uint bits = as_bits(x);
  if (size_of(bits) == 0) return as_float(kSignBit | kInfinity);
  if (bits >= kInfinity) return as_float(bits == kInfinity ? kInfinity : kNan);
  float power;
  float f = reduced_for_log(bits, power);
  float s = f / (2.0 + f);
  float z = s * s;
  float series = z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9))));
  precise float result = power * kLn2High + (f - (s * (f - series) - power * kLn2Low));
  return result;
}

float log1p_of(float x) {
  precise float sum = 1.0 + x;
  float result = log_of(sum);
  if (x <= -1.0 || x > 1e9) return result;
  // Puts back what the sum rounded away.
  precise float corrected = result + (x - (sum - 1.0)) / sum;
  return corrected;
}

float sigmoid_of(float x) {
  float small = exp_of(-abs(x));
  return divide(x < 0.0 ? small : 1.0, 1.0 + small);
}

// The rest take the size of their argument.

float sinh_of(float x) {
  if (x > 10.0) return scaled_exp(x, -1);
  float t = expm1_of(x);
  return 0.5 * (t + divide(t, t + 1.0));
}

float cosh_of(float x) {
  float rising = scaled_exp(x, -1);
  return x > 10.0 ? rising : rising + divide(0.25, rising);
}

float tanh_of(float x) {
  if (x > 10.0) return 1.0;
  float t = expm1_of(2.0 * x);
  return divide(t, t + 2.0);
}

float asinh_of(float x) {
  if (x > 4096.0) return log_of(x) + (kLn2High + kLn2Low);
  return log1p_of(x + divide(x * x, 1.0 + square_root(1.0 + x * x)));
}

float acosh_of(float x) {
  if (x < 1.0) return as_float(kNan);
  if (x > 4096.0) return log_of(x) + (kLn2High + kLn2Low);
  precise float t = x - 1.0;
  return log1p_of(t + square_root(t * (x + 1.0)));
}

float atanh_of(float x) {
  if (x >= 1.0) return as_float(x == 1.0 ? kInfinity : kNan);
  return 0.5 * log1p_of(divide(2.0 * x, 1.0 - x));
}

// Both polynomials are Chebyshev interpolants: of erf(x) / x - 1 in x^2 on [0, 1], and of
// log(erfc(x)) + x^2 in x - 1 on [0, 3].
float erf_of(float x) {
  if (x >= 4.0) return 1.0;
  if (as_bits(x) == 0) return x;
  // Scaled up for the product, which a device might otherwise flush to zero.
  if (x < 1e-20) return scale(scale(x, 64) * 1.12837917, -64);
  float z = x * x;
  if (x < 1.0) {
    float fit = 0.12837917 + z * (-0.37612626 + z * (0.11283594 + z * (-0.026854211 +
                z * (0.0051890872 + z * (-0.00080168643 + z * 7.875875e-5)))));
    precise float result = x + x * fit;
    return result;
  }
  float u = x - 1.0;
  float fit = -0.8496055 + u * (-0.63896805 + u * (0.15689915 + u * (-0.041590456 +
              u * (0.01010486 + u * (-0.002081732 + u * (0.0003363859 + u * (-3.8454644e-5 +
              u * (2.6392431e-6 + u * -7.582682e-8))))))));
  return 1.0 - exp_of(fit - z);
}
