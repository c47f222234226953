#version 450
// Each invocation tries one chunk of the candidates for one input position. Along each axis, one
// of the tap and the window position is tried, and the other is solved for.
// Elements: 2 4 8 double
#include "common.glsl"
#include "arithmetic.glsl"

// One row of `axes` per spatial axis, from the last to the first.
const uint kInputSize = 0, kPad = 1, kTries = 2, kTried = 3, kSolved = 6, kRowSize = 9;

layout(push_constant) uniform Parameters {
  Grid planes;
  Operand columns;
  Address result;  // [chunks, planes, input positions]
  Address axes;
  uint count;  // Of results per chunk.
  uint chunks;
  uint rank;
  uint plane_size;
  uint tries;
};

// The taps or the window positions along one axis.
struct Steps {
  uint count;
  uint step;    // In the input.
  uint stride;  // In `columns`.
};

Steps steps_at(uint entry) {
  return Steps(load_uint(axes, entry), load_uint(axes, entry + 1), load_uint(axes, entry + 2));
}

// Whether the candidate reaches the position. If so, `offset` moves to its element.
bool reaches(uint candidate, uint position, inout uint offset) {
  for (uint row = 0; row < rank * kRowSize; row += kRowSize) {
    Steps tried = steps_at(row + kTried);
    Steps solved = steps_at(row + kSolved);
    uint padded =
        take_digit(position, load_uint(axes, row + kInputSize)) + load_uint(axes, row + kPad);
    uint highest = min(padded / tried.step, tried.count - 1);
    uint back = take_digit(candidate, load_uint(axes, row + kTries));
    if (int(padded) < 0 || back > highest) return false;

    uint solution = padded - (highest - back) * tried.step;
    uint miss = take_digit(solution, solved.step);
    if (miss != 0 || solution >= solved.count) return false;
    offset += (highest - back) * tried.stride + solution * solved.stride;
  }
  return true;
}

void main() {
  uint chunk = invocation_index();
  uint plane = take_digit(chunk, count);
  if (chunk >= chunks) return;
  uint position = take_digit(plane, plane_size);
  uint start = offset_in(columns, position_in(planes, plane));

  Word sum = 0;
  for (uint i = chunk * kFoldChunk; i < min((chunk + 1) * kFoldChunk, tries); ++i) {
    uint offset = start;
    if (reaches(i, position, offset)) sum = add(sum, load(columns.base, offset));
  }
  store(result, invocation_index(), sum);
}
