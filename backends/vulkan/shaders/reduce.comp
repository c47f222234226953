#version 450
#include "common.glsl"
#include "arithmetic.glsl"

#define Partial uint
#include "reduction.glsl"

uint nothing() { return identity(kOp); }
uint element(uint offset, uint position) { return load(x.base, offset); }
uint joined(uint a, uint b) { return combine(kOp, a, b); }
void finish(uint slot, uint total) { store(values, slot, total); }
