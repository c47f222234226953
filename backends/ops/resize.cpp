#include <algorithm>

#include "ops/interpolation.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// Runtimes work in the float32 that scales and regions come in, where 1 / 0.2 is 5. In float64 it
// falls just short, which is another pixel.
double rounded_if(bool is_float32, double x) { return is_float32 ? saturate<float>(x) : x; }

// A scale stays a fraction, so that a coordinate which lies exactly between two pixels still does.
struct Scale {
  double numerator = 1;
  double denominator = 1;
  bool rounds = false;
  Division division = Division::Exact;

  double times(double x) const { return x * numerator / denominator; }

  double undo(double x) const {
    const auto held = [](double value) { return rounded_if(true, value); };
    switch (division) {
      case Division::ByRoundedRatio:
        return held(x / held(numerator / denominator));
      case Division::TimesRoundedInverse:
        return held(x * held(denominator / numerator));
      case Division::TimesInverseOfRounded:
        return held(x * held(1 / held(numerator / denominator)));
      case Division::Exact:
        break;
    }
    return rounded_if(rounds, x * denominator / numerator);
  }
};

struct AxisResize {
  int64_t axis = 0;
  int64_t from = 0;
  int64_t to = 0;
  Scale scale;
  double crop_start = 0;
  double crop_end = 1;
  bool crop_rounds = false;
};

// From a position in the result to a coordinate in the input.
using Transform = double (*)(double x, const AxisResize&);

double asymmetric(double x, const AxisResize& r) { return r.scale.undo(x); }
double tf_half_pixel(double x, const AxisResize& r) { return r.scale.undo(x + 0.5); }
double half_pixel(double x, const AxisResize& r) { return tf_half_pixel(x, r) - 0.5; }
double pytorch_half_pixel(double x, const AxisResize& r) { return r.to > 1 ? half_pixel(x, r) : 0; }

double half_pixel_symmetric(double x, const AxisResize& r) {
  return (r.from - r.scale.undo(r.to)) / 2 + half_pixel(x, r);
}

double align_corners(double x, const AxisResize& r) {
  return r.to > 1 && r.from > 1 ? Scale{r.to - 1.0, r.from - 1.0, false, r.scale.division}.undo(x)
                                : 0;
}

double crop_and_resize(double x, const AxisResize& r) {
  const auto held = [&](double value) { return rounded_if(r.crop_rounds, value); };
  if (r.to == 1) return held(0.5 * held(r.crop_start + r.crop_end) * (r.from - 1));
  const double reach = held(held(x * held(r.crop_end - r.crop_start)) * (r.from - 1));
  return held(held(r.crop_start * (r.from - 1)) + held(reach / (r.to - 1)));
}

// From a coordinate to the pixel that counts as nearest.
using Nearest = double (*)(double x, const AxisResize&);

double round_down(double x, const AxisResize& /*resize*/) { return std::floor(x); }
double round_up(double x, const AxisResize& /*resize*/) { return std::ceil(x); }
double round_half_down(double x, const AxisResize& /*resize*/) { return std::ceil(x - 0.5); }
double round_half_up(double x, const AxisResize& /*resize*/) { return std::floor(x + 0.5); }
double legacy_nearest(double x, const AxisResize& r) {
  return r.scale.times(1) < 1 ? std::ceil(x) : std::floor(x);
}

// The defaults are those of Upsample, and of Resize before opset 11.
struct Method {
  Filter filter = Filter::Nearest;
  Transform transform = asymmetric;
  Nearest nearest = legacy_nearest;
  double cubic_a = 0;
  bool antialias = false;
  bool excludes_outside = false;
  double extrapolation = 0;
};

Method method_of(Call& call) {
  Method method;
  method.filter = call.choice<Filter>("mode", {{"nearest", Filter::Nearest},
                                               {"linear", Filter::Linear},
                                               {"bilinear", Filter::Linear},
                                               {"cubic", Filter::Cubic}});
  if (call.version() < 11) return method;
  method.transform = call.choice<Transform>("coordinate_transformation_mode",
                                            {{"half_pixel", half_pixel},
                                             {"half_pixel_symmetric", half_pixel_symmetric},
                                             {"pytorch_half_pixel", pytorch_half_pixel},
                                             {"tf_half_pixel_for_nn", tf_half_pixel},
                                             {"align_corners", align_corners},
                                             {"asymmetric", asymmetric},
                                             {"tf_crop_and_resize", crop_and_resize}});
  method.nearest = call.choice<Nearest>("nearest_mode", {{"round_prefer_floor", round_half_down},
                                                         {"round_prefer_ceil", round_half_up},
                                                         {"floor", round_down},
                                                         {"ceil", round_up}});
  method.cubic_a = call.get<double>("cubic_coeff_a");
  method.antialias = call.flag("antialias");
  method.excludes_outside = call.flag("exclude_outside");
  method.extrapolation = call.get<double>("extrapolation_value");
  return method;
}

