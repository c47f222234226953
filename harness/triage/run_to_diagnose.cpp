#include "triage/run_to_diagnose.h"

#include <algorithm>

#include "graph/proto_names.h"
#include "triage/cut.h"

namespace parity {

StandIn stand_in_from(std::function<Backend&()> backend, const Model& model, const Feeds& feeds) {
  std::set<std::string> weights = initializer_names(model.proto->graph());
  for (const Feed& feed : feeds) weights.erase(feed.name);
  return [backend = std::move(backend), model, weights](const Site& site) {
    std::vector<CutInput> inputs;
    for (const std::string& name : names_read_by(*site.node.proto))
      inputs.push_back({name, snapshot(site.frame.find(name)), weights.contains(name)});
    return run_alone(backend(), model, site.node, inputs);
  };
}

std::unique_ptr<Interpreter> RunToDiagnose::observable() const {
  if (reference == nullptr) return cpu.interpret(model);
  const auto helper = [this]() -> Backend& { return *reference; };
  return cpu.interpret(model, Precision::Declared, stand_in_from(helper, model, feeds));
}

}  // namespace parity
