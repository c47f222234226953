// The parameters and main() of an elementwise shader with two operands. It defines apply().

layout(push_constant) uniform Parameters {
  Grid grid;
  Operand left;
  Operand right;
  Address result;
};

Word apply(Word a, Word b);

void main() {
  uint index = invocation_index();
  if (index >= grid.count) return;
  uvec4 position = position_in(grid, index);
  store(result, index, apply(load(left, position), load(right, position)));
}
