// One pass of a reduction: each line is cut into chunks, and each chunk gives one result.
// `lanes` neighbouring invocations share a chunk. The shader defines the type Partial, and the
// four functions declared below.

layout(push_constant) uniform Parameters {
  Grid lines;
  Operand x;
  Address values;  // [chunks, lines]
  uint length;
  uint stride;
  uint lanes;  // A power of two, up to kGroupSize.
  uint count;  // Of results.
  // For arg_reduce alone.
  Address positions;
  bool is_first_pass;
  Address earlier_positions;  // Laid out like x.
};

Partial nothing();
Partial element(uint offset, uint position);
Partial joined(Partial a, Partial b);
void finish(uint slot, Partial total);

shared Partial partials[kGroupSize];

void main() {
  uint local = gl_LocalInvocationID.x;
  uint lane = local & (lanes - 1);
  uint slot = invocation_index() >> findLSB(lanes);

  Partial total = nothing();
  if (slot < count) {
    uint chunk = slot;
    uint start = offset_in(x, position_in(lines, take_digit(chunk, lines.count)));
    uint end = min((chunk + 1) * lanes * kRun, length);
    for (uint i = chunk * lanes * kRun + lane; i < end; i += lanes) {
      total = joined(total, element(start + i * stride, i));
    }
  }

  // The upper half of the remaining lanes hands its totals to the lower half.
  for (uint span = lanes / 2; span > 0; span /= 2) {
    if (lane >= span && lane < 2 * span) partials[local] = total;
    barrier();
    if (lane < span) total = joined(total, partials[local + span]);
  }
  if (lane == 0 && slot < count) finish(slot, total);
}
