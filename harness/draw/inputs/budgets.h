#pragma once

// How much is spent on other inputs. The unit is that of Work, so that a model gets the same inputs
// on any machine: about a nanosecond of a plain run on `cpu`.
namespace parity::budget {

// For each search: that for values, and that for a size at which the model runs at all.
inline constexpr double kSearch = 2e7;
// For each kind of set that a large model does without: rarer sizes, and the rest of its tables.
inline constexpr double kRareSets = 3e7;
// A verdict on every node costs 30 to 100 plain runs. One varied set may take the larger of these
// two, and all the others together the third.
inline constexpr double kLargestTracedSet = 3e8;
inline constexpr double kLargestTracedGrowth = 3;
inline constexpr double kOtherTracedSets = 1.5e6;
// The same two for a set of which only the outputs are compared.
inline constexpr double kLargestSet = 3e9;
inline constexpr double kLargestGrowth = 10;
// For the steps of a model with state, and for each prompt that leads up to a boundary.
inline constexpr double kSteps = 1e8;
// For running the first set again and again, and for finding the smallest change that fails.
inline constexpr double kRepeats = 2e8;
inline constexpr double kNarrowingDown = 1e8;

}  // namespace parity::budget
