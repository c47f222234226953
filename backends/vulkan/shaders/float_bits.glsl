// Float operations done on the bits. They give the IEEE 754 result on every device, where
// Vulkan's own may be a few ULP off, flush subnormals, or lose NaN and the sign of zero.

const uint kSignBit = 0x80000000u;
const uint kInfinity = 0x7F800000u;
const uint kNan = 0x7FC00000u;
const uint kOne = 0x3F800000u;
const uint kLeadingOne = 0x00800000u;  // Also the bits of the smallest normal number.

#define as_bits floatBitsToUint
#define as_float uintBitsToFloat

uint sign_of(uint x) { return x & kSignBit; }
uint size_of(uint x) { return x & ~kSignBit; }
bool is_nan(uint x) { return size_of(x) > kInfinity; }

// mantissa * 2^exponent.
struct Parts {
  uint mantissa;
  int exponent;
};

// For finite x other than zero. The mantissa is in [2^23, 2^24), even for a subnormal.
Parts parts_of(uint x) {
  uint field = size_of(x) >> 23;
  uint mantissa = (x & (kLeadingOne - 1)) | (field == 0 ? 0 : kLeadingOne);
  int shift = 23 - findMSB(mantissa);
  return Parts(mantissa << shift, int(max(field, 1u)) - 150 - shift);
}

// value / 2^count to the nearest integer, ties to even. `count` is at least 1.
uint shift_to_nearest(uint value, int count) {
  uint halves = count > 32 ? 0 : value >> min(count - 1, 31);
  bool is_tie = findLSB(value) == count - 1;
  return (halves >> 1) + (is_tie ? halves >> 1 & 1 : halves & 1);
}

// The bits of the float nearest to mantissa * 2^exponent.
uint nearest_float(uint mantissa, int exponent) {
  int binade = max(findMSB(mantissa) + exponent, -126);
  int excess = binade - 23 - exponent;
  uint steps = excess > 0 ? shift_to_nearest(mantissa, excess) : mantissa << clamp(-excess, 0, 31);
  // The leading one carries into the exponent field, so subnormals need no case of their own.
  uint bits = binade > 127 ? kInfinity : (uint(binade + 126) << 23) + steps;
  return mantissa == 0 ? 0 : bits;
}

// x * 2^power, for finite x above zero.
float scale(float x, int power) {
  Parts parts = parts_of(as_bits(x));
  return as_float(nearest_float(parts.mantissa, parts.exponent + power));
}

// The device's estimate of 26 bits of the quotient is corrected with the exact remainder, which
// is small enough to be worked out modulo 2^32.
uint divide(uint a, uint b) {
  uint sign = sign_of(a ^ b);
  bool grows = size_of(a) == kInfinity || size_of(b) == 0;
  bool shrinks = size_of(a) == 0 || size_of(b) == kInfinity;
  if (is_nan(a) || is_nan(b) || (grows && shrinks)) return kNan;
  if (grows || shrinks) return sign | (grows ? kInfinity : 0);

  Parts top = parts_of(a);
  Parts bottom = parts_of(b);
  int divisor = int(bottom.mantissa);
  int q = int(float(top.mantissa) / float(divisor) * 33554432.0);  // 2^25
  int scaled = int(top.mantissa << 25);
  q += int(floor(float(scaled - q * divisor) / float(divisor) + 0.5));
  int remainder = scaled - q * divisor;
  // q is now the floor or one above it. The extra low bit records an inexact result.
  uint mantissa = uint(2 * q + clamp(remainder, -1, 1));
  return sign | nearest_float(mantissa, top.exponent - bottom.exponent - 26);
}

float divide(float a, float b) { return as_float(divide(as_bits(a), as_bits(b))); }

// Corrected in the same way as divide().
uint square_root(uint x) {
  if (size_of(x) == 0 || x == kInfinity) return x;
  if (x > kInfinity) return kNan;

  Parts parts = parts_of(x);
  int odd = parts.exponent & 1;
  uint even_mantissa = parts.mantissa << odd;
  int q = int(sqrt(float(even_mantissa)) * 8192.0);  // 2^13
  int scaled = int(even_mantissa << 26);
  q += int(floor(float(scaled - q * q) / float(2 * q) + 0.5));
  uint mantissa = uint(2 * q + clamp(scaled - q * q, -1, 1));
  return nearest_float(mantissa, ((parts.exponent - odd) >> 1) - 14);
}

float square_root(float x) { return as_float(square_root(as_bits(x))); }

// C's fmod: long division of the mantissas, 8 bits at a time.
uint float_remainder(uint a, uint b) {
  if (size_of(a) >= kInfinity || is_nan(b) || size_of(b) == 0) return kNan;
  if (size_of(a) < size_of(b)) return a;

  Parts top = parts_of(a);
  Parts bottom = parts_of(b);
  uint remainder = top.mantissa % bottom.mantissa;
  for (int left = top.exponent - bottom.exponent; left > 0; left -= 8) {
    remainder = (remainder << min(left, 8)) % bottom.mantissa;
  }
  return sign_of(a) | nearest_float(remainder, bottom.exponent);
}
