#include "judge/open_inputs.h"

#include <algorithm>

#include "core/float_format.h"
#include "judge/judge.h"
#include "judge/numbers.h"

namespace parity {
namespace {

enum class Opening : uint8_t { Nan, Overflow, Underflow };

std::optional<double> stand_in(double value, DType type, Opening opening, double sign) {
  if (opening == Opening::Nan)
    return std::isnan(value) ? std::optional(sign * kStandInForNan) : std::nullopt;
  if (bit_width(type) != 16) return std::nullopt;
  if (opening == Opening::Underflow)
    return value == 0 ? std::optional(sign * unit_in_last_place(0, type)) : std::nullopt;
  return value == sign * INFINITY ? std::optional(sign * float_format(type).max) : std::nullopt;
}

// Returns whether anything was replaced.
bool put_stand_ins(Feed& feed, Opening opening, double sign) {
  bool has_changed = false;
  feed.value = feed.value.map([&](const HostTensor& x) {
    if (!is_float(x.type())) return x;
    std::vector<double> values = x.values<double>();
    for (double& value : values) {
      const std::optional<double> other = stand_in(value, x.type(), opening, sign);
      has_changed |= other.has_value();
      value = other.value_or(value);
    }
    return HostTensor::of(x.type(), x.shape(), values).stored_as(x.type());
  });
  return has_changed;
}

// An element that the stand-in changes may be anything. After an underflow it may go only as far.
HostValue nearer_to(const HostValue& got, const HostValue& want, const HostValue& truth,
                    const HostValue& other, Opening opening) {
  if (are_identical({truth}, {other}) || !has_same_form(got, want)) return want;
  if (!want.is_tensor() || !has_same_form(truth, other) || want.tensor().type() == DType::String)
    return opening == Opening::Underflow ? want : in_own_types(got);
  std::vector<double> values = want.tensor().values<double>();
  for_each_pair(truth.tensor(), other.tensor(), [&](int64_t position, double right, double end) {
    if (right == end) return;
    const auto own = got.tensor().at(position).as<double>();
    double& wanted = values[position];
    if (opening != Opening::Underflow) {
      wanted = own;
    } else if (!std::isnan(own)) {
      wanted = std::clamp(own, std::fmin(wanted, end), std::fmax(wanted, end));
    }
  });
  const DType type = want.tensor().type();
  return HostTensor::of(type, want.tensor().shape(), values).stored_as(type);
}

}  // namespace

std::optional<OpenAnswer> answer_for_open_inputs(
    const Feeds& feeds, const std::set<std::string>& traced, const HostValues& got,
    const HostValues& truth, const std::function<HostValues(const Feeds&)>& run) {
  std::optional<OpenAnswer> answer;
  for (const Opening opening : {Opening::Underflow, Opening::Overflow, Opening::Nan}) {
    for (const double sign : {-1, 1}) {
      Feeds changed = feeds;
      bool is_open = false;
      for (Feed& feed : changed)
        is_open |= traced.contains(feed.name) && put_stand_ins(feed, opening, sign);
      if (!is_open) continue;
      if (!answer) answer = {truth};
      answer->follows_nan |= opening == Opening::Nan;
      const HostValues other = run(changed);
      for (size_t i = 0; i < truth.size(); ++i)
        answer->want[i] = nearer_to(got[i], answer->want[i], truth[i], other[i], opening);
    }
  }
  return answer;
}

}  // namespace parity
