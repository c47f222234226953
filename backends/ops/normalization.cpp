#include "ops/normalization.h"

#include <algorithm>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {

// Two passes, since E[x^2] - E[x]^2 cancels when the mean is large.
Moments moments(const Tensor& x, const Axes& axes) {
  const Tensor average = mean(x, axes);
  const Tensor centered = x - average;
  return {average, centered, mean(square(centered), axes)};
}

namespace {

Tensor deviation(Call& call, const Tensor& variance) {
  return sqrt(variance + call.get<double>("epsilon"));
}

Tensor standardized(Call& call, const Tensor& x, const Axes& axes) {
  const Moments stats = moments(x, axes);
  return stats.centered / deviation(call, stats.variance);
}

// Scales by input 1 and shifts by input 2, which hold one value per position on axis 1.
Tensor channel_affine(const Call& call, const Tensor& x) {
  const auto parameter = [&](int64_t index) {
    return align_at(convert(input_of_shape(call, index, {x.dim(1)}), x.type()), 1, x.rank());
  };
  return x * parameter(1) + parameter(2);
}

// Input 0 with the precision that stash_type asks for, and never with less than it has.
Tensor stashed_input(Call& call) {
  const Tensor& x = call.input(0);
  return convert(x, working_type({x.type(), type_attribute(call, "stash_type", DType::Float32)}));
}

bool stash_narrows_float64(Call& call) {
  return takes_float64(call) &&
         type_attribute(call, "stash_type", DType::Float32) != DType::Float64;
}

bool batch_norm_is_training(Call& call) {
  if (call.has("is_test")) return !call.flag("is_test");
  if (call.has("training_mode")) return call.flag("training_mode");
  return std::ranges::any_of(axis_range(1, call.output_count()),
                             [&](int64_t index) { return call.wants_output(index); });
}

Values batch_normalization_op(Call& call) {
  const Tensor& input = input_of_min_rank(call, 0, 1);
  const DType type = working_type({input.type(), call.input(1).type(), call.input(3).type()});
  const Tensor x = convert(input.rank() == 1 ? unsqueeze(input, {1}) : input, type);
  const bool is_spatial = call.get<int64_t>("spatial", 1) != 0;
  const auto momentum = call.get<double>("momentum");

  const Shape per_statistic = sub_shape(x.shape(), 1, is_spatial ? 2 : x.rank());
  const auto parameter = [&](int64_t index) {
    const Tensor& given = call.input(index);
    require(given.shape() == per_statistic || given.shape() == Shape{x.dim(1)}, "input ", index,
            " must have shape ", per_statistic, ", not ", given.shape());
    return align_at(convert(given, type), 1, x.rank());
  };
  const auto normalized = [&](const Tensor& centered, const Tensor& variance) {
    const Tensor y = centered * (parameter(1) / deviation(call, variance)) + parameter(2);
    return convert(reshape(y, input.shape()), input.type());
  };
  if (!batch_norm_is_training(call)) return {normalized(x - parameter(3), parameter(4))};

  const Moments batch = moments(x, join({{0}, is_spatial ? axis_range(2, x.rank()) : Axes{}}));
  const auto statistic = [&](const Tensor& value) {
    return convert(reshape(value, per_statistic), call.input(3).type());
  };
  return {normalized(batch.centered, batch.variance),
          statistic(parameter(3) * momentum + batch.mean * (1 - momentum)),
          statistic(parameter(4) * momentum + batch.variance * (1 - momentum)),
          statistic(batch.mean), statistic(batch.variance)};
}

Tensor instance_normalization_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 2);
  return channel_affine(call, standardized(call, x, axis_range(2, x.rank())));
}

Tensor group_normalization_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 2);
  const int64_t groups = positive_attribute(call, "num_groups");
  const Tensor grouped =
      split_axis(stashed_input(call), 1, {groups, exact_share(x.dim(1), groups, "channels")});
  const Tensor y = standardized(call, grouped, axis_range(2, grouped.rank()));
  // Opset 18 has one scale and bias per group, and later ones have them per channel.
  const Tensor scaled = channel_affine(call, call.version() < 21 ? y : reshape(y, x.shape()));
  return convert(reshape(scaled, x.shape()), x.type());
}

