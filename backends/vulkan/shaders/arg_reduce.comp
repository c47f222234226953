#version 450
// Elements: 1 2 4 8
#include "common.glsl"
#include "arithmetic.glsl"

struct Partial {
  Word value;
  uint position;
};
#include "reduction.glsl"

// It loses every tie.
Partial nothing() { return Partial(identity(kOp), ~0u); }

Partial element(uint offset, uint position) {
  if (!is_first_pass) position = load_uint(earlier_positions, offset);
  return Partial(load(x.base, offset), position);
}

Partial joined(Partial a, Partial b) {
  Word key_a = winning_key(kOp, a.value);
  Word key_b = winning_key(kOp, b.value);
  return key_b > key_a || (key_b == key_a && b.position < a.position) ? b : a;
}

void finish(uint slot, Partial total) {
  store(values, slot, total.value);
  store_uint(positions, slot, total.position);
}
