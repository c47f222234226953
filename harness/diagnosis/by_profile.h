#pragma once

#include "diagnosis/bench.h"

namespace parity {

// The trait of the backend's arithmetic that explains these wrong values, with what to do about it.
// Empty if none does. The backend is measured only where the values could be explained so.
std::string explain_by_profile(const Bench& bench, Judge& judge, const HostValues& got,
                               const HostValues& want, const Terms& terms);

}  // namespace parity
