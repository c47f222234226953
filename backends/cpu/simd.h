#pragma once

#include <cstdint>
#include <span>

#include "core/primitives.h"

// Loops over consecutive f32 elements, in the widest vectors that the processor has.
namespace parity::cpu::simd {

// Exp, Erf, Sigmoid and Tanh. `out` may be `x`.
bool has_unary(UnaryOp op);
void unary(UnaryOp op, const float* x, float* out, int64_t count);

// Add, Sub, Mul, Div, Pow, Min and Max. Each step is 1, or 0 for an operand of one element.
// `out` may be either.
bool has_binary(BinaryOp op);
void binary(BinaryOp op, const float* a, int64_t a_step, const float* b, int64_t b_step, float* out,
            int64_t count);

double sum(const float* x, int64_t count);
// Min or Max, with any NaN kept.
float extreme(ReduceOp op, const float* x, int64_t count);
// totals[i] += x[i].
void accumulate(const float* x, double* totals, int64_t count);
// out[i] is the sum of weights[t] * x[i + offsets[t]].
void weighted_sum(const float* x, std::span<const int64_t> offsets, const float* weights,
                  float* out, int64_t count);
// out[i] is the Sum, Min or Max of x[i + offsets[t]], as a reduction across lines would give it.
void reduce_taps(ReduceOp op, const float* x, std::span<const int64_t> offsets, float* out,
                 int64_t count);
// out[i] = x[i * step].
void copy(const float* x, int64_t step, float* out, int64_t count);

// Evenly spaced elements that become consecutive ones.
struct Run {
  int64_t to;
  int64_t from;
  int64_t count;
};
void copy_runs(const float* x, std::span<const Run> runs, int64_t step, float* out);

// Of a PackedMatrix.
struct PackedRow {
  const uint8_t* codes;
  std::span<const float> scales;
  const uint8_t* zero_points;  // May be null.
  int64_t block;
};
// In `out` and in `x`, all the even positions come before the odd ones.
void unpack(const PackedRow& row, float* out);
float dot(const PackedRow& row, const float* x);

}  // namespace parity::cpu::simd
