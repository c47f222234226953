// C's pow. Its logarithm needs more bits than a float has, so it works on "wide" numbers: the
// unevaluated sum of a float and a much smaller one. The result is then close enough to round
// to the true value whenever that is a float, as 3^2 is.

// Exactly a + b.
vec2 wide_sum(float a, float b) {
  precise float sum = a + b;
  precise float from_b = sum - a;
  precise float lost = (a - (sum - from_b)) + (b - from_b);
  return vec2(sum, lost);
}

// Vulkan's fma need not be fused, so each factor is cut into halves whose products are exact.
vec2 wide_product(float a, float b) {
  vec2 high = as_float(as_bits(vec2(a, b)) & 0xFFFFF000u);
  precise vec2 low = vec2(a, b) - high;
  precise float product = a * b;
  precise float lost =
      (((high.x * high.y - product) + high.x * low.y) + low.x * high.y) + low.x * low.y;
  return vec2(product, lost);
}

vec2 wide_sum(vec2 a, vec2 b) {
  vec2 sum = wide_sum(a.x, b.x);
  precise float rest = sum.y + (a.y + b.y);
  return wide_sum(sum.x, rest);
}

vec2 wide_product(vec2 a, vec2 b) {
  vec2 product = wide_product(a.x, b.x);
  precise float rest = product.y + (a.x * b.y + a.y * b.x);
  return wide_sum(product.x, rest);
}

vec2 times_ln2(float k) { return wide_product(vec2(k, 0.0), vec2(0.69314718, -1.9046542e-9)); }

// 2 atanh(s), as in log_of().
vec2 wide_log(uint x) {
  float power;
  float f = reduced_for_log(x, power);
  vec2 denominator = wide_sum(2.0, f);
  precise float estimate = f / denominator.x;
  vec2 miss = wide_sum(vec2(f, 0.0), -wide_product(denominator, vec2(estimate, 0.0)));
  vec2 s = wide_sum(estimate, miss.x / denominator.x);

  vec2 square = wide_product(s, s);
  float z = square.x;
  float tail = z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9 + z * (2.0 / 11 + z * (2.0 / 13)))));
  vec2 series = wide_sum(vec2(0.66666669, -1.9868216e-8), vec2(tail, 0.0));
  vec2 near_one = wide_sum(2.0 * s, wide_product(wide_product(s, square), series));
  return wide_sum(times_ln2(power), near_one);
}

uint wide_exp(vec2 x) {
  if (abs(x.x) > 110.0) return x.x > 0.0 ? kInfinity : 0;
  float k = floor(x.x * kLog2E + 0.5);
  vec2 r = wide_sum(x, -times_ln2(k));
  float t = r.x;
  float tail = t * t * t * (1.0 / 6 + t * (1.0 / 24 + t * (1.0 / 120 + t * (1.0 / 720 +
               t * (1.0 / 5040 + t * (1.0 / 40320))))));
  vec2 small = wide_sum(0.5 * wide_product(r, r), vec2(tail, 0.0));
  return as_bits(scale(wide_sum(wide_sum(vec2(1.0, 0.0), r), small).x, int(k)));
}

uint float_power(uint x, uint y) {
  if (size_of(y) == 0 || x == kOne) return kOne;
  if (is_nan(x) || is_nan(y)) return kNan;

  // Where y's lowest set bit is worth 1, it is odd. An infinity counts as even.
  Parts parts = parts_of(y);
  int lowest_bit = parts.exponent + findLSB(parts.mantissa);
  uint sign = lowest_bit == 0 ? sign_of(x) : 0;
  uint size = size_of(x);
  bool is_extreme = size == 0 || size == kInfinity;
  if (sign_of(x) != 0 && lowest_bit < 0 && !is_extreme) return kNan;
  if (size == kOne) return sign | kOne;
  // From 2^32 on, even the floats next to 1 overflow or vanish.
  if (is_extreme || size_of(y) >= as_bits(4294967296.0)) {
    return sign | ((size > kOne) == (sign_of(y) == 0) ? kInfinity : 0);
  }
  return sign | wide_exp(wide_product(wide_log(size), vec2(as_float(y), 0.0)));
}
