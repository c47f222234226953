// Circular functions of an argument that is not NaN. All but acos take its size.

const float kHalfPiHigh = 1.57079637;
const float kHalfPiLow = -4.371139e-8;
const uint kHalfPiFixed = 0xC90FDAA2u;  // pi / 2 * 2^31

// 2 / pi in binary, with the point after the first word.
const uint kTwoOverPi[8] = {0u,          0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u,
                            0xF534DDC0u, 0xDB629599u, 0x3C439041u, 0xFE5163ABu};

// The upper word of two, after a left shift of 0 to 31.
uint shift_pair(uint high, uint low, int count) { return high << count | low >> 1 >> (31 - count); }

// Splits finite x into quadrant * pi / 2 + r, with |r| up to pi / 4, and returns r.
// Only 96 bits of 2 / pi matter to any one x: those before them add whole turns.
float reduced_angle(float x, out uint quadrant) {
  quadrant = 0;
  if (x <= 0.785398) return x;
  Parts parts = parts_of(as_bits(x));
  int first_bit = clamp(parts.exponent + 30, 0, 134);
  uint carry = 0;
  uint product[3];  // x * 2 / pi modulo 4, with 94 bits after the point.
  [[unroll]] for (int i = 2; i >= 0; --i) {
    int word = (first_bit >> 5) + i;
    uint factor = shift_pair(kTwoOverPi[word], kTwoOverPi[word + 1], first_bit & 31);
    uint high, low, overflow;
    umulExtended(parts.mantissa, factor, high, low);
    product[i] = uaddCarry(low, carry, overflow);
    carry = high + overflow;
  }

  uint high = shift_pair(product[0], product[1], 2);
  uint low = shift_pair(product[1], product[2], 2);
  uint sign = sign_of(high);
  quadrant = (product[0] >> 30) + (sign >> 31);
  if (sign != 0) {
    high = ~high;
    low = ~low;
  }
  int zeros = min(31 - findMSB(high), 31);
  uint radians, ignored;
  umulExtended(shift_pair(high, low, zeros), kHalfPiFixed, radians, ignored);
  return as_float(sign | nearest_float(radians, -31 - zeros));
}

// sin(quadrant * pi / 2 + r).
float sine_at(uint quadrant, float r) {
  float z = r * r;
  float odd = z * (-1.0 / 6 + z * (1.0 / 120 + z * (-1.0 / 5040 + z * (1.0 / 362880))));
  float even = z * (-1.0 / 2 + z * (1.0 / 24 + z * (-1.0 / 720 + z * (1.0 / 40320 +
               z * (-1.0 / 3628800)))));
  precise float size = (quadrant & 1) == 0 ? r + r * odd : 1.0 + even;
  return (quadrant & 2) == 0 ? size : -size;
}

// sin(x + quarter_turns * pi / 2).
float shifted_sin(float x, uint quarter_turns) {
  if (as_bits(x) == kInfinity) return as_float(kNan);
  uint quadrant;
  float r = reduced_angle(x, quadrant);
  return sine_at(quadrant + quarter_turns, r);
}

float tan_of(float x) {
  if (as_bits(x) == kInfinity) return as_float(kNan);
  uint quadrant;
  float r = reduced_angle(x, quadrant);
  return divide(sine_at(quadrant, r), sine_at(quadrant + 1, r));
}

// eighths * pi / 4 + angle.
float turned(float eighths, float angle) {
  precise float result = eighths * (kHalfPiHigh / 2) + (angle + eighths * (kHalfPiLow / 2));
  return result;
}

// The polynomial is a Chebyshev interpolant of (atan(t) / t - 1) / t^2 in t^2, up to tan(pi / 8).
float atan_of(float x) {
  float eighths = x > 2.4142135 ? 2.0 : x > 0.41421357 ? 1.0 : 0.0;
  vec2 ratio = vec2(x, 1.0);
  if (eighths == 1.0) ratio = vec2(x - 1.0, x + 1.0);
  if (eighths == 2.0) ratio = vec2(-1.0, x);
  float t = divide(ratio.x, ratio.y);
  float z = t * t;
  float fit = -0.3333333 + z * (0.19999537 + z * (-0.1426381 + z * (0.10742158 + z * -0.06446719)));
  precise float angle = t + t * z * fit;
  return turned(eighths, angle);
}

// For |t| up to 1/2. The polynomial is fitted in the same way as atan's.
float small_asin(float t) {
  float z = t * t;
  float fit = 0.16666666 + z * (0.07500094 + z * (0.044599403 + z * (0.031100662 +
              z * (0.017149238 + z * 0.033690847))));
  precise float angle = t + t * z * fit;
  return angle;
}

// acos(x) for x in [1/2, 1].
float small_acos(float x) { return 2.0 * small_asin(square_root(0.5 - 0.5 * x)); }

float asin_of(float x) {
  if (x > 1.0) return as_float(kNan);
  return x <= 0.5 ? small_asin(x) : turned(2.0, -small_acos(x));
}

float acos_of(float x) {
  if (abs(x) > 1.0) return as_float(kNan);
  if (abs(x) <= 0.5) return turned(2.0, -small_asin(x));
  float angle = small_acos(abs(x));
  return x > 0.0 ? angle : turned(4.0, -angle);
}
