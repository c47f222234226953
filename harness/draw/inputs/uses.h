#pragma once

#include "cases/input_ranges.h"
#include "draw/inputs/prober.h"

namespace parity {

struct MeasuredUses {
  InputUses uses;
  std::map<std::string, HostTensor> tables;  // By the input that indexes their first axis.
};

// Runs the model with these inputs all ones, and then with each of them zero, and sees what changes
// inside it. An operand that moves by one is an index if its node refuses large values. A mask
// hides scores from an attention, or switches whole rows off.
MeasuredUses measure_uses(Prober& prober, const Feeds& feeds, const Names& inputs);

// The few rows in which two tables of one shape differ most, whatever scale each is stored in.
Ints most_different_rows(const HostTensor& a, const HostTensor& b);

}  // namespace parity
