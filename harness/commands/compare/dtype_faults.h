#pragma once

#include "commands/compare/layer.h"

// Values that B's types have no room for.
namespace parity::conversion {

struct NamedFault {
  DtypeFault kind;
  std::string note;
};

// For a layer that is far from A's: a value of A's, in it or in its weights, that B cannot hold.
std::optional<NamedFault> find_misfit(const Subject& subject, const Layer& layer);

// Where clipping makes most of a quantised layer's error.
std::optional<NamedFault> find_saturation(const Layer& layer);

// Rounding allows a small value to lose its digits, and a large whole number to become its
// neighbour. Later nodes may magnify either loss.
struct Loss {
  NamedFault fault;
  HostTensor value;  // A's, but for the elements that are lost.
  double share;      // Of those, among the elements that are not zero.
};
std::optional<Loss> find_loss(const Subject& subject, const Layer& layer);

}  // namespace parity::conversion
