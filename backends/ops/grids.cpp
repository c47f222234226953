#include "ops/interpolation.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

// A grid's coordinates run from -1 to 1, and are listed from the innermost axis outward.
namespace parity {
namespace {

Tensor grid_sample_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 3);
  const Tensor& grid = input_of_rank(call, 1, x.rank());
  const int64_t rank = x.rank() - 2;
  require(grid.dim(0) == x.dim(0) && grid.dim(-1) == rank, "grid ", grid.shape(), " does not fit ",
          x.shape());
  const bool aligns_corners = call.flag("align_corners");
  const Sampler sampler{
      call.choice<Filter>("mode", {{"nearest", Filter::Nearest},
                                   {"linear", Filter::Linear},
                                   {"bilinear", Filter::Linear},
                                   {"cubic", Filter::Cubic},
                                   {"bicubic", Filter::Cubic}}),
      call.choice<Border>(
          "padding_mode",
          {{"zeros", Border::Zeros},
           {"border", Border::Repeat},
           {"reflection", aligns_corners ? Border::MirrorAtCenters : Border::MirrorAtEdges}})};

  const DType type = working_type({is_float(x.type()) ? x.type() : DType::Float64, grid.type()});
  const bool only_moves = sampler.filter == Filter::Nearest;
  const Tensor shifted = convert(grid, only_moves ? working_type({grid.type()}) : type) + 1;
  Tensors coordinates;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Tensor along = pick(shifted, -1, rank - 1 - axis);
    const int64_t size = x.dim(axis + 2);
    coordinates.push_back(aligns_corners ? along / 2 * (size - 1) : (along * size - 1) / 2);
  }
  return convert(interpolate(only_moves ? x : convert(x, type), coordinates, sampler), x.type());
}

Tensor affine_grid_op(Call& call) {
  const Shape size = read_ints(call.input(1));
  const Shape spatial = sub_shape(size, 2);
  const int64_t rank = std::ssize(spatial);
  const Tensor theta = input_of_shape(call, 0, {size[0], rank, rank + 1});
  const bool aligns_corners = call.flag("align_corners");

  Tensors components;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    const int64_t count = spatial[axis];
    const Tensor steps = 2 * ramp(call.workspace(), count, working_type({theta.type()}));
    const Tensor line =
        aligns_corners ? steps / std::max<int64_t>(count - 1, 1) : (steps + 1) / count;
    components.push_back(broadcast_to(align_at(line - 1, axis, rank), spatial));
  }
  components.push_back(full(call.workspace(), spatial, working_type({theta.type()}), 1));
  const Tensor points = merge_axes(stack(components, -1), 0, rank);
  const Tensor grid = matmul(points, swap_axes(convert(theta, points.type()), 1, 2));
  return convert(split_axis(grid, 1, spatial), theta.type());
}

const OpFamily kGrids{
    {"GridSample", grid_sample_op, {.error_scale = ErrorScale::Channel}},
    {"AffineGrid", affine_grid_op, {.shaping_inputs = {1}}},
};

}  // namespace
}  // namespace parity
