#pragma once

#include "core/tensor.h"

// Reading images between their pixels, at coordinates that are themselves tensors.
namespace parity {

enum class Filter : uint8_t { Nearest, Linear, Cubic };

// What lies outside the image.
enum class Border : uint8_t {
  Zeros,
  Repeat,           // The nearest pixel.
  MirrorAtCenters,  // Reflections about the centers of the outer pixels.
  MirrorAtEdges,    // Reflections about their outer edges.
};

struct Sampler {
  Filter filter;
  Border border;
  BinaryOp combine = BinaryOp::Add;  // What joins the weighted neighbours.
};

// `images` is [n, c, spatial...]. `coordinates` has one tensor per spatial axis, in pixels, and
// they broadcast to [n, points...]. The result is [n, c, points...].
Tensor interpolate(const Tensor& images, const Tensors& coordinates, const Sampler& sampler);

// Keys' cubic convolution kernel with coefficient `a`, for a distance in [0, 1] and one in [1, 2].
template <class T>
T near_cubic_weight(const T& distance, double a) {
  return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
}
template <class T>
T far_cubic_weight(const T& distance, double a) {
  return a * (distance - 1) * (distance - 2) * (distance - 2);
}

}  // namespace parity
