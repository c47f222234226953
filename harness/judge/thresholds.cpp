#include "judge/thresholds.h"

#include <charconv>
#include "files/files.h"

namespace parity {
namespace {

constexpr std::array kFlags{"--min-sqnr", "--min-cosine", "--min-top-k"};

}  // namespace

Threshold Threshold::parse(Measure measure, const std::string& text) {
  const char* flag = kFlags.at(static_cast<size_t>(measure));
  // A name may hold '=', and a number does not.
  const size_t equals = text.rfind('=');
  Threshold threshold{measure, equals == std::string::npos ? "" : text.substr(0, equals)};
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + (equals + 1), end, threshold.least);
  require<UsageError>(
      parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(threshold.least), flag, " \"",
      text, "\" is not [NAME=]NUMBER");
  require<UsageError>(measure == Measure::Sqnr || (threshold.least >= 0 && threshold.least <= 1),
                      flag, " takes a number from 0 to 1, and not ", threshold.least);
  return threshold;
}

std::string Threshold::flag() const {
  return str(kFlags.at(static_cast<size_t>(measure)), "=", name, name.empty() ? "" : "=",
             Scalar(least).to_string());
}

bool Threshold::is_named(std::initializer_list<std::string> names) const {
  return std::ranges::any_of(names, [&](const std::string& own) {
    return !name.empty() && (own == name || matches_glob(own, name));
  });
}

bool Threshold::suits(const HostValue& value, const Closeness& closeness) const {
  if (measure == Measure::TopK) return closeness.top_k.has_value();
  bool has_floats = true;
  int64_t count = 0;
  value.for_each_tensor([&](const HostTensor& x) {
    has_floats &= is_float(x.type());
    count += x.size();
  });
  // Any two numbers of one sign have a cosine of 1.
  return has_floats && (measure != Measure::Cosine || count > 1);
}

bool Threshold::is_met_by(const Closeness& closeness) const {
  const std::array values{closeness.sqnr, closeness.cosine, closeness.top_k.value_or(0)};
  return values.at(static_cast<size_t>(measure)) >= least;
}

double Threshold::error_ratio(const Closeness& closeness) const {
  if (measure == Measure::Sqnr)
    return closeness.relative_error() / Closeness{least}.relative_error();
  // A threshold of 1 allows nothing, and the ratio must still tell one miss from another.
  const double allowed = std::max(1 - least, std::numeric_limits<double>::epsilon());
  return measure == Measure::Cosine ? std::sqrt((1 - closeness.cosine) / allowed)
                                    : (1 - closeness.top_k.value_or(0)) / allowed;
}

bool hold_to_thresholds(const std::vector<Threshold>& thresholds, const std::string& output,
                        const HostValue& want, const Closeness& closeness, int top_k,
                        Judgement& judgement) {
  bool is_held = false;
  for (const Threshold& threshold : thresholds) {
    if (!threshold.suits(want, closeness)) continue;
    is_held = true;
    judgement.error_ratio = std::max(judgement.error_ratio, threshold.error_ratio(closeness));
    if (threshold.is_met_by(closeness)) continue;
    judgement.differences.push_back({.cause = Cause::Precision,
                                     .output = output,
                                     .aspect = Difference::Aspect::Threshold,
                                     .want = threshold.flag(),
                                     .closeness = closeness,
                                     .top_k = top_k});
  }
  return is_held;
}

}  // namespace parity
