#include "triage/run_to_diagnose.h"

#include <algorithm>

#include "graph/proto_names.h"
#include "triage/cut.h"

namespace parity {

std::unique_ptr<Interpreter> RunToDiagnose::observable() const {
  if (reference == nullptr) return cpu.interpret(model);
  std::set<std::string> weights = initializer_names(model.proto->graph());
  for (const Feed& feed : feeds) weights.erase(feed.name);
  const auto on_reference = [this, weights](const Site& site) {
    std::vector<CutInput> inputs;
    for (const std::string& name : names_read_by(*site.node.proto))
      inputs.push_back({name, snapshot(site.frame.find(name)), weights.contains(name)});
    return run_alone(*reference, model, site.node, inputs);
  };
  return cpu.interpret(model, Precision::Declared, on_reference);
}

}  // namespace parity
