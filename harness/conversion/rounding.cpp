#include "conversion/rounding.h"

#include "core/float_format.h"

namespace parity::conversion {
namespace {

// The coarser of two floats, whose last place the comparison allows for, or the wider integer.
DType common_type(DType a, DType b) {
  if (!is_float(a)) return bit_width(a) >= bit_width(b) ? a : b;
  return float_format(a).mantissa_bits <= float_format(b).mantissa_bits ? a : b;
}

HostValue in_common_types(const HostValue& value, const HostValue& other) {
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

void widen(TensorBounds& bounds, const TensorBounds& other) {
  bounds.has_unstable_shape |= other.has_unstable_shape;
  if (element_count(bounds.shape) != element_count(other.shape)) return;
  bounds.least_normal = std::max(bounds.least_normal, other.least_normal);
  for (const auto& [position, values] : other.choices) {
    std::vector<double>& own = bounds.choices[position];
    own.insert(own.end(), values.begin(), values.end());
  }
  if (other.reach.empty()) return;
  bounds.reach.resize(other.reach.size());
  bounds.is_near_threshold.resize(other.reach.size());
  for (size_t i = 0; i < other.reach.size(); ++i) {
    if (!(other.reach[i] > bounds.reach[i])) continue;
    bounds.reach[i] = other.reach[i];
    bounds.is_near_threshold[i] = i < other.is_near_threshold.size() && other.is_near_threshold[i];
  }
}

}  // namespace

bool are_comparable(const HostValue& a, const HostValue& b) {
  return all_tensor_pairs(a, b, [](const HostTensor& x, const HostTensor& y) {
    return is_float(x.type()) == is_float(y.type()) &&
           (x.type() == DType::String) == (y.type() == DType::String);
  });
}

double two_last_places(DType type) { return std::ldexp(2.0, -float_format(type).mantissa_bits); }

Comparison compare_numbers(const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                           const Rules& rules) {
  std::vector<HostValue> gots;
  std::vector<HostValue> wants;
  for (size_t i = 0; i < want.size(); ++i) {
    gots.push_back(in_common_types(got[i], want[i]));
    wants.push_back(in_common_types(want[i], got[i]));
  }
  Comparison comparison = compare_outputs(gots, wants, rules);
  std::erase_if(comparison.differences, [](const Difference& difference) {
    return difference.cause == Cause::StorageDtype;
  });
  return comparison;
}

ModelBounds converted_bounds(const Model& model, const Feeds& feeds,
                             bounds::Arithmetic arithmetic) {
  arithmetic.has_rounded_sources = true;
  return compute_bounds(model, feeds, arithmetic);
}

std::shared_ptr<const ValueBounds> wider(const ValueBounds& first, const ValueBounds& second) {
  std::vector<const TensorBounds*> others;
  second.for_each_tensor([&](const TensorBounds& own) { others.push_back(&own); });
  size_t next = 0;
  return std::make_shared<const ValueBounds>(first.map([&](TensorBounds own) {
    if (next < others.size()) widen(own, *others[next++]);
    return own;
  }));
}

}  // namespace parity::conversion
