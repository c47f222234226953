#include "judge/non_finite.h"

#include <algorithm>
#include <cmath>
#include "judge/elements/closeness.h"
#include "judge/numbers.h"

namespace parity {

bool all_finite(const std::vector<HostValue>& values) {
  return is_finite(HostValue::of_sequence(values));
}

bool matches_where_finite(const HostValue& got, const HostValue& want, const OutputRule& output,
                          const Accuracy& accuracy) {
  if (!has_same_form(got, want)) return false;
  const std::vector<bool> wrong = wrong_elements(got, want, output, accuracy);
  auto is_wrong = wrong.begin();
  bool matches = true;
  want.for_each_tensor([&](const HostTensor& wanted) {
    for (int64_t i = 0; i < wanted.size(); ++i) {
      if (*is_wrong++ && (!is_float(wanted.type()) || std::isfinite(wanted.at(i).as<double>())))
        matches = false;
    }
  });
  return matches || output.knowable != Knowable::Everything;
}

std::optional<Reservation> why_hollow(const std::vector<std::vector<HostValue>>& sets) {
  bool has_elements = false;
  bool has_substance = false;
  for (const std::vector<HostValue>& values : sets) {
    HostValue::of_sequence(values).for_each_tensor([&](const HostTensor& x) {
      has_elements |= x.size() > 0;
      for (int64_t i = 0; !has_substance && i < x.size(); ++i)
        has_substance = !is_float(x.type()) || std::isfinite(x.at(i).as<double>());
    });
  }
  if (has_substance) return std::nullopt;
  if (!has_elements) return {{Doubt::Insensitive, {Remark::Kind::Empty}}};
  return {{Doubt::NonFinite, {Remark::Kind::NotFinite, "", "the model"}}};
}

bool holds_nan(const HostValue& value) {
  bool found = false;
  value.for_each_tensor([&](const HostTensor& x) {
    if (is_finite(HostValue(x))) return;
    found |= std::ranges::any_of(x.values<double>(), [](double v) { return std::isnan(v); });
  });
  return found;
}

bool drops_an_infinity(const std::vector<HostValue>& got, const std::vector<HostValue>& want) {
  const auto keeps_them = [](const HostTensor& x, const HostTensor& wanted) {
    bool keeps = true;
    if (!is_float(wanted.type())) return keeps;
    for_each_pair(x, wanted, [&](int64_t /*position*/, double value, double right) {
      keeps &= !(std::isinf(right) && std::abs(value) < kLeastMask);
    });
    return keeps;
  };
  return !all_tensor_pairs(HostValue::of_sequence(got), HostValue::of_sequence(want), keeps_them);
}

bool is_finite_or_masked(const std::vector<HostValue>& values) {
  bool is_sound = true;
  HostValue::of_sequence(values).for_each_tensor([&](const HostTensor& x) {
    if (is_finite(HostValue(x))) return;
    const std::vector<double> all = x.values<double>();
    is_sound &= !holds_nan(x) && static_cast<double>(std::ranges::count_if(all, [](double v) {
                                   return std::isfinite(v);
                                 })) >= kLeastUnmaskedShare * static_cast<double>(x.size());
  });
  return is_sound;
}

}  // namespace parity
