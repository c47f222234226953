#pragma once

#include "draw/inputs/variation.h"

// Choosing values that take a model to each side of its clamps, comparisons and branches.
namespace parity {

// A seeded input that may hold any number of its type.
struct FreeInput {
  std::string name;
  DType type;
  Range plain;
  bool decides_shapes = false;
};

// The nearest that any run has come to each fork.
class ForkRecord {
 public:
  void add(const Probe::Forks& forks);
  // Whether a side among them is reached for the first time.
  bool has_news(const Probe::Forks& forks) const;

  // In the order in which they were first met.
  std::vector<std::pair<Probe::ForkId, ForkSighting>> all;

 private:
  std::map<Probe::ForkId, size_t> positions_;
};

// Adds what each of the sets reaches to the record. `plain` is the work of one run.
std::vector<Variation> vary_values(const std::vector<FreeInput>& inputs, double plain,
                                   const TryRecipe& attempt, ForkRecord& record);

// `share` of the way from one range to another, with ends that are short to write.
Range range_between(const Range& from, const Range& to, double share, DType type);

}  // namespace parity
