#pragma once

#include "known/expectations.h"

namespace parity {

// Rewrites one backend's known failures from a whole report, and judges its results by the new
// ones. It keeps what another run has written to the file meanwhile.
void update_known_failures(Report& report, const BackendReport& backend, Expectations& expectations,
                           const UpdateChoices& choices);

}  // namespace parity
