#pragma once

#include "core/primitives.h"

// A partial sum may swell far past its terms and its result, as where a filter takes one tap of a
// positive signal from another, or a slow cosine meets an offset. It is then rounded at that size.
//
// `squares` holds the sums of a product's squared terms, each term times `scale`. These functions
// raise them to what such a swelling comes to, which they measure on the mean row or pixel.
namespace parity::bounds {

Array with_swelling_of_matmul(Primitives& cpu, const Array& squares, double scale, const Array& a,
                              const Array& b);
Array with_swelling_of_convolution(Primitives& cpu, const Array& squares, double scale,
                                   const Array& x, const Array& filters);

}  // namespace parity::bounds
