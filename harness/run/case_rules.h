#pragma once

#include <functional>
#include <map>
#include <memory>

#include "bounds/bounds.h"
#include "cases/case.h"

namespace parity {

// The parts of a case's rules that take runs on `cpu` to find. Each is found when it is first
// needed, and then serves every backend.
class CaseRules {
 public:
  explicit CaseRules(const Case& test) : test_(test) {}

  // Once `cpu` has crashed or hung on the case in another process.
  void avoid_cpu() { can_run_cpu_ = false; }

  // Says how far random ops reach in one data set. Another may turn off a draw that this one makes.
  const std::vector<OutputRule>& outputs(size_t set);
  // Null where the rules need none, and where `cpu` cannot run the model.
  const ModelBounds* bounds(size_t set, const Rules& rules);
  // Why there were none. Empty until that happens.
  const std::string& failure() const { return failure_; }

  // Called before the runs on `cpu`, now and then among them, and after them, so that neither their
  // time nor their failure is held against a backend.
  std::function<void()> on_run = [] {};
  std::function<void()> on_done = [] {};

 private:
  const ModelBounds* find(size_t set, const bounds::Arithmetic& arithmetic);

  const Case& test_;
  bool can_run_cpu_ = true;
  std::map<size_t, std::vector<OutputRule>> outputs_;
  std::map<std::pair<size_t, bounds::Arithmetic>, std::optional<ModelBounds>> bounds_;
  std::string failure_;
};

}  // namespace parity
