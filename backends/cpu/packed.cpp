#include "cpu/blas.h"
#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/threads.h"

namespace parity::cpu {
namespace {

// For more rows of the left factor, each weight is unpacked once for all of them.
constexpr int64_t kMostDottedRows = 3;
// So many weights stay in the cache from being unpacked to being read.
constexpr int64_t kUnpackedAtOnce = 1 << 16;

simd::PackedRow row_of(const PackedMatrix& b, int64_t row) {
  const int64_t blocks = b.depth / b.block;
  return {&b.codes.elements<uint8_t>()[row * b.depth / 2],
          b.scales.elements<float>().subspan(row * blocks, blocks),
          b.zero_points ? &b.zero_points->elements<uint8_t>()[row * ceil_div(blocks, 2)] : nullptr,
          b.block};
}

}  // namespace

Array Kernels::unpack(const PackedMatrix& b) {
  Array out = allocate(DType::Float32, {b.rows, b.depth});
  const int64_t half = b.depth / 2;
  run_ranges(b.rows, b.depth, [&](int64_t begin, int64_t end) {
    std::vector<float> evens_first(b.depth);
    for (int64_t j = begin; j < end; ++j) {
      simd::unpack(row_of(b, j), evens_first.data());
      float* const row = data<float>(out) + j * b.depth;
      for (int64_t i = 0; i < half; ++i) {
        row[2 * i] = evens_first[i];
        row[2 * i + 1] = evens_first[half + i];
      }
    }
  });
  return out;
}

Array Kernels::multiply_packed(const Array& a, const PackedMatrix& b) {
  const int64_t m = a.shape()[0];
  const Array pairs = view(dense(a), ReshapeView{{m, b.depth / 2, 2}});
  const Array evens_first = copy(view(pairs, PermuteView{{0, 2, 1}}));
  auto* const left = data<float>(evens_first);
  Array out = allocate(DType::Float32, {m, b.rows});
  auto* const results = data<float>(out);
  const int64_t height = ceil_div(kUnpackedAtOnce, b.depth);
  run_tasks(ceil_div(b.rows, height), [&](int64_t task) {
    const int64_t top = task * height;
    const int64_t count = std::min(height, b.rows - top);
    if (m <= kMostDottedRows) {
      for (int64_t j = top; j < top + count; ++j) {
        const simd::PackedRow row = row_of(b, j);
        for (int64_t i = 0; i < m; ++i)
          results[i * b.rows + j] = simd::dot(row, left + i * b.depth);
      }
      return;
    }
    const auto scratch = allocate_bytes(count * b.depth * sizeof(float));
    auto* const panel = reinterpret_cast<float*>(scratch.get());
    for (int64_t j = 0; j < count; ++j) simd::unpack(row_of(b, top + j), panel + j * b.depth);
    multiply({m, count, b.depth}, {left, b.depth}, {panel, b.depth, true},
             Matrix<float>{results + top, b.rows});
  });
  return out;
}

}  // namespace parity::cpu
