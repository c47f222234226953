#include <algorithm>

#include "ops/interpolation.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// Where a region is sampled along one axis: `samples` evenly spaced points in each of its bins.
struct SampleLine {
  Tensor coordinates;
  Tensor is_inside;
};

SampleLine sample_line(const Tensor& start, const Tensor& bin_size, int64_t bins, int64_t samples,
                       int64_t size) {
  const Tensor steps = ramp(start.workspace(), element_count({bins, samples}), start.type());
  const Tensor coordinates = start + (steps + 0.5) * bin_size / samples;
  // A point within a pixel of the image reads its border.
  return {clamp(coordinates, 0, size - 1), (coordinates >= -1) & (coordinates <= size)};
}

// Regions differ in their number of samples, so each is pooled by itself.
Tensor roi_align_op(Call& call) {
  const DType type = working_type({call.input(0).type()});
  const Tensor x = convert(input_of_rank(call, 0, 4), type);
  const int64_t count = input_of_rank(call, 2, 1).size();
  check_range(call.input(2), 0, x.dim(0) - 1, "batch index");
  const Ints images = read_ints(call.input(2));
  const bool averages = call.choice<bool>("mode", {{"avg", true}, {"max", false}});
  const bool is_shifted = call.version() >= 16 &&
                          call.choice<bool>("coordinate_transformation_mode",
                                            {{"half_pixel", true}, {"output_half_pixel", false}});
  const int64_t height = positive_attribute(call, "output_height");
  const int64_t width = positive_attribute(call, "output_width");
  const auto ratio = call.get<int64_t>("sampling_ratio");

  // Each of these is [regions, 2], with x before y.
  const Tensor rois = convert(input_of_shape(call, 1, {count, 4}), type);
  const Tensors corners =
      split(rois * call.get<double>("spatial_scale") - (is_shifted ? 0.5 : 0), 1, {2, 2});
  const Tensor extents = is_shifted ? corners[1] - corners[0] : maximum(corners[1] - corners[0], 1);
  const Tensor bin_sizes = extents / cast(int_table(call.workspace(), {2}, {width, height}), type);
  const Ints samples =
      ratio > 0 ? Ints(2 * count, ratio) : read_ints(cast(ceil(bin_sizes), DType::Int64));

  const Shape region_shape{1, x.dim(1), height, width};
  Tensors pooled{zeros(call.workspace(), with_dim(region_shape, 0, 0), type)};
  for (int64_t region = 0; region < count; ++region) {
    const int64_t across = samples[2 * region];
    const int64_t down = samples[2 * region + 1];
    if (across <= 0 || down <= 0) {
      pooled.push_back(zeros(call.workspace(), region_shape, type));
      continue;
    }
    const Tensor start = pick(corners[0], 0, region);
    const Tensor bin_size = pick(bin_sizes, 0, region);
    const SampleLine columns =
        sample_line(pick(start, 0, 0), pick(bin_size, 0, 0), width, across, x.dim(3));
    const SampleLine rows =
        sample_line(pick(start, 0, 1), pick(bin_size, 0, 1), height, down, x.dim(2));
    // ONNX's own case for "max" takes the largest weighted neighbour, not the largest sample.
    const Tensor values =
        interpolate(slice(x, 0, {images[region], 1}),
                    {unsqueeze(rows.coordinates, {0, 2}), unsqueeze(columns.coordinates, {0, 1})},
                    {Filter::Linear, Border::Repeat, averages ? BinaryOp::Add : BinaryOp::Max});
    const Tensor inside = where(unsqueeze(rows.is_inside, {1}) & columns.is_inside, values, 0);
    const Tensor bins = reshape(inside, {1, x.dim(1), height, down, width, across});
    pooled.push_back(reshape(averages ? mean(bins, {3, 5}) : max(bins, {3, 5}), region_shape));
  }
  return convert(concat(pooled, 0), call.input(0).type());
}

// Splits the pixels from `first` to `last` into `bins`, which may overlap, and takes each maximum.
// A bin that lies outside the image gives 0.
Tensor max_of_bins(const Tensor& x, int64_t axis, int64_t first, int64_t last, int64_t bins) {
  const int64_t length = std::max<int64_t>(last - first + 1, 1);
  Tensors peaks;
  for (int64_t bin = 0; bin < bins; ++bin) {
    const int64_t begin = std::clamp<int64_t>(first + bin * length / bins, 0, x.dim(axis));
    const int64_t end =
        std::clamp<int64_t>(first + ceil_div((bin + 1) * length, bins), 0, x.dim(axis));
    peaks.push_back(begin < end ? max(slice(x, axis, {begin, end - begin}), {axis})
                                : zeros(x.workspace(), with_dim(x.shape(), axis, 1), x.type()));
  }
  return concat(peaks, axis);
}

