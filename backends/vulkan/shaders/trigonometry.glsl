// Circular functions of an argument that is not NaN. All but acos take its size.

// The upper Word of two, after a left shift of less than one.
Word shift_pair(Word high, Word low, int count) {
  return high << count | low >> 1 >> (kBits - 1 - count);
}

// Splits finite x into quadrant * pi / 2 + r, with |r| up to pi / 4, and returns r.
// Only three Words of 2 / pi matter to any one x: the bits before them add whole turns.
Real reduced_angle(Real x, out uint quadrant) {
  quadrant = 0;
  if (x <= 0.785398) return x;
  Parts parts = parts_of(as_bits(x));
  int first_bit = clamp(parts.exponent + kBits - 2, 0, kBias - kMantissaBits + kBits - 2);
  Word carry = 0;
  Word product[3];  // x * 2 / pi modulo 4, with the point after the first two bits.
  [[unroll]] for (int i = 2; i >= 0; --i) {
    int word = first_bit / kBits + i;
    Word factor = shift_pair(kTwoOverPi[word], kTwoOverPi[word + 1], first_bit & (kBits - 1));
    Word high, low;
    multiply_whole(parts.mantissa, factor, high, low);
    product[i] = low + carry;
    carry = high + Word(product[i] < low);
  }

  Word high = shift_pair(product[0], product[1], 2);
  Word low = shift_pair(product[1], product[2], 2);
  Word sign = sign_of(high);
  quadrant = uint(product[0] >> (kBits - 2)) + uint(sign != 0);
  if (sign != 0) {
    high = ~high;
    low = ~low;
  }
  int zeros = min(kBits - 1 - highest_bit(high), kBits - 1);
  Word radians, ignored;
  multiply_whole(shift_pair(high, low, zeros), kHalfPiFixed, radians, ignored);
  return as_float(sign | nearest_float(radians, 1 - kBits - zeros));
}

// sin(quadrant * pi / 2 + r).
Real sine_at(uint quadrant, Real r) {
  Real z = r * r;
  EVALUATE(odd, kSinSeries, z);
  EVALUATE(even, kCosSeries, z);
  precise Real size = (quadrant & 1) == 0 ? r + r * (z * odd) : 1.0 + z * even;
  return (quadrant & 2) == 0 ? size : -size;
}

// sin(x + quarter_turns * pi / 2).
Real shifted_sin(Real x, uint quarter_turns) {
  if (as_bits(x) == kInfinity) return as_float(kNan);
  uint quadrant;
  Real r = reduced_angle(x, quadrant);
  return sine_at(quadrant + quarter_turns, r);
}

Real tan_of(Real x) {
  if (as_bits(x) == kInfinity) return as_float(kNan);
  uint quadrant;
  Real r = reduced_angle(x, quadrant);
  return divide(sine_at(quadrant, r), sine_at(quadrant + 1, r));
}

// eighths * pi / 4 + angle.
Real turned(Real eighths, Real angle) {
  precise Real result = eighths * (kHalfPi.x / 2) + (angle + eighths * (kHalfPi.y / 2));
  return result;
}

Real atan_of(Real x) {
  Real eighths = x > 2.4142135 ? 2.0 : x > 0.41421357 ? 1.0 : 0.0;
  Pair ratio = Pair(x, 1.0);
  if (eighths == 1.0) ratio = Pair(x - 1.0, x + 1.0);
  if (eighths == 2.0) ratio = Pair(-1.0, x);
  Real t = divide(ratio.x, ratio.y);
  Real z = t * t;
  EVALUATE(fit, kAtanFit, z);
  precise Real angle = t + t * z * fit;
  return turned(eighths, angle);
}

// For |t| up to 1/2.
Real small_asin(Real t) {
  Real z = t * t;
  EVALUATE(fit, kAsinFit, z);
  precise Real angle = t + t * z * fit;
  return angle;
}

// acos(x) for x in [1/2, 1].
Real small_acos(Real x) { return 2.0 * small_asin(square_root(0.5 - 0.5 * x)); }

Real asin_of(Real x) {
  if (x > 1.0) return as_float(kNan);
  return x <= 0.5 ? small_asin(x) : turned(2.0, -small_acos(x));
}

Real acos_of(Real x) {
  if (abs(x) > 1.0) return as_float(kNan);
  if (abs(x) <= 0.5) return turned(2.0, -small_asin(x));
  Real angle = small_acos(abs(x));
  return x > 0.0 ? angle : turned(4.0, -angle);
}
