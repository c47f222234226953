#version 450
// Elements: 1 2 4 8 double
#include "common.glsl"
#include "arithmetic.glsl"

#define Partial Word
#include "reduction.glsl"

Word nothing() { return identity(kOp); }
Word element(uint offset, uint position) { return load(x.base, offset); }
Word joined(Word a, Word b) { return combine(kOp, a, b); }
void finish(uint slot, Word total) { store(values, slot, total); }
