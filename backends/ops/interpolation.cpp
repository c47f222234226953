#include "ops/interpolation.h"

#include "ops/numeric.h"

namespace parity {
namespace {

constexpr double kCubicCoefficient = -0.75;

// One of the pixels that a point reads.
struct Neighbour {
  Tensor position;
  Tensor weight;
  Tensor exists;
};

Tensor mirrored(const Tensor& pixel, int64_t size, Border border) {
  if (border != Border::MirrorAtCenters && border != Border::MirrorAtEdges) return pixel;
  const double low = border == Border::MirrorAtCenters ? 0 : -0.5;
  const double span = size - 1 - 2 * low;
  if (span == 0) return full_like(pixel, 0);
  return low + span - abs(abs(pixel - low) % (2 * span) - span);
}

std::vector<Neighbour> neighbours_along(const Tensor& coordinate, int64_t size,
                                        const Sampler& sampler) {
  const auto neighbour = [&](const Tensor& pixel, const Tensor& weight) -> Neighbour {
    const Tensor wanted = cast(mirrored(pixel, size, sampler.border), DType::Int64);
    const Tensor position = clamp(wanted, 0, size - 1);
    return {position, weight, equal(position, wanted) | (sampler.border != Border::Zeros)};
  };
  if (sampler.filter == Filter::Nearest) {
    return {neighbour(round(coordinate), full_like(coordinate, 1))};
  }
  const Tensor left = floor(coordinate);
  const Tensor t = coordinate - left;
  if (sampler.filter == Filter::Linear) return {neighbour(left, 1 - t), neighbour(left + 1, t)};
  return {neighbour(left - 1, far_cubic_weight(1 + t, kCubicCoefficient)),
          neighbour(left, near_cubic_weight(t, kCubicCoefficient)),
          neighbour(left + 1, near_cubic_weight(1 - t, kCubicCoefficient)),
          neighbour(left + 2, far_cubic_weight(2 - t, kCubicCoefficient))};
}

// Every combination of one neighbour per axis, with its row-major position.
std::vector<Neighbour> all_neighbours(const Shape& sizes, const Tensors& coordinates,
                                      const Sampler& sampler) {
  std::vector<Neighbour> all = neighbours_along(coordinates[0], sizes[0], sampler);
  for (size_t axis = 1; axis < sizes.size(); ++axis) {
    std::vector<Neighbour> extended;
    for (const Neighbour& inner : neighbours_along(coordinates[axis], sizes[axis], sampler)) {
      for (const Neighbour& outer : all) {
        extended.push_back({outer.position * sizes[axis] + inner.position,
                            outer.weight * inner.weight, outer.exists & inner.exists});
      }
    }
    all = std::move(extended);
  }
  return all;
}

}  // namespace

Tensor interpolate(const Tensor& images, const Tensors& coordinates, const Sampler& sampler) {
  const Tensor pixels = merge_axes(images, 2, images.rank());
  std::optional<Tensor> result;
  for (const auto& [position, weight, exists] :
       all_neighbours(sub_shape(images.shape(), 2), coordinates, sampler)) {
    const Tensor line = unsqueeze(merge_axes(position, 1, position.rank()), {1});
    Tensor value = split_axis(gather(pixels, line, 2), 2, sub_shape(position.shape(), 1));
    if (sampler.border == Border::Zeros) value = where(unsqueeze(exists, {1}), value, 0);
    if (sampler.filter != Filter::Nearest) value = value * unsqueeze(weight, {1});
    result = result ? binary(sampler.combine, *result, value) : value;
  }
  return *result;
}

}  // namespace parity
