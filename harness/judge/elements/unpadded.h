#pragma once

#include <utility>

#include "judge/elements/padding.h"

namespace parity {

// `got` and `want` for measures of the whole, such as SQNR, in which padding must count neither as
// signal nor as agreement. They stay whole where `got` is not finite at padding, which is a fault.
std::pair<HostValue, HostValue> without_padding(const Padding* padding, const std::string& name,
                                                const HostValue& got, const HostValue& want);

}  // namespace parity
