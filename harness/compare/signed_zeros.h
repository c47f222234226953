#pragma once

#include "compare/compare.h"

namespace parity {

// A line for each output that has a zero of the other sign. Such zeros are equal, and so pass, but
// a division or an arctangent further on would tell them apart.
std::vector<std::string> zeros_of_other_sign(const std::vector<HostValue>& got,
                                             const std::vector<HostValue>& want,
                                             const Rules& rules);

}  // namespace parity
