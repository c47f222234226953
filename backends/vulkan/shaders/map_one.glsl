// The parameters and main() of an elementwise shader with one operand. The shader defines
// apply(), and may name parameters of its own in SETTINGS.

layout(push_constant) uniform Parameters {
#ifdef SETTINGS
  SETTINGS
#endif
  Grid grid;
  Operand operand;
  Address result;
};

Word apply(Word x);

void main() {
  uint index = invocation_index();
  if (index < grid.count) store(result, index, apply(load(operand, position_in(grid, index))));
}
