#pragma once

#include "judge/elements/compare.h"

// What is left to compare where made-up inputs give NaN or infinities.
namespace parity {

bool all_finite(const std::vector<HostValue>& values);

bool matches_where_finite(const HostValue& got, const HostValue& want, const OutputRule& output,
                          const Accuracy& accuracy);

// Empty if some value of some set is a finite number, or text.
std::optional<Reservation> why_hollow(const std::vector<std::vector<HostValue>>& sets);

bool holds_nan(const HostValue& value);

// Whether an ordinary number stands where an infinity belongs, as when a mask is ignored. An
// overflow may end in any huge number.
bool drops_an_infinity(const std::vector<HostValue>& got, const std::vector<HostValue>& want);

// A mask sets some elements to an infinity on purpose, and leaves enough to compare.
bool is_finite_or_masked(const std::vector<HostValue>& values);

}  // namespace parity
