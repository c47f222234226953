#version 450
// A 2-D convolution as a tiled product of the filters and the unfolded input, which is never stored.
// Elements: 2 4 double
#define GROUP_SIZE kTileGroup
#include "common.glsl"
#include "arithmetic.glsl"
#include "task.glsl"

struct WindowAxis {
  uint size;
  uint pad;
  uint taps;
  uint dilation;
  uint stride;
};

layout(push_constant) uniform Parameters {
  Address x;        // [images, channels, down.size, across.size]
  Address filters;  // [groups, m, k]
  Address result;   // [chunks, images, m, n]
  uint x_offset;
  uint filters_offset;
  uint m;
  uint n;
  uint k;
  uint chunks;
  uint images;  // The batch times the groups.
  uint groups;
  uint image_size;
  uint output_width;
  WindowAxis down;
  WindowAxis across;
};

bool find_task(uint index, out Task task) {
  uint chunk = index;
  uint image = take_digit(chunk, images);
  task = Task(filters_offset + image % groups * m * k, x_offset + image * image_size, index * m * n,
              chunk * kMatmulChunk, min((chunk + 1) * kMatmulChunk, k));
  return chunk < chunks;
}

Word load_a(Task task, uint row, uint i) { return load(filters, task.a_start + row * k + i); }

// One window position, and its next tap.
struct Column {
  uint plane;
  uint top;
  uint left;
  uint tap_down;
  uint tap_across;
};

Column start_column(Task task, uint position) {
  uint left = take_digit(position, output_width) * across.stride - across.pad;
  uint channel = task.k_begin;
  uint tap_across = take_digit(channel, across.taps);
  uint tap_down = take_digit(channel, down.taps);
  return Column(task.b_start + channel * down.size * across.size, position * down.stride - down.pad,
                left, tap_down, tap_across);
}

Word next_in(inout Column column) {
  // A coordinate before the input wraps around to one far past it.
  uint row = column.top + column.tap_down * down.dilation;
  uint place = column.left + column.tap_across * across.dilation;
  bool is_inside = row < down.size && place < across.size;
  Word value = load(x, column.plane + (is_inside ? row * across.size + place : 0));
  bool ends_row = ++column.tap_across == across.taps;
  column.tap_across = ends_row ? 0 : column.tap_across;
  column.tap_down += uint(ends_row);
  bool ends_plane = column.tap_down == down.taps;
  column.tap_down = ends_plane ? 0 : column.tap_down;
  column.plane += ends_plane ? down.size * across.size : 0;
  return is_inside ? value : 0;
}

#include "tile.glsl"
