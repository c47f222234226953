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
// One row of a PackedMatrix. `zero_points` may be null.
void unpack_nibbles(const uint8_t* codes, std::span<const float> scales, const uint8_t* zero_points,
                    int64_t block, float* out);
// out[i] = x[i * step], for a step of 0, 1 or 2.
void copy(const float* x, int64_t step, float* out, int64_t count);

}  // namespace parity::cpu::simd
