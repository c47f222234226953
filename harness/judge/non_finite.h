#pragma once

#include "judge/elements/compare.h"

// What is left to compare where made-up inputs give NaN or infinities.
namespace parity {

bool all_finite(const std::vector<HostValue>& values);

bool matches_where_finite(const HostValue& got, const HostValue& want, const OutputRule& output,
                          const Accuracy& accuracy);

// A mask sets some elements to an infinity on purpose, and leaves enough to compare.
bool is_finite_or_masked(const std::vector<HostValue>& values);

}  // namespace parity
