#pragma once

#include "commands/compare/model_pair.h"
#include "report/tried.h"

namespace parity::conversion {

// Over all data sets: the rows of an output in which B picks A's label. That is the label itself,
// or the largest of a vector or of each row of a matrix. Empty for any other output.
std::optional<Share> same_top_labels(const std::vector<HostValues>& gots,
                                     const std::vector<HostValues>& wants, size_t output);

// Why the outputs miss the pair's least share of top labels. Empty if they do not, or if it has
// none.
std::string missed_top_labels(const ModelPair& pair, const std::vector<HostValues>& gots,
                              const std::vector<HostValues>& wants);

}  // namespace parity::conversion
