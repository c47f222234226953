// What the two matmul shaders share.

#include "task.glsl"

layout(push_constant) uniform Parameters {
  Grid batch;
  Operand a;
  Operand b;
  Address result;  // [chunks, batch, m, n]
  uint m;
  uint n;
  uint k;
  uint chunks;
  uint a_row_stride;
  uint a_k_stride;
  uint b_k_stride;
  uint b_column_stride;
};

// False for the surplus at the end of a dispatch.
bool find_task(uint index, out Task task) {
  uint chunk = index;
  uvec4 position = position_in(batch, take_digit(chunk, batch.count));
  task = Task(offset_in(a, position), offset_in(b, position), index * m * n, chunk * kMatmulChunk,
              min((chunk + 1) * kMatmulChunk, k));
  return chunk < chunks;
}

Word load_a(Task task, uint row, uint i) {
  return load(a.base, task.a_start + row * a_row_stride + i * a_k_stride);
}
