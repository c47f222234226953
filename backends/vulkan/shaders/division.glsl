// Quotients, roots and remainders that are correctly rounded, where Vulkan's own may be a few ULP
// off for a float, and no better than that for a double.

#if BYTES < 8
// The device's estimate of 26 bits is corrected with the exact remainder, which is small enough to
// be worked out modulo 2^32. It is then the floor or one above it, and an extra low bit records an
// inexact result.
Parts quotient_of(Word top, Word bottom) {
  int divisor = int(bottom);
  int q = int(float(top) / float(divisor) * 33554432.0);  // 2^25
  int scaled = int(top << 25);
  q += int(floor(float(scaled - q * divisor) / float(divisor) + 0.5));
  return Parts(uint(2 * q + clamp(scaled - q * divisor, -1, 1)), -26);
}

Parts root_of(Word mantissa) {
  int q = int(sqrt(float(mantissa)) * 8192.0);  // 2^13
  int scaled = int(mantissa << 26);
  q += int(floor(float(scaled - q * q) / float(2 * q) + 0.5));
  return Parts(uint(2 * q + clamp(scaled - q * q, -1, 1)), -14);
}
#else
// Long division, with as many bits at a time as a Word has to spare.
Parts quotient_of(Word top, Word bottom) {
  Word q = 0;
  for (int i = 0; i < 6; ++i) {
    Word digit = top / bottom;
    q = q << 11 | digit;
    top = (top - digit * bottom) << 11;
  }
  return Parts(2 * q + Word(top != 0), -56);
}

// The same for a root, one bit at a time.
Parts root_of(Word mantissa) {
  Word q = 0;
  Word rest = 0;
  for (mantissa <<= 10; q >> 54 == 0; mantissa <<= 2) {
    rest = rest << 2 | mantissa >> 62;
    bool fits = rest > q << 2;
    rest -= fits ? q << 2 | 1 : Word(0);
    q = q << 1 | Word(fits);
  }
  return Parts(2 * q + Word(rest != 0), -29);
}
#endif

// x * 2^power, for finite x above zero.
Real scale(Real x, int power) {
  Parts parts = parts_of(as_bits(x));
  return as_float(nearest_float(parts.mantissa, parts.exponent + power));
}

Word float_quotient(Word a, Word b) {
  Word sign = sign_of(a ^ b);
  bool grows = size_of(a) == kInfinity || size_of(b) == 0;
  bool shrinks = size_of(a) == 0 || size_of(b) == kInfinity;
  if (is_nan(a) || is_nan(b) || (grows && shrinks)) return kNan;
  if (grows || shrinks) return sign | (grows ? kInfinity : Word(0));

  Parts top = parts_of(a);
  Parts bottom = parts_of(b);
  Parts q = quotient_of(top.mantissa, bottom.mantissa);
  return sign | nearest_float(q.mantissa, q.exponent + top.exponent - bottom.exponent);
}

Real divide(Real a, Real b) { return as_float(float_quotient(as_bits(a), as_bits(b))); }
// To a few ULP, for ordinary numbers.
Real divide_roughly(Real a, Real b) { return kBits == 32 ? a / b : divide(a, b); }

Word float_root(Word x) {
  if (size_of(x) == 0 || x == kInfinity) return x;
  if (x > kInfinity) return kNan;

  Parts parts = parts_of(x);
  int odd = parts.exponent & 1;
  Parts root = root_of(parts.mantissa << odd);
  return nearest_float(root.mantissa, root.exponent + ((parts.exponent - odd) >> 1));
}

Real square_root(Real x) { return as_float(float_root(as_bits(x))); }

// C's fmod: long division of the mantissas, 8 bits at a time.
Word float_remainder(Word a, Word b) {
  if (size_of(a) >= kInfinity || is_nan(b) || size_of(b) == 0) return kNan;
  if (size_of(a) < size_of(b)) return a;

  Parts top = parts_of(a);
  Parts bottom = parts_of(b);
  Word remainder = top.mantissa % bottom.mantissa;
  for (int left = top.exponent - bottom.exponent; left > 0; left -= 8) {
    remainder = (remainder << min(left, 8)) % bottom.mantissa;
  }
  return sign_of(a) | nearest_float(remainder, bottom.exponent);
}
