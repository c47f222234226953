#pragma once

#include "commands/compare/layer.h"

namespace parity::conversion {

// The lowest SQNR among outputs. One that holds no floats must be exact.
double lowest_sqnr(const std::vector<HostValue>& got, const std::vector<HostValue>& want);

// Finds what the worst layers do to the outputs, which parts harmful dtype faults from harmless
// ones. `output_error` is the relative error of B's outputs on `cpu`.
void weigh_layers(const Subject& subject, double output_error, std::vector<Layer>& layers);

// Finds the effect of as many more lossy layers as the model's size allows.
void weigh_more_layers(const Subject& subject, std::vector<Layer>& layers);

// Faults in B's order, then the rest by their effect where that is known, and by their own error.
std::vector<const Layer*> ranked(const std::vector<Layer>& layers);

}  // namespace parity::conversion
