#include "vulkan/primitives.h"

namespace parity::vulkan {
namespace {

// Past this many elements of partial products, matmul works on each half of k in turn.
constexpr int64_t kMaxPartialElements = 1 << 26;
constexpr int64_t kLeastTiledDepth = 16;

Array part_of(const Array& x, int64_t axis, const Span& span) {
  Region region = whole_region(x.shape());
  region[axis] = span;
  return viewed(x, SliceView{region});
}

// The taps or the window positions along one spatial axis.
struct Steps {
  int64_t count;
  int64_t step;  // In the input.

  // A step that is never taken may be of any size.
  Steps(int64_t count, int64_t step) : count(count), step(count > 1 ? checked_index(step) : 1) {}
  int64_t reach() const { return (count - 1) * step; }
};

struct WindowAxis {
  int64_t input;
  int64_t pad;
  Steps taps;
  Steps positions;

  WindowAxis(const Window& window, size_t axis)
      : input(window.input[axis]),
        pad(checked_index(window.pads[axis])),
        taps(window.kernel[axis], window.dilations[axis]),
        positions(window.output[axis], window.strides[axis]) {
    checked_index(taps.reach() + positions.reach() + input + std::abs(pad));
  }
};

// How many values of `tried` can pair with some value of `other` to reach one input position.
int64_t candidates(const Steps& tried, const Steps& other) {
  return std::min(tried.count, other.reach() / tried.step + 1);
}

int64_t tile_count(int64_t m, int64_t n) {
  return ceil_div(m, kTileRows) * ceil_div(n, kTileColumns);
}

int64_t steps_of_tile(int64_t k) {
  return std::min<int64_t>(k, kMatmulChunk) * kTileRows * kTileColumns;
}

// Tiles pay off unless most of each one is padding.
bool suits_tiles(int64_t m, int64_t n, int64_t k) {
  return k >= kLeastTiledDepth && 4 * m * n >= tile_count(m, n) * kTileRows * kTileColumns;
}

}  // namespace

Array VulkanPrimitives::sum_of_parts(const Array& parts, const Shape& shape) {
  Array sum = parts.shape()[0] == 1 ? parts : reduce(ReduceOp::Sum, parts, 0);
  sum.layout = Layout::dense(shape);
  return sum;
}

Array VulkanPrimitives::matmul(const Array& a, const Array& b) {
  const int64_t row_axis = std::ssize(a.shape()) - 2;
  const int64_t column_axis = row_axis + 1;
  const int64_t m = a.shape()[row_axis];
  const int64_t k = a.shape()[column_axis];
  const int64_t n = b.shape()[column_axis];
  const Shape shape = with_dim(a.shape(), column_axis, n);
  const int64_t count = element_count(shape);
  const int64_t chunks = ceil_div(checked_index(k), kMatmulChunk);

  if (is_half(a) && chunks > 1) return as_half(matmul(as_single(a), as_single(b)));
  if (chunks > 1 && chunks * count > kMaxPartialElements) {
    const auto product = [&](const Span& span) {
      return matmul(part_of(a, column_axis, span), part_of(b, row_axis, span));
    };
    const int64_t half = chunks / 2 * kMatmulChunk;
    return binary(BinaryOp::Add, product({0, half}), product({half, k - half}));
  }

  const Array parts = gpu_.allocate(a.storage, {chunks, count});
  const Walk batch(gpu_, join({sub_shape(shape, 0, row_axis), {1, 1}}), {a, b});
  const bool is_tiled = uses_tiles_ && suits_tiles(m, n, k);
  Launch launch(gpu_, is_tiled ? "matmul_tiled" : "matmul_direct");
  launch.type(a.storage).walk(batch).address(parts).ints({m, n, k, chunks});
  launch.ints({batch.stride(0, row_axis), batch.stride(0, column_axis), batch.stride(1, row_axis),
               batch.stride(1, column_axis)});
  if (is_tiled) {
    launch.run_groups(chunks * batch.count() * tile_count(m, n), steps_of_tile(k));
  } else {
    launch.run(chunks * count, std::min<int64_t>(k, kMatmulChunk));
  }
  return sum_of_parts(parts, shape);
}

std::optional<Array> VulkanPrimitives::convolve(const Array& x, const Array& filters,
                                                const Window& window) {
  const int64_t groups = x.shape()[1] / filters.shape()[1];
  const int64_t m = filters.shape()[0] / groups;
  const int64_t n = element_count(window.output);
  const int64_t k = filters.shape()[1] * element_count(window.kernel);
  const Shape shape = join({{x.shape()[0], filters.shape()[0]}, window.output});
  const int64_t count = element_count(shape);
  const int64_t chunks = ceil_div(k, kMatmulChunk);
  if (!uses_tiles_ || window.input.size() != 2 || !suits_tiles(m, n, k) ||
      (chunks > 1 && (is_half(x) || count > kMaxPartialElements / chunks)))
    return std::nullopt;

  const Array source = x.layout.is_dense() ? x : dense_copy(gpu_, x);
  const Array weights = filters.layout.is_dense() ? filters : dense_copy(gpu_, filters);
  const Array parts = gpu_.allocate(x.storage, {chunks, count});
  const int64_t images = x.shape()[0] * groups;
  Launch launch(gpu_, "convolve");
  launch.type(x.storage).address(source).address(weights).address(parts);
  launch.ints({source.layout.offset, weights.layout.offset, m, n, k, chunks, images, groups,
               element_count(x.shape()) / images, window.output[1]});
  for (const WindowAxis& axis : {WindowAxis(window, 0), WindowAxis(window, 1)}) {
    launch.ints({axis.input, axis.pad, axis.taps.count, axis.taps.step, axis.positions.step});
  }
  launch.run_groups(chunks * images * tile_count(m, n), steps_of_tile(k));
  return sum_of_parts(parts, shape);
}

Array VulkanPrimitives::unfold(const Array& x, const Window& window, Scalar padding) {
  const int64_t rank = std::ssize(window.input);
  const int64_t taps = element_count(window.kernel);
  const int64_t positions = element_count(window.output);
  Array result = gpu_.allocate(x.storage, {x.shape()[0], x.shape()[1], taps, positions});
  const Walk planes(gpu_, join({sub_shape(x.shape(), 0, 2), Shape(rank, 1)}), {x});

  Ints table;
  for (int64_t i = rank; i-- > 0;) {
    const WindowAxis axis(window, i);
    table.insert(table.end(), {axis.input, axis.pad, planes.stride(0, 2 + i), axis.taps.count,
                               axis.taps.step, axis.positions.count, axis.positions.step});
  }
  const int64_t count = element_count(result.shape());
  Launch(gpu_, "unfold")
      .size(x.storage)
      .walk(planes)
      .address(result)
      .address(gpu_.upload_table(table))
      .ints({count, rank, taps, positions})
      .element(padding, x.storage)
      .run(count);
  return result;
}

// Each input position looks for the pairs of tap and window position that reach it. Along each
// axis it tries whichever of the two has fewer candidates, and solves for the other.
Array VulkanPrimitives::fold(const Array& columns, const Window& window) {
  const int64_t rank = std::ssize(window.input);
  const Walk planes(gpu_, join({sub_shape(columns.shape(), 0, 2), {1, 1}}), {columns});

  Ints table;
  int64_t tries = 1;
  int64_t tap_stride = planes.stride(0, 2);
  int64_t position_stride = planes.stride(0, 3);
  for (int64_t i = rank; i-- > 0;) {
    const WindowAxis axis(window, i);
    std::pair tried{axis.taps, tap_stride};
    std::pair solved{axis.positions, position_stride};
    if (candidates(solved.first, tried.first) < candidates(tried.first, solved.first)) {
      std::swap(tried, solved);
    }
    const int64_t axis_tries = candidates(tried.first, solved.first);
    table.insert(table.end(), {axis.input, axis.pad, axis_tries});
    for (const auto& [steps, stride] : {tried, solved}) {
      table.insert(table.end(), {steps.count, steps.step, stride});
    }
    tries *= axis_tries;
    tap_stride *= axis.taps.count;
    position_stride *= axis.positions.count;
  }

  const Shape shape = join({sub_shape(columns.shape(), 0, 2), window.input});
  const int64_t count = element_count(shape);
  const int64_t chunks = ceil_div(checked_index(tries), kFoldChunk);
  if (is_half(columns) && chunks > 1) return as_half(fold(as_single(columns), window));
  const Array parts = gpu_.allocate(columns.storage, {chunks, count});
  Launch(gpu_, "fold")
      .type(columns.storage)
      .walk(planes)
      .address(parts)
      .address(gpu_.upload_table(table))
      .ints({count, chunks, rank, element_count(window.input), tries})
      .run(chunks * count, rank * std::min<int64_t>(tries, kFoldChunk));
  return sum_of_parts(parts, shape);
}

}  // namespace parity::vulkan
