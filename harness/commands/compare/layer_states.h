#pragma once

#include <map>

#include "commands/compare/counterparts.h"

namespace parity::conversion {

// Measures a tensor of B against a possible counterpart, and says what explains the error.
class LayerStates {
 public:
  // `held` has the values that B's run has been given so far.
  LayerStates(const Subject& subject, const Counterparts& counterparts, const Samples& held)
      : subject_(subject), counterparts_(counterparts), held_(held) {}

  // Its error alone, which is cheap.
  Layer measure(const ObservedModel::Sighting& seen, const HostValue& real,
                const std::string& counterpart, MatchedBy matched_by) const;
  // Adds the segments and the state.
  void settle(Layer& layer);

 private:
  LayerState state_of(Layer& layer);
  bool is_within_bounds(const Layer& layer);
  std::optional<Encoding> inherited_encoding(const Layer& layer) const;

  const Subject& subject_;
  const Counterparts& counterparts_;
  const Samples& held_;
  // B is run several times, and bounds are costly.
  std::map<std::vector<std::string>, bool> verdicts_;
};

}  // namespace parity::conversion
