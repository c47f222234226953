// What every shader starts with: its types, its constants, memory, and walks over arrays.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require

#include "sizes.glsl"
#include "word.glsl"
#include "float_bits.glsl"

#ifndef GROUP_SIZE
#define GROUP_SIZE kGroupSize
#endif
layout(local_size_x = GROUP_SIZE) in;

const uint kFloat = 0, kInt = 1, kUint = 2;
layout(constant_id = 0) const uint kType = kFloat;
#ifdef FIXED_OP
const uint kOp = FIXED_OP;
#else
layout(constant_id = 1) const uint kOp = 0;
#endif
layout(constant_id = 2) const uint kOtherBytes = 4;

#include "memory.glsl"

// Large dispatches have several rows of workgroups.
uint group_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
uint invocation_index() { return group_index() * gl_WorkGroupSize.x + gl_LocalInvocationID.x; }

struct Divisor {
  uint value;
  uint reciprocal;
};

// Division by multiplication, for n below 2^31.
uint quotient(uint n, Divisor divisor) {
  uint high, low;
  umulExtended(n, divisor.reciprocal, high, low);
  return (high + n) >> (findMSB(divisor.value - 1) + 1);
}

// Removes the last digit from a number in mixed radix, and returns it.
uint take_digit(inout uint number, uint radix) {
  uint rest = number / radix;
  uint digit = number - rest * radix;
  number = rest;
  return digit;
}

// The shape of a walk. The size of the first axis follows from the count.
struct Grid {
  uint count;
  Divisor sizes[kWalkRank - 1];
};

// A negative stride is held modulo 2^32, as is all arithmetic on offsets.
struct Operand {
  Address base;
  uint offset;
  uint strides[kWalkRank];
};

uvec4 position_in(Grid grid, uint index) {
  uvec4 position;
  [[unroll]] for (int axis = 3; axis > 0; --axis) {
    uint rest = quotient(index, grid.sizes[axis - 1]);
    position[axis] = index - rest * grid.sizes[axis - 1].value;
    index = rest;
  }
  position[0] = index;
  return position;
}

uint offset_in(Operand x, uvec4 position) {
  return x.offset + position[0] * x.strides[0] + position[1] * x.strides[1] +
         position[2] * x.strides[2] + position[3] * x.strides[3];
}

Word load(Operand x, uvec4 position) { return load(x.base, offset_in(x, position)); }
