#pragma once

#include "judge/elements/compare.h"
#include "model/part.h"

namespace parity {

// No value of a random output is known, but other draws of it show what it cannot be.
class Draws {
 public:
  // How `value` is no possible draw of that output, if so. `on_run` is called before each run on
  // `cpu`.
  std::optional<Difference> find_fault(const Part& part, size_t output, const HostValue& value,
                                       const OutputRule& rule, const std::function<void()>& on_run);

 private:
  // False where `cpu` cannot run the model.
  bool draw(const Part& part, int count, const std::function<void()>& on_run);

  std::vector<HostValues> samples_;
  bool has_failed_ = false;
};

}  // namespace parity
