#pragma once

#include <array>
#include <span>

#include "cpu/walk.h"
#include "judge/bounds/grid.h"

namespace parity::bounds {

// The noise of one run. It depends on the seed and on the order of the calls, and not on threads.
struct NoiseLevel {
  // In standard deviations of rounding. Two runs with one seed and opposite signs mirror each
  // other, so one of them crosses any threshold that is near.
  double amplitude = 0;
  uint64_t seed = 0;
  bool flushes_subnormals = false;

  bool shrinks_factors() const { return seed % 2 == 1; }
};

// What a result cannot leave, however it is rounded.
struct Range {
  double low = -INFINITY;
  double high = INFINITY;
};

class Noise {
 public:
  Noise(const Arithmetic& arithmetic, const NoiseLevel& level)
      : arithmetic_(arithmetic), level_(level) {}

  bool is_silent() const { return level_.amplitude == 0; }
  // Up or down, for an error that is the same all through the run.
  double bias_amplitude() const {
    return level_.seed % 2 == 0 ? level_.amplitude : -level_.amplitude;
  }

  // Half of the runs cut TF32 factors short, as tensor cores may.
  bool shrinks_factors() const { return level_.shrinks_factors(); }
  double amplitude() const { return std::abs(level_.amplitude); }

  // Moves each finite element of the new array `y` up or down, by about the amplitude times
  // deviation(y[i], a[i], b[i]).
  template <class T, class Deviation>
  void add(const Array& y, const Array& a, const Array& b, const Deviation& deviation,
           const Range& range = {});

 private:
  static constexpr int64_t kBlock = 512;

  // kBlock random numbers, with a standard deviation of 1.
  const float* draws(int64_t position) const;

  template <class T>
  static const T* consecutive(cpu::Line<T> line, int64_t start, std::span<T> spare) {
    if (line.stride == 1) return &line[start];
    if (line.stride == 0) {
      if (start == 0) std::ranges::fill(spare, line[0]);
    } else {
      for (int64_t i = 0; i < std::ssize(spare); ++i) spare[i] = line[start + i];
    }
    return spare.data();
  }

  Arithmetic arithmetic_;
  NoiseLevel level_;
  uint64_t calls_ = 0;
};

// Consecutive elements, and how to move them.
template <class T>
struct NoiseBlock {
  T* values;
  const T* a;
  const T* b;
  const float* draws;
  int64_t count;
  T amplitude;
  T low;
  T high;
  T flushed_below;
};

// This loop is most of the cost of bounds. The arguments are copies, which the compiler can tell
// apart from the elements that it writes.
template <class T, class Deviation>
[[gnu::always_inline]] inline void move_block(NoiseBlock<T> block, Deviation deviation) {
#pragma omp simd
  for (int64_t i = 0; i < block.count; ++i) {
    const T value = block.values[i];
    const T size = deviation(value, block.a[i], block.b[i]);
    const T moved = value + block.draws[i] * block.amplitude * size;
    const T above = moved < block.low ? block.low : moved;
    const T within = above > block.high ? block.high : above;
    const bool moves = (size > 0) & (std::abs(value) <= std::numeric_limits<T>::max());
    const T kept = moves ? within : value;
    // A zero keeps its noise, or else a run and its mirror could both stay on one side of it.
    const bool is_flushed = (value != 0) & (std::abs(value) < block.flushed_below);
    block.values[i] = is_flushed ? value * 0 : kept;
  }
}

template <class T, class Deviation>
void Noise::add(const Array& y, const Array& a, const Array& b, const Deviation& deviation,
                const Range& range) {
  if (is_silent()) return;
  ++calls_;
  constexpr double kLargest = std::numeric_limits<T>::max();
  const NoiseBlock<T> common{
      .amplitude = static_cast<T>(level_.amplitude),
      .low = static_cast<T>(std::max(range.low, -kLargest)),
      .high = static_cast<T>(std::min(range.high, kLargest)),
      .flushed_below = level_.flushes_subnormals
                           ? Grid<T>(arithmetic_.work_format(y.storage)).least_normal()
                           : 0};
  cpu::for_each_stretch({y.layout, a.layout, b.layout}, [&](const cpu::Stretch& stretch) {
    std::array<T, kBlock> spare_a;
    std::array<T, kBlock> spare_b;
    for (int64_t start = 0; start < stretch.length; start += kBlock) {
      NoiseBlock<T> block = common;
      block.count = std::min(kBlock, stretch.length - start);
      block.values = &cpu::Line<T>(y, stretch, 0)[start];
      block.a = consecutive<T>({a, stretch, 1}, start, std::span(spare_a).first(block.count));
      block.b = consecutive<T>({b, stretch, 2}, start, std::span(spare_b).first(block.count));
      block.draws = draws(stretch.offsets[0] + start);
      in_vectors([=] { move_block(block, deviation); });
    }
  });
}

}  // namespace parity::bounds
