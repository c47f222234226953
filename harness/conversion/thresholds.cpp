#include "conversion/thresholds.h"

#include <charconv>

#include "cases/discover.h"
#include "report/model_comparison.h"

namespace parity::conversion {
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
  value.for_each_tensor([&](const HostTensor& x) { has_floats &= is_float(x.type()); });
  return has_floats;
}

std::string Threshold::miss(const Closeness& closeness, int top_k) const {
  const std::array values{closeness.sqnr, closeness.cosine, closeness.top_k.value_or(0)};
  if (values.at(static_cast<size_t>(measure)) >= least) return "";
  return str(closeness_text(closeness, top_k), ", which misses ", flag());
}

double Threshold::error_ratio(const Closeness& closeness) const {
  if (measure == Measure::Sqnr)
    return closeness.relative_error() / Closeness{least}.relative_error();
  // A threshold of 1 allows nothing, and the ratio must still tell one miss from another.
  const double allowed = std::max(1 - least, std::numeric_limits<double>::epsilon());
  return measure == Measure::Cosine ? std::sqrt((1 - closeness.cosine) / allowed)
                                    : (1 - closeness.top_k.value_or(0)) / allowed;
}

}  // namespace parity::conversion
