#pragma once

#include "core/tensor.h"

namespace parity {

struct ComplexTensor {
  Tensor real;
  Tensor imaginary;

  // For a function that is linear over the reals, such as a view.
  template <class Function>
  ComplexTensor map(const Function& function) const {
    return {function(real), function(imaginary)};
  }
};

// The discrete Fourier transform along the last axis, and its inverse.
ComplexTensor fourier_transform(const ComplexTensor& x);
ComplexTensor inverse_fourier_transform(const ComplexTensor& x);

}  // namespace parity
