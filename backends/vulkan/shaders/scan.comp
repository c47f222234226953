#version 450
// Each invocation scans one run of one line, on top of the total of the runs before it.
// Elements: 2 4 8 double
#include "common.glsl"
#include "arithmetic.glsl"

layout(push_constant) uniform Parameters {
  Grid lines;
  Operand x;
  Operand result;
  uint length;
  uint x_stride;
  uint result_stride;
  uint count;
  Address totals;  // [runs, lines]: each line's total up to the end of each run.
};

void main() {
  uint index = invocation_index();
  if (index >= count) return;
  uint run = index;
  uvec4 line = position_in(lines, take_digit(run, lines.count));
  uint from = offset_in(x, line);
  uint to = offset_in(result, line);

  Word total = identity(kOp);
  if (run > 0) total = load(totals, index - lines.count);
  for (uint i = run * kRun; i < min((run + 1) * kRun, length); ++i) {
    total = combine(kOp, total, load(x.base, from + i * x_stride));
    store(result.base, to + i * result_stride, total);
  }
}
