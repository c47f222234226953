#pragma once

#include "bounds/bounds.h"

// Whether two models' values differ by no more than the rounding of their types.
namespace parity::conversion {

// Whether both hold floats, both integers and bools, or both strings, in one structure.
bool are_comparable(const HostValue& a, const HostValue& b);

// As a share of a number of that type.
double two_last_places(DType type);

// For comparable values. Their types and storage are not held against them.
Comparison compare_numbers(const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                           const Rules& rules);

// A model's bounds, where its 16-bit inputs and weights stand for wider numbers.
ModelBounds converted_bounds(const Model& model, const Feeds& feeds, bounds::Arithmetic arithmetic);

// Holds what either holds, in the shape of the first.
std::shared_ptr<const ValueBounds> wider(const ValueBounds& first, const ValueBounds& second);

}  // namespace parity::conversion
