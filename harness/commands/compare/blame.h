#pragma once

#include "commands/compare/counterparts.h"

namespace parity::conversion {

// "attribute axis is 0, and 1 in A", for twins that both set one. Otherwise empty.
std::string changed_attribute(const Subject& subject, const Layer& layer);

// Chooses the node of B's segment that answers for the layer's error, and says what differs there.
// `inputs` are those of the segment's last node.
void assign_blame(const Subject& subject, const Counterparts& counterparts, const Values& inputs,
                  Layer& layer);

}  // namespace parity::conversion
