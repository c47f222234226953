// Arithmetic and order on elements of kType.

#include "float_bits.glsl"

const uint kSum = 0, kProd = 1, kMin = 2, kMax = 3;  // ReduceOp
const uint kNanKey = 0xFFFFFFFFu;

bool holds_nan(uint x) { return kType == kFloat && is_nan(x); }

// Keys compare as their elements do. The two zeros are equal, and NaN is above every number.
uint order_key(uint x) {
  if (kType == kUint) return x;
  if (kType == kInt) return x ^ kSignBit;
  if (is_nan(x)) return kNanKey;
  return sign_of(x) == 0 ? kSignBit + x : kSignBit - size_of(x);
}

// The greatest key wins a kMin or a kMax, and NaN wins both.
uint winning_key(uint op, uint x) {
  return op == kMax || holds_nan(x) ? order_key(x) : ~order_key(x);
}

uint add(uint a, uint b) {
  precise float sum = as_float(a) + as_float(b);
  return kType == kFloat ? as_bits(sum) : a + b;
}

uint multiply(uint a, uint b) {
  precise float product = as_float(a) * as_float(b);
  return kType == kFloat ? as_bits(product) : a * b;
}

// The driver is free to fuse this one.
uint multiply_add(uint a, uint b, uint c) {
  return kType == kFloat ? as_bits(as_float(a) * as_float(b) + as_float(c)) : a * b + c;
}

uint negate(uint x) { return kType == kFloat ? x ^ kSignBit : 0 - x; }
bool is_negative_integer(uint x) { return kType == kInt && sign_of(x) != 0; }
uint integer_size(uint x) { return is_negative_integer(x) ? 0 - x : x; }

uint combine(uint op, uint a, uint b) {
  if (op == kSum) return add(a, b);
  if (op == kProd) return multiply(a, b);
  return winning_key(op, b) > winning_key(op, a) ? b : a;
}

uint identity(uint op) {
  if (op == kSum) return 0;
  if (op == kProd) return kType == kFloat ? kOne : 1;
  if (kType == kFloat) return op == kMin ? kInfinity : kSignBit | kInfinity;
  uint lowest = kType == kInt ? kSignBit : 0;
  return op == kMin ? ~lowest : lowest;
}
