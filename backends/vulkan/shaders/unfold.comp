#version 450
// Elements: 1 2 4 8
#define KEEPS_BITS
#include "common.glsl"

// One row of `axes` per spatial axis, from the last to the first.
const uint kInputSize = 0, kPad = 1, kInputStride = 2, kTaps = 3, kDilation = 4, kPositions = 5,
           kStride = 6, kRowSize = 7;

layout(push_constant) uniform Parameters {
  Grid planes;
  Operand x;
  Address result;  // [planes, taps, positions]
  Address axes;
  uint count;
  uint rank;
  uint taps;
  uint positions;
  Bits padding;
};

void main() {
  uint index = invocation_index();
  if (index >= count) return;
  uint plane = index;
  uint position = take_digit(plane, positions);
  uint tap = take_digit(plane, taps);

  uint offset = offset_in(x, position_in(planes, plane));
  bool is_inside = true;
  for (uint row = 0; row < rank * kRowSize; row += kRowSize) {
    // A coordinate before the input wraps around to one far past it.
    uint coordinate =
        take_digit(position, load_uint(axes, row + kPositions)) * load_uint(axes, row + kStride) +
        take_digit(tap, load_uint(axes, row + kTaps)) * load_uint(axes, row + kDilation) -
        load_uint(axes, row + kPad);
    if (coordinate >= load_uint(axes, row + kInputSize)) is_inside = false;
    offset += coordinate * load_uint(axes, row + kInputStride);
  }
  Word value = word_of(padding);
  if (is_inside) value = load(x.base, offset);
  store(result, index, value);
}
