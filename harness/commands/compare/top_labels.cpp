#include "commands/compare/top_labels.h"

#include "judge/elements/closeness.h"

namespace parity::conversion {

std::optional<Share> same_top_labels(const std::vector<HostValues>& gots,
                                     const std::vector<HostValues>& wants, size_t output) {
  Share rows;
  for (size_t set = 0; set < gots.size(); ++set) {
    const HostValue& want = wants[set][output];
    if (!want.is_tensor() || want.tensor().shape().size() > 2) return std::nullopt;
    const int64_t length = ranked_length(want.tensor().shape());
    const bool is_label = !is_float(want.tensor().type());
    if (!is_label && length == 1) return std::nullopt;
    const int64_t count = want.tensor().size() / (is_label ? 1 : length);
    rows.total += count;
    rows.reached += std::lround(closeness(gots[set][output], want, 1).top_k.value_or(0) *
                                static_cast<double>(count));
  }
  return rows;
}

std::string missed_top_labels(const ModelPair& pair, const std::vector<HostValues>& gots,
                              const std::vector<HostValues>& wants) {
  if (!pair.least_top_label) return "";
  bool has_labels = false;
  for (size_t i = 0; i < pair.ports.outputs.size(); ++i) {
    const std::optional<Share> rows = same_top_labels(gots, wants, i);
    has_labels |= rows.has_value();
    if (rows && static_cast<double>(rows->reached) <
                    *pair.least_top_label * static_cast<double>(rows->total)) {
      return str(pair.ports.outputs[i].in_b, ": the same top label in ", rows->reached, " of ",
                 rows->total, " rows, which misses --min-top-label=", *pair.least_top_label);
    }
  }
  require<UsageError>(
      has_labels, "--min-top-label needs an output of labels, or of scores with at most two axes");
  return "";
}

}  // namespace parity::conversion
