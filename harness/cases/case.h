#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cases/discover.h"
#include "core/backend.h"
#include "judge/elements/compare.h"
#include "judge/elements/padding.h"

namespace parity {

struct DataSet {
  std::string name;
  Feeds inputs;
  // A bare model has none.
  std::optional<std::vector<HostValue>> expected;
  // Of a bare model: the expected outputs that the user gave, by position, and the inputs drawn.
  std::map<size_t, HostValue> given_outputs;
  std::vector<std::string> seeded_inputs;
  std::shared_ptr<const Padding> padding;  // Null where no attention mask hides a position.
};

// What the user says about generating with a model that has state.
struct StepChoices {
  std::optional<int64_t> count;
  std::vector<Ints> prompts;                 // Token ids, for each row of one batch.
  std::map<std::string, std::string> state;  // The output that becomes each of these inputs.

  bool is_asked() const { return count ? *count > 0 : !prompts.empty() || !state.empty(); }
};

// What the user says about a bare model's inputs.
struct InputChoices {
  std::map<std::string, int64_t> dims;
  std::map<std::string, Ints> more_sizes;     // Of the dimensions that are given more than once.
  std::map<std::string, std::string> inputs;  // A file, or a range such as 0..9.
  std::vector<fs::path> files;                // Each holds named tensors.
  StepChoices steps;
  // From the framework that the model was exported from: its inner tensors for the first data set,
  // and further data sets, of which only the outputs are compared.
  std::optional<fs::path> inner_file;
  std::vector<fs::path> extra_files;
};

struct Case {
  Model model;
  std::vector<DataSet> data_sets;
  Accuracy accuracy;
  std::vector<std::string> warnings;

  bool is_bare() const { return !data_sets.front().expected; }
};

// Throws Invalid, naming the file and the cause. Throws Unsupported for data of a type that the
// harness cannot hold.
Case load_case(const CaseRef& ref, const InputChoices& choices = {});
// Its model alone.
Model load_model(const CaseRef& ref, std::vector<std::string>* warnings = nullptr);

}  // namespace parity