Tensor max_roi_pool_op(Call& call) {
  const Tensor& x = input_of_rank(call, 0, 4);
  const int64_t count = input_of_rank(call, 1, 2).dim(0);
  const std::vector<double> rois = read_floats(input_of_shape(call, 1, {count, 5}));
  const auto scale = call.get<double>("spatial_scale");
  const auto& bins = call.get<Ints>("pooled_shape");
  require(bins.size() == 2 && element_count(bins) > 0 && element_count(bins) < INT32_MAX,
          "pooled_shape ", bins, " must be a height and a width");

  Tensors pooled{zeros(call.workspace(), {0, x.dim(1), bins[0], bins[1]}, x.type())};
  for (int64_t region = 0; region < count; ++region) {
    const double image = rois[5 * region];
    require(image >= 0 && image < x.dim(0), "batch index ", image, " is out of range for ",
            x.shape());
    const auto bound = [&](int64_t field) {
      return saturate<int32_t>(std::round(saturate<float>(rois[5 * region + field] * scale)));
    };
    const Tensor rows =
        max_of_bins(slice(x, 0, {static_cast<int64_t>(image), 1}), 2, bound(2), bound(4), bins[0]);
    pooled.push_back(max_of_bins(rows, 3, bound(1), bound(3), bins[1]));
  }
  return concat(pooled, 0);
}

// Boxes as their least and their greatest corner: [..., 4].
Tensor ordered_corners(const Tensor& boxes, bool has_centers) {
  const Tensors halves = split(boxes, -1, {2, 2});
  const Tensor& a = halves[0];
  const Tensor& b = halves[1];
  // A box with a negative size stays inside out, and so overlaps nothing.
  return has_centers ? concat({a - b / 2, a + b / 2}, -1)
                     : concat({minimum(a, b), maximum(a, b)}, -1);
}

using Box = std::span<const float, 4>;

float intersection_over_union(Box a, Box b) {
  const auto overlap = [&](int axis) {
    return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0F);
  };
  const auto area = [](Box box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const float shared = overlap(0) * overlap(1);
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

// Keeps each candidate that overlaps none kept before it. A negative candidate is skipped.
Ints select_boxes(std::span<const float> boxes, std::span<const int64_t> candidates, int64_t limit,
                  float threshold) {
  const auto box = [&](int64_t index) { return boxes.subspan(4 * index).first<4>(); };
  Ints kept;
  for (const int64_t candidate : candidates) {
    if (std::ssize(kept) >= limit) break;
    const auto suppresses = [&](int64_t other) {
      return intersection_over_union(box(candidate), box(other)) > threshold;
    };
    if (candidate >= 0 && std::ranges::none_of(kept, suppresses)) kept.push_back(candidate);
  }
  return kept;
}

Tensor non_max_suppression_op(Call& call) {
  const Tensor& scores = input_of_rank(call, 1, 3);
  const int64_t classes = scores.dim(1);
  const int64_t count = scores.dim(2);
  const Tensor corners = ordered_corners(input_of_shape(call, 0, {scores.dim(0), count, 4}),
                                         call.flag("center_point_box"));
  const int64_t limit = call.has_input(2) ? read_int(call.input(2)) : 0;
  const double threshold = call.has_input(3) ? read_float(call.input(3)) : 0;
  require(threshold >= 0 && threshold <= 1, "iou_threshold ", threshold, " is out of range [0, 1]");
  Tensor order = argsort(scores, 2, true);
  if (call.has_input(4)) order = where(gather(scores, order, 2) > scalar_input(call, 4), order, -1);

  const std::vector<float> boxes = to_host(corners).values<float>();
  const Ints candidates = to_host(order).values<int64_t>();
  Ints selected;
  for (int64_t line = 0; line * count < std::ssize(candidates); ++line) {
    const int64_t image = line / classes;
    for (const int64_t box : select_boxes(std::span(boxes).subspan(4 * image * count),
                                          std::span(candidates).subspan(line * count, count), limit,
                                          static_cast<float>(threshold))) {
      selected.insert(selected.end(), {image, line % classes, box});
    }
  }
  return from_host(call.workspace(),
                   HostTensor::of(DType::Int64, {std::ssize(selected) / 3, 3}, selected));
}

const OpFamily kDetection{
    {"RoiAlign", roi_align_op},
    {"MaxRoiPool", max_roi_pool_op},
    {"NonMaxSuppression", non_max_suppression_op, {.shaping_inputs = {0, 1, 2, 3, 4}}},
};

}  // namespace
}  // namespace parity
