#pragma once

#include "core/primitives.h"

// A partial sum may swell far past its terms and its result, as where a filter takes one tap of a
// smooth signal from another, or a slow cosine meets an offset. It is then rounded at that size.
//
// `squares` holds the sums of a product's squared terms, each term times `scale`. These functions
// raise them to what such a swelling comes to.
namespace parity::bounds {

// It is measured on the mean row, which costs little.
Array with_swelling_of_matmul(Primitives& cpu, const Array& squares, double scale, const Array& a,
                              const Array& b);
// For a kernel that adds all channels of one tap, and then those of the next.
Array with_swelling_of_convolution(Primitives& cpu, const Array& squares, double scale,
                                   const Array& x, const Array& filters, const Window& window);

}  // namespace parity::bounds
