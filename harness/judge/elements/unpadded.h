#pragma once

#include "judge/elements/closeness.h"
#include "judge/elements/padding.h"

namespace parity {

// Two values for measures of the whole, such as SQNR, in which padding must count neither as signal
// nor as agreement.
struct Unpadded {
  Unpadded(HostValue own, HostValue wanted, const std::vector<bool>& at_padding);
  // `padding` may be null.
  Unpadded(const HostValue& own, const HostValue& wanted, const Padding* padding,
           const std::string& name);

  Closeness closeness(int top_k = 0) const { return parity::closeness(got, want, top_k); }

  HostValue got;
  HostValue want;
};

}  // namespace parity
