#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cases/discover.h"
#include "compare/compare.h"
#include "core/backend.h"

namespace parity {

struct DataSet {
  std::string name;
  Feeds inputs;
  // A bare model has none.
  std::optional<std::vector<HostValue>> expected;
};

struct Case {
  Model model;
  std::vector<DataSet> data_sets;
  std::vector<OutputRule> outputs;
  Accuracy accuracy;

  bool is_bare() const { return !data_sets.front().expected; }
  bool has_random_outputs() const;
};

// Throws Invalid, naming the file and the cause. Throws Unsupported for data of a type that the
// harness cannot hold.
Case load_case(const CaseRef& ref);

}  // namespace parity
