// Arithmetic and order on elements of kType.

const uint kSum = 0, kProd = 1, kMin = 2, kMax = 3;  // ReduceOp
const Word kNanKey = ~Word(0);

bool holds_nan(Word x) { return kType == kFloat && is_nan(x); }

// Keys compare as their elements do. The two zeros are equal, and NaN is above every number.
Word order_key(Word x) {
  if (kType == kUint) return x;
  if (kType == kInt) return x ^ kSignBit;
  if (is_nan(x)) return kNanKey;
  return sign_of(x) == 0 ? kSignBit + x : kSignBit - size_of(x);
}

// The greatest key wins a kMin or a kMax, and NaN wins both.
Word winning_key(uint op, Word x) {
  return op == kMax || holds_nan(x) ? order_key(x) : ~order_key(x);
}

#ifdef Real
Word add(Word a, Word b) {
  precise Real sum = as_float(a) + as_float(b);
  return kType == kFloat ? as_bits(sum) : a + b;
}

Word multiply(Word a, Word b) {
  precise Real product = as_float(a) * as_float(b);
  return kType == kFloat ? as_bits(product) : a * b;
}

// The driver is free to fuse this one.
Word multiply_add(Word a, Word b, Word c) {
  Word of_floats = as_bits(as_float(a) * as_float(b) + as_float(c));
  Word of_integers = a * b + c;
  return kType == kFloat ? of_floats : of_integers;
}
#else
Word add(Word a, Word b) { return a + b; }
Word multiply(Word a, Word b) { return a * b; }
Word multiply_add(Word a, Word b, Word c) { return a * b + c; }
#endif

Word negate(Word x) { return kType == kFloat ? x ^ kSignBit : 0 - x; }
bool is_negative_integer(Word x) { return kType == kInt && sign_of(x) != 0; }
Word integer_size(Word x) { return is_negative_integer(x) ? 0 - x : x; }

Word combine(uint op, Word a, Word b) {
  if (op == kSum) return add(a, b);
  if (op == kProd) return multiply(a, b);
  return winning_key(op, b) > winning_key(op, a) ? b : a;
}

Word identity(uint op) {
  if (op == kSum) return 0;
  if (op == kProd) return kType == kFloat ? kOne : 1;
  if (kType == kFloat) return op == kMin ? kInfinity : kSignBit | kInfinity;
  Word lowest = kType == kInt ? kSignBit : 0;
  return op == kMin ? ~lowest : lowest;
}
