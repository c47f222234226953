#pragma once

#include "judge/bounds/grid.h"
#include "judge/elements/bounds.h"
#include "judge/elements/closeness.h"
#include "model/part.h"

// Holding one model's values against another's, whose types may differ.
namespace parity {

// Whether both hold floats, both integers and bools, or both strings, in one structure.
bool are_comparable(const HostValue& a, const HostValue& b);

// As a share of a number of that type.
double two_last_places(DType type);

// Whether each element is within two last places of the type that holds it, which needs no bounds.
bool is_plainly_rounding(const HostTensor& got, const HostTensor& want, const Closeness& closeness,
                         DType held);

// Each float as the coarser of the two types, and each integer as the wider.
std::pair<HostValue, HostValue> in_common_types(const HostValue& a, const HostValue& b);

// The arithmetic of a backend that holds every float in the model's coarsest type.
bounds::Arithmetic in_types_of(const onnx::ModelProto& model, bounds::Arithmetic arithmetic);

// `own`, widened by `other` as far as a few times `limit`. All three are of values like `want`.
std::shared_ptr<const ValueBounds> widened(const ValueBounds& own, const ValueBounds& other,
                                           const ValueBounds& limit, const HostValue& want);

}  // namespace parity
