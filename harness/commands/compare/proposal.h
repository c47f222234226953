#pragma once

#include "commands/compare/layer.h"

namespace parity::conversion {

// Runs B with some layers in higher precision: A's nodes compute those, and pass their results to
// each other unrounded.
class MixedRun {
 public:
  MixedRun(const Subject& subject, const std::vector<Layer>& layers);

  // B's outputs. Throws where the run fails.
  std::vector<HostValue> run(const std::vector<const Layer*>& kept, const Feeds& feeds_of_a,
                             const Feeds& feeds_of_b);

 private:
  using Current = std::unordered_map<std::string, HostValue>;

  HostValue compute_in_a(const Layer& layer, const Current& current);
  HostTensor as_b_holds(const HostTensor& wide, const ObservedModel::Sighting& seen);

  const Subject& subject_;
  std::unordered_map<std::string, const Layer*> layers_;
  std::unique_ptr<InterpretedBackend> cpu_;
  std::unordered_map<const Layer*, std::unique_ptr<Interpreter>> parts_;
};

// The layers with a dtype fault, and those that read them.
std::vector<const Layer*> faulty_stretches(const std::vector<Layer>& layers);

struct KeptLayers {
  std::vector<const Layer*> layers;
  bool is_minimal = true;
};

// A part of `candidates` that is enough, and from which no layer can go. Earlier candidates are
// preferred. Empty if all of them together are not enough.
std::optional<KeptLayers> fewest_layers(
    const std::vector<const Layer*>& candidates,
    const std::function<bool(const std::vector<const Layer*>&)>& is_enough);

// Adds candidates, the first ones first, until the layers are enough on a real backend. Returns
// `kept` if that does not help.
KeptLayers widened(const KeptLayers& kept, const std::vector<const Layer*>& candidates,
                   const std::function<bool(const std::vector<const Layer*>&)>& is_enough);

// A's nodes, as a converter's list of nodes to leave alone takes them.
std::vector<NodeRef> nodes_to_keep(const Subject& subject, const std::vector<Layer>& layers,
                                   const std::vector<const Layer*>& kept);

}  // namespace parity::conversion
