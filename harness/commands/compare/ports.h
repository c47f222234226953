#pragma once

#include <string>
#include <vector>

#include "cases/case.h"

// Which input or output of B stands for which of A: by name, or else by position.
namespace parity::conversion {

struct PortPair {
  std::string in_a;
  std::string in_b;
  size_t position_in_a = 0;  // Of an output.
  size_t position_in_b = 0;
};

struct Ports {
  std::vector<PortPair> inputs;
  std::vector<PortPair> outputs;
  std::vector<std::string> lost_outputs;  // Those of A that B lacks.
  std::vector<std::string> warnings;
};

// `feeds` are A's. Throws UsageError if B needs an input that A lacks.
Ports match_ports(const Model& a, const Feeds& feeds, const Model& b);

// Adds the size of each of A's symbolic dimensions that B has fixed.
void adopt_fixed_dims(const Model& a, const Model& b, InputChoices& choices);

// A's feeds under B's names, in B's types. Throws UsageError for one that B cannot take.
Feeds feeds_for(const Model& b, const Ports& ports, const Feeds& feeds);

}  // namespace parity::conversion