double filter_weight(const Method& method, double distance) {
  if (method.filter == Filter::Linear) return std::max(1 - distance, 0.0);
  if (distance <= 1) return near_cubic_weight(distance, method.cubic_a);
  return distance < 2 ? far_cubic_weight(distance, method.cubic_a) : 0;
}

int64_t clamped_pixel(double pixel, const AxisResize& resize) {
  return std::clamp<int64_t>(saturate<int64_t>(pixel), 0, resize.from - 1);
}

Tensor nearest_along(const Tensor& x, const std::vector<double>& sources, const AxisResize& resize,
                     const Method& method) {
  Ints pixels;
  for (const double source : sources)
    pixels.push_back(clamped_pixel(method.nearest(source, resize), resize));
  return take(x, int_table(x.workspace(), {resize.to}, pixels), resize.axis);
}

Tensor filtered_along(const Tensor& x, const std::vector<double>& sources, const AxisResize& resize,
                      const Method& method) {
  const double stretch = method.antialias ? std::max(resize.scale.undo(1), 1.0) : 1;
  const auto reach =
      static_cast<int64_t>(std::ceil(stretch * (method.filter == Filter::Cubic ? 2 : 1)));
  const Shape table{2 * reach, resize.to};
  Ints pixels(element_count(table));
  std::vector<double> weights(pixels.size());
  for (int64_t position = 0; position < resize.to; ++position) {
    double total = 0;
    for (int64_t tap = 0; tap < 2 * reach; ++tap) {
      const double pixel = std::floor(sources[position]) + 1 - reach + tap;
      const int64_t entry = tap * resize.to + position;
      pixels[entry] = clamped_pixel(pixel, resize);
      if (method.excludes_outside && pixels[entry] != pixel) continue;
      weights[entry] = filter_weight(method, std::abs(pixel - sources[position]) / stretch);
      total += weights[entry];
    }
    for (int64_t tap = 0; total != 0 && tap < 2 * reach; ++tap)
      weights[tap * resize.to + position] /= total;
  }
  const Tensor taps = take(x, int_table(x.workspace(), table, pixels), resize.axis);
  const Tensor factors =
      align_at(float_table(x.workspace(), table, x.type(), weights), resize.axis, taps.rank());
  return squeeze(sum(taps * factors, {resize.axis}), {resize.axis});
}

std::vector<double> source_coordinates(const AxisResize& resize, const Method& method) {
  std::vector<double> sources(resize.to);
  for (int64_t position = 0; position < resize.to; ++position)
    sources[position] = method.transform(position, resize);
  return sources;
}

Tensor resize_axis(const Tensor& x, AxisResize resize, const Method& method) {
  resize.scale.division = x.workspace().division;
  const std::vector<double> sources = source_coordinates(resize, method);
  if (std::ranges::equal(sources, axis_range(0, resize.from))) return x;
  return (method.filter == Filter::Nearest ? nearest_along : filtered_along)(x, sources, resize,
                                                                             method);
}

Tensor extrapolated(const Tensor& y, const AxisResize& resize, const Method& method) {
  std::vector<uint8_t> is_inside;
  for (const double source : source_coordinates(resize, method))
    is_inside.push_back(source >= 0 && source <= resize.from - 1);
  const Tensor mask(y.workspace(), HostTensor::of(DType::Bool, {resize.to}, is_inside));
  return where(align_at(mask, resize.axis, y.rank()), y,
               is_float(y.type()) ? method.extrapolation : std::trunc(method.extrapolation));
}

Tensor resized(const Tensor& x, std::vector<AxisResize> plan, const Method& method) {
  Shape shape = x.shape();
  for (const AxisResize& resize : plan) shape[resize.axis] = resize.to;
  if (element_count(shape) == 0) return zeros(x.workspace(), shape, x.type());
  require(x.size() > 0, "cannot resize empty shape ", x.shape(), " to ", shape);

  const bool needs_floats = method.filter != Filter::Nearest && !is_float(x.type());
  Tensor y = needs_floats ? cast(x, DType::Float64) : x;
  // Shrinking first leaves less to compute.
  std::ranges::stable_sort(plan, {},
                           [](const AxisResize& resize) { return resize.to > resize.from; });
  for (const AxisResize& resize : plan) y = resize_axis(y, resize, method);
  if (needs_floats) y = cast(clamp(round(y), lowest(x.type()), highest(x.type())), x.type());
  if (method.transform != crop_and_resize) return y;
  for (const AxisResize& resize : plan) y = extrapolated(y, resize, method);
  return y;
}

