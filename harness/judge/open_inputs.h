#pragma once

#include <functional>
#include <set>

#include "core/backend.h"

// A traced tensor does not always say what the next node was given. ONNX says little of what ops
// make of a NaN, and a backend that shows a 16-bit infinity or zero may have gone on with the
// number that overflowed or underflowed.
namespace parity {

struct OpenAnswer {
  HostValues want;  // The right answer that is nearest to the backend's.
  bool follows_nan = false;
};

// Empty where no input is open. `run` gives the true results for other feeds.
std::optional<OpenAnswer> answer_for_open_inputs(
    const Feeds& feeds, const std::set<std::string>& traced, const HostValues& got,
    const HostValues& truth, const std::function<HostValues(const Feeds&)>& run);

}  // namespace parity
