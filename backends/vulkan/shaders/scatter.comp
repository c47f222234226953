#version 450
// One pass over updates that are sorted by target. On entry, each value stands for up to `step`
// updates of its target from there on. A pass makes that kRun times as many, and in the last one
// the first update of each target combines them all into the result.
// Elements: 1 2 4 8 double
#include "common.glsl"
#include "arithmetic.glsl"

const uint kSet = 0;  // ScatterOp. The rest follow in the order of ReduceOp.

layout(push_constant) uniform Parameters {
  Address targets;  // [outer, length, inner]
  Address values;   // [outer, length, inner]
  Address result;   // Like `values`, or in the last pass [outer, result_length, inner].
  uint count;
  uint length;
  uint inner;
  uint result_length;
  uint step;
  bool is_last;
};

uint target_at(uint index) { return load_index(targets, index, result_length); }

void main() {
  uint index = invocation_index();
  if (index >= count) return;
  uint outer = index;
  uint column = take_digit(outer, inner);
  uint position = take_digit(outer, length);
  uint target = target_at(index);
  uint slot = is_last ? (outer * result_length + target) * inner + column : index;

  Word total = load(values, index);
  if (kOp == kSet) {
    if (position + 1 < length && target_at(index + inner) == target) return;
  } else {
    if (is_last) {
      if (position > 0 && target_at(index - inner) == target) return;
      total = combine(kOp - 1, load(result, slot), total);
    }
    for (uint i = 1; i < kRun && position + i * step < length; ++i) {
      uint next = index + i * step * inner;
      if (target_at(next) != target) break;
      total = combine(kOp - 1, total, load(values, next));
    }
  }
  store(result, slot, total);
}
