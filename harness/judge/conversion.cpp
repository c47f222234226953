#include "judge/conversion.h"

#include <algorithm>
#include "core/float_format.h"
#include "judge/numbers.h"
#include "model/facts.h"

namespace parity {
namespace {

// The coarser of two floats, whose last place the comparison allows for, or the wider integer.
DType common_type(DType a, DType b) {
  if (!is_float(a)) return bit_width(a) >= bit_width(b) ? a : b;
  return float_format(a).mantissa_bits <= float_format(b).mantissa_bits ? a : b;
}

HostValue in_types_common_with(const HostValue& value, const HostValue& other) {
  std::vector<DType> types;
  other.for_each_tensor([&](const HostTensor& x) { types.push_back(x.type()); });
  size_t next = 0;
  return value.map([&](const HostTensor& x) {
    const DType theirs = next < types.size() ? types[next++] : x.type();
    const bool is_alike = is_float(x.type()) == is_float(theirs) && theirs != DType::String &&
                          x.type() != DType::String;
    return is_alike
               ? x.with_type(common_type(std::min(x.type(), theirs), std::max(x.type(), theirs)))
               : x;
  });
}

double median_reach(const TensorBounds& bounds) {
  std::vector<double> finite;
  std::ranges::copy_if(bounds.reach, std::back_inserter(finite),
                       [](double reach) { return std::isfinite(reach); });
  if (finite.empty()) return 0;
  const auto middle = finite.begin() + std::ssize(finite) / 2;
  std::ranges::nth_element(finite, middle);
  return *middle;
}

void widen(TensorBounds& bounds, const TensorBounds& other, const TensorBounds& limit,
           const HostTensor& want) {
  bounds.has_unstable_shape |= other.has_unstable_shape && limit.has_unstable_shape;
  for (const Shape& shape : {bounds.shape, other.shape, limit.shape}) {
    if (element_count(shape) != want.size()) return;
  }
  bounds.least_normal = std::max(bounds.least_normal, other.least_normal);
  for (const auto& [position, values] : other.choices) {
    if (!limit.choices.contains(position)) continue;
    std::vector<double>& own = bounds.choices[position];
    own.insert(own.end(), values.begin(), values.end());
  }
  if (bounds.drift && other.drift && limit.drift) {
    for (const auto field : {&DriftLimits::rms, &DriftLimits::mean, &DriftLimits::slope_down,
                             &DriftLimits::slope_up}) {
      const double most = kMostExtraRounding * (*limit.drift).*field;
      (*bounds.drift).*field =
          std::max((*bounds.drift).*field, std::min((*other.drift).*field, most));
    }
  }
  if (other.reach.empty() || want.type() == DType::String) return;
  bounds.reach.resize(other.reach.size());
  bounds.is_near_threshold.resize(other.reach.size());
  const std::vector<double> values = want.values<double>();
  // Converters raise tiny weights to the least number of their type, and lower masks to its
  // largest.
  const double usual = median_reach(limit);
  for (int64_t i = 0; i < want.size(); ++i) {
    const bool has_last_place = is_float(want.type()) && std::isfinite(values[i]);
    const double last_place = has_last_place ? unit_in_last_place(values[i], want.type()) : 0;
    const bool is_past_type = has_last_place && std::abs(values[i]) > float_format(want.type()).max;
    const double most = kMostExtraRounding * (std::max(limit.reach_at(i), usual) + last_place);
    const double reach = is_past_type ? other.reach[i] : std::min(other.reach[i], most);
    if (!(reach > bounds.reach[i])) continue;
    bounds.reach[i] = reach;
    bounds.is_near_threshold[i] = other.is_near_threshold[i];
  }
}

template <class T>
std::vector<const T*> tensors_of(const BasicValue<T>& value) {
  std::vector<const T*> tensors;
  value.for_each_tensor([&](const T& x) { tensors.push_back(&x); });
  return tensors;
}

}  // namespace

bool are_comparable(const HostValue& a, const HostValue& b) {
  return all_tensor_pairs(a, b, [](const HostTensor& x, const HostTensor& y) {
    return is_float(x.type()) == is_float(y.type()) &&
           (x.type() == DType::String) == (y.type() == DType::String);
  });
}

double two_last_places(DType type) { return std::ldexp(2.0, -float_format(type).mantissa_bits); }

bool is_plainly_rounding(const HostTensor& got, const HostTensor& want, const Closeness& closeness,
                         DType held) {
  if (!is_float(held) || bit_width(held) < 16) return false;
  const double share = two_last_places(held);
  if (closeness.relative_error() > share) return false;
  const double least = std::ldexp(1.0, float_format(held).min_exponent());
  bool is_near = true;
  for_each_pair(got, want, [&](int64_t /*position*/, double b, double a) {
    is_near &= are_same_number(a, b) || std::abs(b - a) <= share * std::max(std::abs(a), least);
  });
  return is_near;
}

std::pair<HostValue, HostValue> in_common_types(const HostValue& a, const HostValue& b) {
  return {in_types_common_with(a, b), in_types_common_with(b, a)};
}

bounds::Arithmetic in_types_of(const onnx::ModelProto& model, bounds::Arithmetic arithmetic) {
  const ModelFacts facts = facts_of(model);
  if (facts.has_type("float16"))
    arithmetic.precision = std::max(arithmetic.precision, WorkingPrecision::F16);
  if (facts.has_type("bfloat16")) arithmetic.precision = WorkingPrecision::BF16;
  arithmetic.narrows_float64 |=
      facts.has_type("float32") || arithmetic.precision >= WorkingPrecision::F16;
  return arithmetic;
}

std::shared_ptr<const ValueBounds> widened(const ValueBounds& own, const ValueBounds& other,
                                           const ValueBounds& limit, const HostValue& want) {
  const auto others = tensors_of(other);
  const auto limits = tensors_of(limit);
  const auto wants = tensors_of(want);
  size_t next = 0;
  return std::make_shared<const ValueBounds>(own.map([&](TensorBounds bounds) {
    if (next < std::min({others.size(), limits.size(), wants.size()}))
      widen(bounds, *others[next], *limits[next], *wants[next]);
    ++next;
    return bounds;
  }));
}

}  // namespace parity