Axes trailing_axes(Call& call) {
  const int64_t rank = call.input(0).rank();
  return axis_range(normalize_axis(call.get<int64_t>("axis"), rank), rank);
}

Tensor broadcast_parameter(const Call& call, int64_t index, const Tensor& x) {
  return broadcast_to(convert(call.input(index), x.type()), x.shape());
}

Values layer_normalization_op(Call& call) {
  const Tensor x = stashed_input(call);
  const Moments stats = moments(x, trailing_axes(call));
  const Tensor inverse = 1 / deviation(call, stats.variance);
  Tensor y = stats.centered * inverse * broadcast_parameter(call, 1, x);
  if (call.has_input(2)) y = y + broadcast_parameter(call, 2, x);
  const DType stash = type_attribute(call, "stash_type", DType::Float32);
  return {convert(y, call.input(0).type()), convert(stats.mean, stash), convert(inverse, stash)};
}

Tensor rms_normalization_op(Call& call) {
  const Tensor x = stashed_input(call);
  const Tensor y = x / deviation(call, mean(square(x), trailing_axes(call)));
  return convert(y * broadcast_parameter(call, 1, x), call.input(1).type());
}

Tensor mean_variance_normalization_op(Call& call) {
  constexpr double kEpsilon = 1e-9;  // From the op's function body, before opset 29.
  const Tensor& x = call.input(0);
  const auto& axes = call.get<Ints>("axes");
  const Moments stats = moments(x, axes.empty() ? all_axes(x) : axes);
  return stats.centered / (sqrt(stats.variance) + call.get("epsilon", kEpsilon));
}

Tensor lp_normalization_op(Call& call) {
  const Tensor& x = call.input(0);
  return x / one_if_zero(lp_norm(x, call.get<int64_t>("p"), {call.get<int64_t>("axis")}));
}

// The neighbouring channels are a sliding window down a [channels, rest] image.
Tensor lrn_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 2);
  const int64_t size = positive_attribute(call, "size");
  const Tensor image = unsqueeze(merge_axes(square(x), 2, x.rank()), {1});
  const Shape plane = sub_shape(image.shape(), 2);
  const int64_t before = std::min((size - 1) / 2, x.dim(1));
  const int64_t after = std::min(size / 2, x.dim(1));
  const Window window{.input = plane,
                      .kernel = {before + 1 + after, 1},
                      .output = plane,
                      .strides = {1, 1},
                      .dilations = {1, 1},
                      .pads = {before, 0}};
  const Tensor energy = reshape(sum(unfold(image, window), {2}), x.shape());
  return x / pow(call.get<double>("bias") + call.get<double>("alpha") / size * energy,
                 call.get<double>("beta"));
}

const OpFamily kNormalization{
    {"BatchNormalization",
     batch_normalization_op,
     {.error_scale = ErrorScale::Folded, .may_keep_running_mean = true}},
    {"InstanceNormalization", instance_normalization_op, {.may_keep_running_mean = true}},
    {"GroupNormalization",
     group_normalization_op,
     {.has_float32_step = stash_narrows_float64,
      .stashes_in_float32 = true,
      .may_keep_running_mean = true}},
    {"LayerNormalization",
     layer_normalization_op,
     {.has_float32_step = stash_narrows_float64,
      .precedes_its_opset = true,
      .stashes_in_float32 = true,
      .may_keep_running_mean = true}},
    {"RMSNormalization",
     rms_normalization_op,
     {.has_float32_step = stash_narrows_float64, .stashes_in_float32 = true}},
    {"MeanVarianceNormalization", mean_variance_normalization_op, {.may_keep_running_mean = true}},
    {"LpNormalization", lp_normalization_op},
    {"LRN", lrn_op},
};

}  // namespace
}  // namespace parity
