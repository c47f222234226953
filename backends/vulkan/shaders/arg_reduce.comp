#version 450
#include "common.glsl"
#include "arithmetic.glsl"

struct Partial {
  uint value;
  uint position;
};
#include "reduction.glsl"

// It loses every tie.
Partial nothing() { return Partial(identity(kOp), ~0u); }

Partial element(uint offset, uint position) {
  if (!is_first_pass) position = load(earlier_positions, offset);
  return Partial(load(x.base, offset), position);
}

Partial joined(Partial a, Partial b) {
  uint key_a = winning_key(kOp, a.value);
  uint key_b = winning_key(kOp, b.value);
  return key_b > key_a || (key_b == key_a && b.position < a.position) ? b : a;
}

void finish(uint slot, Partial total) {
  store(values, slot, total.value);
  store(positions, slot, total.position);
}
