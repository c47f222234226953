#pragma once

#include "judge/elements/compare.h"

namespace parity {

// One for each output that has a zero of the other sign. Such zeros are equal, and so pass, but
// a division or an arctangent further on would tell them apart.
std::vector<Remark> zeros_of_other_sign(const std::vector<HostValue>& got,
                                        const std::vector<HostValue>& want, const Rules& rules);

}  // namespace parity
