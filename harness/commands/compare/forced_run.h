#pragma once

#include <set>

#include "commands/compare/layer_states.h"

// One run of B, in which each tensor is lined up as it is made, and then replaced with A's. What
// error a layer has is then its own, and a fault does not hide the tensors after it.
namespace parity::conversion {

// A tensor that is far from its counterpart. Either B has a fault there, or the two only look
// alike, as where a rewrite has moved a scale. It is left unpaired until a later run is told.
struct Suspect {
  std::string tensor;
  double error;
  bool is_slight;  // As a whole, no more than the last places of a 16-bit type.
  // One op makes both from the same floats, and they differ by more than a positive factor.
  bool is_altered;
};

struct ForcedRun {
  std::vector<Layer> layers;  // In B's order.
  std::vector<Suspect> suspects;
  // The same, where only the ops that read the tensor point to a counterpart.
  std::vector<std::string> guesses;
  // Paired by value with a tensor of A that a later one turned out to stand for.
  std::set<std::string> premature;
  int64_t tensors = 0;
  std::string failure;
  std::unordered_map<std::string, size_t> positions;  // In `layers`, by B's tensor.

  const Layer* find(const std::string& tensor) const;
};

struct Choices {
  std::set<std::string> accepted;  // Suspects and guesses to pair.
  std::set<std::string> banned;
  bool accepts_all_suspects = false;
};

class ForcedRunner {
 public:
  explicit ForcedRunner(const Subject& subject) : subject_(subject), counterparts_(subject) {}

  ForcedRun run(const Choices& choices);

 private:
  using Sighting = ObservedModel::Sighting;

  std::optional<HostTensor> visit(const Sighting& seen);
  std::optional<Layer> by_name_or_structure(const Sighting& seen, const HostValue& real);
  std::optional<Layer> by_value(const Sighting& seen, const HostValue& real,
                                const std::optional<Layer>& expected);
  std::optional<Layer> by_kin(const Sighting& seen, const HostValue& real);
  std::optional<Layer> by_place(const Sighting& seen, const HostValue& real);
  std::optional<Layer> by_guess(const Sighting& seen, const HostValue& real);
  Names inputs_behind(const std::string& tensor) const;
  bool is_believed(const Layer& layer);
  std::optional<HostTensor> add(const Sighting& seen, Layer layer);

  const Subject& subject_;
  Counterparts counterparts_;
  Samples held_;
  LayerStates states_{subject_, counterparts_, held_};
  Choices choices_;
  ForcedRun run_;
  // The unpaired tensors that follow from one, and how many nodes behind it each lies.
  std::unordered_map<std::string, size_t> after_suspect_;
};

}  // namespace parity::conversion
