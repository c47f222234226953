#pragma once

#include "commands/compare/model_pair.h"
#include "diagnosis/bench.h"

namespace parity::conversion {

using OutputSets = std::vector<HostValues>;

// B on one backend, against A's paired outputs for each data set. `ran` has all of B's outputs, and
// is empty where its run failed, as the result then says. Returns the set on which they differ
// most.
size_t compare_runs(const ModelPair& pair, const OutputSets& wants, const OutputSets& ran,
                    const Bench& bench, const Terms& terms, Result& result);

}  // namespace parity::conversion
