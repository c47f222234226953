#version 450
#include "common.glsl"

layout(push_constant) uniform Parameters {
  Grid grid;
  Operand x;
  Operand indices;
  Address result;
  int length;
  uint stride;
};

void main() {
  uint index = invocation_index();
  if (index >= grid.count) return;
  uvec4 position = position_in(grid, index);
  // Nothing else checks the bounds of a buffer address.
  uint chosen = uint(clamp(int(load(indices, position)), 0, length - 1));
  store(result, index, load(x.base, offset_in(x, position) + chosen * stride));
}