std::vector<AxisResize> plan_from_scales(const Tensor& x, const Axes& axes,
                                         const std::vector<double>& scales, Filter filter) {
  require(scales.size() == axes.size(), scales.size(), " scales do not fit axes ", axes);
  std::vector<AxisResize> plan;
  for (size_t i = 0; i < axes.size(); ++i) {
    require(scales[i] > 0 && std::isfinite(scales[i]), "scale ", scales[i],
            " must be positive and finite");
    const int64_t from = x.dim(axes[i]);
    // Scales are float32, and so is this product: 0.7 of 10 is 7.
    const int64_t to = scales[i] == 1 ? from : saturate<int64_t>(saturate<float>(from * scales[i]));
    plan.push_back({axes[i], from, to, {scales[i], 1, filter == Filter::Nearest}});
  }
  return plan;
}

enum class AspectPolicy : uint8_t { Stretch, NotLarger, NotSmaller };

std::vector<AxisResize> plan_from_sizes(const Tensor& x, const Axes& axes, const Ints& sizes,
                                        AspectPolicy policy) {
  require(sizes.size() == axes.size(), "sizes ", sizes, " do not fit axes ", axes);
  std::vector<AxisResize> plan;
  for (size_t i = 0; i < axes.size(); ++i) {
    require(sizes[i] >= 0, "sizes ", sizes, " hold a negative one");
    const int64_t from = x.dim(axes[i]);
    plan.push_back(
        {axes[i], from, sizes[i], {static_cast<double>(sizes[i]), static_cast<double>(from)}});
  }
  if (policy == AspectPolicy::Stretch) return plan;
  const auto [least, most] =
      std::ranges::minmax(plan, {}, [](const AxisResize& resize) { return resize.scale.times(1); });
  for (AxisResize& resize : plan) {
    resize.scale = policy == AspectPolicy::NotLarger ? least.scale : most.scale;
    resize.to = saturate<int64_t>(resize.scale.times(resize.from) + 0.5);
  }
  return plan;
}

Tensor upsample_op(Call& call) {
  const Tensor& x = call.input(0);
  std::vector<double> scales;
  if (call.version() == 1) {
    scales = {1, 1, call.get<double>("height_scale"), call.get<double>("width_scale")};
  } else {
    scales =
        call.has("scales") ? call.get<std::vector<double>>("scales") : read_floats(call.input(1));
  }
  const Method method = method_of(call);
  return resized(x, plan_from_scales(x, all_axes(x), scales, method.filter), method);
}

Tensor resize_op(Call& call) {
  if (call.version() == 10) return upsample_op(call);
  const Tensor& x = call.input(0);
  const Method method = method_of(call);
  const Axes axes = normalize_axes(call.get("axes", all_axes(x)), x.rank());
  auto policy = AspectPolicy::Stretch;
  if (call.has("keep_aspect_ratio_policy")) {
    policy = call.choice<AspectPolicy>("keep_aspect_ratio_policy",
                                       {{"stretch", AspectPolicy::Stretch},
                                        {"not_larger", AspectPolicy::NotLarger},
                                        {"not_smaller", AspectPolicy::NotSmaller}});
  }
  if (axes.empty()) return x;

  // Opset 11 cannot omit an input, so an empty one counts as omitted.
  const auto is_given = [&](int64_t index) {
    return call.has_input(index) && call.input(index).size() > 0;
  };
  require(is_given(2) != is_given(3), "exactly one of scales and sizes must be given");
  std::vector<AxisResize> plan =
      is_given(2) ? plan_from_scales(x, axes, read_floats(call.input(2)), method.filter)
                  : plan_from_sizes(x, axes, read_ints(call.input(3)), policy);
  if (method.transform == crop_and_resize && is_given(1)) {
    const std::vector<double> crop = read_floats(input_of_shape(call, 1, {2 * std::ssize(axes)}));
    for (size_t i = 0; i < plan.size(); ++i) {
      plan[i].crop_rounds = call.input(1).type() != DType::Float64 &&
                            (method.filter == Filter::Nearest || x.type() != DType::Float64);
      plan[i].crop_start = crop[i];
      plan[i].crop_end = crop[i + plan.size()];
    }
  }
  return resized(x, std::move(plan), method);
}

const OpFamily kResize{
    {"Resize", resize_op, {.shaping_inputs = {2, 3}, .error_scale = ErrorScale::Position}},
    {"Upsample", upsample_op, {.shaping_inputs = {1}, .error_scale = ErrorScale::Position}},
};

}  // namespace
}  // namespace parity
