#pragma once

#include "core/math.h"

namespace parity {

// The axes that were reduced stay, with size 1.
struct Moments {
  Tensor mean;
  Tensor centered;
  Tensor variance;
};

Moments moments(const Tensor& x, const Axes& axes);

}  // namespace parity
