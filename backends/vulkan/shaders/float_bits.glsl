// Floats taken apart and put together with integers. That gives the IEEE 754 result on every
// device, where Vulkan's own may flush subnormals, or lose NaN and the sign of zero.

struct Format {
  int mantissa_bits;
  int bias;
};
const Format kHalf = Format(10, 15), kSingle = Format(23, 127), kDouble = Format(52, 1023);

// That of a Word.
const int kMantissaBits = kBits == 32 ? 23 : 52;
const int kBias = kBits == 32 ? 127 : 1023;
const Format kFormat = Format(kMantissaBits, kBias);
const Word kSignBit = Word(1) << (kBits - 1);
const Word kLeadingOne = Word(1) << kMantissaBits;  // Also the bits of the smallest normal number.
const Word kInfinity = kSignBit - kLeadingOne;
const Word kNan = kInfinity + kLeadingOne / 2;
const Word kOne = Word(kBias) << kMantissaBits;

Word sign_of(Word x) { return x & kSignBit; }
Word size_of(Word x) { return x & ~kSignBit; }
bool is_nan(Word x) { return size_of(x) > kInfinity; }
// For a normal number.
Word two_to_the(int power) { return Word(power + kBias) << kMantissaBits; }

Word sign_bit_of(Format format) { return Word(2 * format.bias + 2) << format.mantissa_bits; }
Word infinity_of(Format format) { return Word(2 * format.bias + 1) << format.mantissa_bits; }

// mantissa * 2^exponent.
struct Parts {
  Word mantissa;
  int exponent;
};

// For a finite size other than zero. The mantissa has its leading one, even for a subnormal.
Parts parts_of(Word size, Format format) {
  Word leading_one = Word(1) << format.mantissa_bits;
  int field = int(size >> format.mantissa_bits);
  Word mantissa = (size & (leading_one - 1)) | (field == 0 ? Word(0) : leading_one);
  int shift = format.mantissa_bits - highest_bit(mantissa);
  return Parts(mantissa << shift, max(field, 1) - format.bias - format.mantissa_bits - shift);
}

Parts parts_of(Word x) { return parts_of(size_of(x), kFormat); }

// value / 2^count to the nearest integer, ties to even. `count` is at least 1.
Word shift_to_nearest(Word value, int count) {
  Word halves = count > kBits ? Word(0) : value >> clamp(count - 1, 0, kBits - 1);
  bool is_tie = lowest_bit(value) == count - 1;
  return (halves >> 1) + (is_tie ? halves >> 1 & 1 : halves & 1);
}

// The bits of the float nearest to mantissa * 2^exponent.
Word nearest_float(Word mantissa, int exponent, Format format) {
  int binade = max(highest_bit(mantissa) + exponent, 1 - format.bias);
  int excess = binade - format.mantissa_bits - exponent;
  Word steps =
      excess > 0 ? shift_to_nearest(mantissa, excess) : mantissa << clamp(-excess, 0, kBits - 1);
  // The leading one carries into the exponent field, so subnormals need no case of their own.
  Word bits = (Word(binade + format.bias - 1) << format.mantissa_bits) + steps;
  return mantissa == 0 ? Word(0) : binade > format.bias ? infinity_of(format) : bits;
}

Word nearest_float(Word mantissa, int exponent) {
  return nearest_float(mantissa, exponent, kFormat);
}

Word converted(Word x, Format from, Format to) {
  Word size = x & (sign_bit_of(from) - 1);
  Parts parts = parts_of(size, from);
  Word result = nearest_float(parts.mantissa, parts.exponent, to);
  if (size >= infinity_of(from)) result = infinity_of(to);
  if (size > infinity_of(from)) result |= Word(1) << (to.mantissa_bits - 1);
  return size == x ? result : sign_bit_of(to) | result;
}
