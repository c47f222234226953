#include "cpu/strips.h"

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>

#include <vector>

#include "core/shape.h"
#include "cpu/threads.h"

#ifndef PARITY_STRIPS_ONCE
#define PARITY_STRIPS_ONCE
namespace parity::cpu {

// The packed part of the right factor stays in the second cache, and a few left rows in the first.
constexpr int64_t kMostDepth = 320;
constexpr int64_t kMostWidth = 224;
// With two vectors each, their sums fill 12 of AVX2's 16 registers.
constexpr int64_t kStripRows = 6;
constexpr int64_t kWidestStrip = 32;

struct Block {
  int64_t top;
  int64_t height;
  int64_t left;
  int64_t width;
};

}  // namespace parity::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/strips.cpp"
#include <hwy/foreach_target.h>
// After the header above, as Highway requires.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace parity::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
constexpr int64_t kLanes = hn::MaxLanes(Floats());
constexpr int64_t kStrip = 2 * kLanes;
// A store of a whole vector may spill past a row, so each strip has a spare one.
constexpr int64_t kPitch = (kMostDepth + 1) * kStrip;

// At most one vector of a row.
struct Move {
  int64_t from;
  int64_t to;
  int64_t count;
};

void plan_moves(const ScatteredMatrix& b, const Block& block, std::vector<Move>& moves) {
  moves.clear();
  for (int64_t j = 0; j < block.width; j += moves.back().count) {
    const int64_t column = block.left + j;
    moves.push_back(
        {b.run_starts[column / b.run] + column % b.run, j / kStrip * kPitch + j % kStrip,
         std::min({kLanes, b.run - column % b.run, kStrip - j % kStrip, block.width - j})});
  }
  // Whatever lay past the last column could be subnormal, and slow.
  if (block.width % kLanes != 0) moves.push_back({0, moves.back().to + moves.back().count, 0});
}

void pack(const float* first, std::span<const int64_t> rows, std::span<const Move> moves,
          float* strips) {
  constexpr size_t kRowsAhead = 4;
  const Floats d;
  for (size_t i = 0; i < rows.size(); ++i, strips += kStrip) {
    const float* row = first + rows[i];
    const float* later = first + rows[std::min(i + kRowsAhead, rows.size() - 1)];
    for (const Move& move : moves) {
      hwy::Prefetch(later + move.from);
      const float* from = row + move.from;
      hn::StoreU(move.count == kLanes ? hn::LoadU(d, from) : hn::LoadN(d, from, move.count), d,
                 strips + move.to);
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void multiply_strip(const Matrix<float>& a, const float* strip, int64_t depth,
                               float* out, int64_t out_step, int64_t width, bool adds) {
  const Floats d;
  const int64_t down = a.is_transposed ? 1 : a.leading;
  const int64_t along = a.is_transposed ? a.leading : 1;
  std::array<std::array<hn::Vec<Floats>, kVectors>, kRows> sums;
  HWY_UNROLL(16)
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);
  const float* left = a.first;
  HWY_UNROLL(4) for (int64_t k = 0; k < depth; ++k, strip += kStrip, left += along) {
    const auto low = hn::Load(d, strip);
    const auto high = hn::Load(d, strip + (kVectors - 1) * kLanes);
    HWY_UNROLL(8) for (int i = 0; i < kRows; ++i) {
      const auto factor = hn::Set(d, left[i * down]);
      sums[i][0] = hn::MulAdd(factor, low, sums[i][0]);
      if constexpr (kVectors > 1) sums[i][1] = hn::MulAdd(factor, high, sums[i][1]);
    }
  }
  HWY_UNROLL(16) for (int i = 0; i < kRows * kVectors; ++i) {
    float* to = out + i / kVectors * out_step + i % kVectors * kLanes;
    const int64_t count = width - i % kVectors * kLanes;
    const auto sum = sums[i / kVectors][i % kVectors];
    if (count >= kLanes) {
      hn::StoreU(adds ? hn::Add(hn::LoadU(d, to), sum) : sum, d, to);
    } else {
      hn::StoreN(adds ? hn::Add(hn::LoadN(d, to, count), sum) : sum, d, to, count);
    }
  }
}

template <int kRows>
HWY_NOINLINE void multiply_rows(int64_t rows, const Matrix<float>& a, const float* strips,
                                int64_t depth, const Matrix<float>& out, int64_t width, bool adds) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_rows<kRows - 1>(rows, a, strips, depth, out, width, adds);
  }
  for (int64_t j = 0; j < width; j += kStrip, strips += kPitch) {
    if (width - j > kLanes) {
      multiply_strip<kRows, 2>(a, strips, depth, out.first + j, out.leading, width - j, adds);
    } else {
      multiply_strip<kRows, 1>(a, strips, depth, out.first + j, out.leading, width - j, adds);
    }
  }
}

}  // namespace

void MultiplyBlock(const Product& product, const Block& block) {
  thread_local const auto strips = hwy::AllocateAligned<float>(kMostWidth / kStrip * kPitch);
  thread_local std::vector<Move> moves;
  plan_moves(product.b, block, moves);
  const int64_t k = std::ssize(product.b.rows);
  const int64_t step = ceil_div(k, ceil_div(k, kMostDepth));
  for (int64_t first = 0; first < k; first += step) {
    const int64_t depth = std::min(step, k - first);
    pack(product.b.first, product.b.rows.subspan(first, depth), moves, strips.get());
    for (int64_t i = 0; i < block.height; i += kStripRows) {
      multiply_rows<kStripRows>(block.height - i, product.a.from(block.top + i, first),
                                strips.get(), depth, product.out.from(block.top + i, block.left),
                                block.width, first > 0);
    }
  }
}

}  // namespace parity::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace parity::cpu {

HWY_EXPORT(MultiplyBlock);

// The order of each element's sum follows from k alone, so blocks may suit the number of threads.
void multiply_in_strips(ProductSizes sizes, int64_t count,
                        const std::function<Product(int64_t)>& product) {
  constexpr int64_t kProductsPerElement = 16;
  const int64_t cost = sizes.m * sizes.n * ceil_div(sizes.k, kProductsPerElement);
  const int64_t sharers = cost < 2 * kElementsPerTask ? 1 : ceil_div(thread_count(), count);
  int64_t across = ceil_div(sizes.n, kMostWidth);
  int64_t down = 1;
  // Blocks side by side each read all of the left factor, and stacked ones each pack the right.
  if (sizes.m >= sizes.n) {
    down = across % sharers == 0 ? 1 : sharers;
  } else {
    across = ceil_div(across, sharers) * sharers;
  }
  const int64_t columns = ceil_div(sizes.n, kWidestStrip / 2);
  const int64_t rows = ceil_div(sizes.m, kStripRows);
  run_ranges(count * across * down, ceil_div(cost, across * down), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const auto row = [&](int64_t i) { return std::min(rows * i / down * kStripRows, sizes.m); };
      const auto column = [&](int64_t j) {
        return std::min(columns * j / across * (kWidestStrip / 2), sizes.n);
      };
      const int64_t i = task / across % down;
      const int64_t j = task % across;
      const Block block{row(i), row(i + 1) - row(i), column(j), column(j + 1) - column(j)};
      if (block.height > 0 && block.width > 0)
        HWY_DYNAMIC_DISPATCH(MultiplyBlock)(product(task / across / down), block);
    }
  });
}

}  // namespace parity::cpu
#endif
