// C's pow. Its logarithm needs more bits than a float has, so it works on "wide" numbers: the
// unevaluated sum of a float and a much smaller one. The result is then close enough to round
// to the true value whenever that is a float, as 3^2 is.

// Exactly a + b.
Pair wide_sum(Real a, Real b) {
  precise Real sum = a + b;
  precise Real from_b = sum - a;
  precise Real lost = (a - (sum - from_b)) + (b - from_b);
  return Pair(sum, lost);
}

// Vulkan's fma need not be fused, so each factor is cut into halves whose products are exact.
Pair wide_product(Real a, Real b) {
  Pair high = as_float(as_bits(Pair(a, b)) & ~Word(0) << (kMantissaBits + 2) / 2);
  precise Pair low = Pair(a, b) - high;
  precise Real product = a * b;
  precise Real lost =
      (((high.x * high.y - product) + high.x * low.y) + low.x * high.y) + low.x * low.y;
  return Pair(product, lost);
}

Pair wide_sum(Pair a, Pair b) {
  Pair sum = wide_sum(a.x, b.x);
  precise Real rest = sum.y + (a.y + b.y);
  return wide_sum(sum.x, rest);
}

Pair wide_product(Pair a, Pair b) {
  Pair product = wide_product(a.x, b.x);
  precise Real rest = product.y + (a.x * b.y + a.y * b.x);
  return wide_sum(product.x, rest);
}

Pair times_ln2(Real k) { return wide_product(Pair(k, 0.0), kLn2); }

// 2 atanh(s), as in log_of().
Pair wide_log(Word x) {
  Real power;
  Real f = reduced_for_log(x, power);
  Pair denominator = wide_sum(2.0, f);
  precise Real estimate = divide_roughly(f, denominator.x);
  Pair miss = wide_sum(Pair(f, 0.0), -wide_product(denominator, Pair(estimate, 0.0)));
  Pair s = wide_sum(estimate, divide_roughly(miss.x, denominator.x));

  Pair square = wide_product(s, s);
  Real z = square.x;
  EVALUATE(tail, kLogSeries, z);
  Pair series = wide_sum(kTwoThirds, Pair(z * tail, 0.0));
  Pair near_one = wide_sum(2.0 * s, wide_product(wide_product(s, square), series));
  return wide_sum(times_ln2(power), near_one);
}

Word wide_exp(Pair x) {
  if (abs(x.x) > kExpLimit) return x.x > 0.0 ? kInfinity : 0;
  Real k = floor(x.x * kLog2E + 0.5);
  Pair r = wide_sum(x, -times_ln2(k));
  Real t = r.x;
  EVALUATE(tail, kExpSeries, t);
  Pair small = wide_sum(0.5 * wide_product(r, r), Pair(t * t * t * tail, 0.0));
  return as_bits(scale(wide_sum(wide_sum(Pair(1.0, 0.0), r), small).x, int(k)));
}

Word float_power(Word x, Word y) {
  if (size_of(y) == 0 || x == kOne) return kOne;
  if (is_nan(x) || is_nan(y)) return kNan;

  // Where y's lowest set bit is worth 1, it is odd. An infinity counts as even.
  Parts parts = parts_of(y);
  int lowest = parts.exponent + lowest_bit(parts.mantissa);
  Word sign = lowest == 0 ? sign_of(x) : 0;
  Word size = size_of(x);
  bool is_extreme = size == 0 || size == kInfinity;
  if (sign_of(x) != 0 && lowest < 0 && !is_extreme) return kNan;
  if (size == kOne) return sign | kOne;
  // From there on, even the floats next to 1 overflow or vanish.
  if (is_extreme || size_of(y) >= two_to_the(kBits)) {
    return sign | ((size > kOne) == (sign_of(y) == 0) ? kInfinity : 0);
  }
  return sign | wide_exp(wide_product(wide_log(size), Pair(as_float(y), 0.0)));
}
