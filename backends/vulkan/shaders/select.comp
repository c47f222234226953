#version 450
// Elements: 1 2 4 8
#define KEEPS_BITS
#include "common.glsl"

layout(push_constant) uniform Parameters {
  Grid grid;
  Operand condition;
  Operand if_true;
  Operand if_false;
  Address result;
};

void main() {
  uint index = invocation_index();
  if (index >= grid.count) return;
  uvec4 position = position_in(grid, index);
  bool holds = load_bool(condition.base, offset_in(condition, position));
  store(result, index, holds ? load(if_true, position) : load(if_false, position));
}
