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
constexpr int64_t kWidestVector = 16;
// Up to this many left rows, packing would take longer than the product. The right factor is then
// read where it lies, a few rows at a time, while the next few are fetched.
constexpr int64_t kMostThinRows = 24;
constexpr int64_t kThinDepth = 16;
// The results that those few rows add to stay in the first cache.
constexpr int64_t kMostThinResults = 6144;
// Both edges of a block are moved to whole vectors.
constexpr int64_t kThinRoom = kMostThinResults + 2 * kWidestVector * kMostThinRows;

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

// Each move is at most one vector of a row.
void plan_moves(const ScatteredMatrix& b, const Block& block, std::vector<simd::Run>& moves) {
  moves.clear();
  for (int64_t j = 0; j < block.width; j += moves.back().count) {
    const int64_t column = block.left + j;
    const int64_t run = b.runs.front().count;
    moves.push_back({j / kStrip * kPitch + j % kStrip, b.runs[column / run].from + column % run,
                     std::min({kLanes, run - column % run, kStrip - j % kStrip, block.width - j})});
  }
  // Whatever lay past the last column could be subnormal, and slow.
  if (block.width % kLanes != 0) moves.push_back({moves.back().to + moves.back().count, 0, 0});
}

void pack(const float* first, std::span<const int64_t> rows, std::span<const simd::Run> moves,
          float* strips) {
  constexpr size_t kRowsAhead = 4;
  const Floats d;
  for (size_t i = 0; i < rows.size(); ++i, strips += kStrip) {
    const float* row = first + rows[i];
    const float* later = first + rows[std::min(i + kRowsAhead, rows.size() - 1)];
    for (const simd::Run& move : moves) {
      hwy::Prefetch(later + move.from);
      const float* from = row + move.from;
      hn::StoreU(move.count == kLanes ? hn::LoadU(d, from) : hn::LoadN(d, from, move.count), d,
                 strips + move.to);
    }
  }
}

// Part of the right factor.
struct Strips {
  const float* first;
  int64_t depth;
  int64_t down = kStrip;
  int64_t across = kPitch;
  int64_t ahead = 0;  // From each element to one that is to be fetched.
};

template <int kRows, int kVectors, bool kFetches>
HWY_INLINE void multiply_strip(const Matrix<float>& a, const Strips& b, float* out,
                               int64_t out_step, int64_t width, bool adds) {
  const Floats d;
  const int64_t down = a.is_transposed ? 1 : a.leading;
  const int64_t along = a.is_transposed ? a.leading : 1;
  std::array<std::array<hn::Vec<Floats>, kVectors>, kRows> sums;
  HWY_UNROLL(16)
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);
  const float* left = a.first;
  const float* strip = b.first;
  HWY_UNROLL(4) for (int64_t k = 0; k < b.depth; ++k, strip += b.down, left += along) {
    const auto low = hn::LoadU(d, strip);
    const auto high = hn::LoadU(d, strip + (kVectors - 1) * kLanes);
    if constexpr (kFetches) {
      hwy::Prefetch(strip + b.ahead);
      if constexpr (kVectors * kLanes > kWidestVector) hwy::Prefetch(strip + b.ahead + kLanes);
    }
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

template <int kRows, bool kFetches>
HWY_NOINLINE void multiply_rows(int64_t rows, const Matrix<float>& a, Strips b,
                                const Matrix<float>& out, int64_t width, bool adds) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_rows<kRows - 1, kFetches>(rows, a, b, out, width, adds);
  }
  const float* const first = b.first;
  for (int64_t j = 0; j < width; j += kStrip) {
    b.first = first + j / kStrip * b.across;
    if (width - j > kLanes) {
      multiply_strip<kRows, 2, kFetches>(a, b, out.first + j, out.leading, width - j, adds);
    } else {
      multiply_strip<kRows, 1, kFetches>(a, b, out.first + j, out.leading, width - j, adds);
    }
  }
}

// Adds the terms from `first` on.
void multiply_part(const Product& product, const Block& block, int64_t first, const Strips& b) {
  for (int64_t i = 0; i < block.height; i += kStripRows) {
    const auto multiply =
        i == 0 && b.ahead > 0 ? multiply_rows<kStripRows, true> : multiply_rows<kStripRows, false>;
    multiply(block.height - i, product.a.from(block.top + i, first), b,
             product.out.from(block.top + i, block.left), block.width, first > 0);
  }
}

}  // namespace

void MultiplyBlock(const Product& product, const Block& block) {
  thread_local const auto strips = hwy::AllocateAligned<float>(kMostWidth / kStrip * kPitch);
  thread_local std::vector<simd::Run> moves;
  plan_moves(product.b, block, moves);
  const int64_t k = std::ssize(product.b.rows);
  const int64_t step = ceil_div(k, ceil_div(k, kMostDepth));
  for (int64_t first = 0; first < k; first += step) {
    const int64_t depth = std::min(step, k - first);
    pack(product.b.first, product.b.rows.subspan(first, depth), moves, strips.get());
    multiply_part(product, block, first, {strips.get(), depth});
  }
}

// The block's width is whole vectors.
void MultiplyThinBlock(const Product& product, const Block& block) {
  const ScatteredMatrix& b = product.b;
  const int64_t k = std::ssize(b.rows);
  // Summed in place, a row's ends would be fetched away by the neighbouring thread at every step.
  thread_local const auto sums = hwy::AllocateAligned<float>(kThinRoom);
  const Product own{product.a.from(block.top, 0), b, {sums.get(), block.width}};
  for (int64_t first = 0; first < k; first += kThinDepth) {
    const int64_t depth = std::min(kThinDepth, k - first);
    const int64_t ahead = std::min(kThinDepth, k - first - depth) * b.leading;
    multiply_part(own, {0, block.height, 0, block.width}, first,
                  {b.first + b.rows[first] + block.left, depth, b.leading, kStrip, ahead});
  }
  for (int64_t i = 0; i < block.height; ++i)
    std::copy_n(sums.get() + i * block.width, block.width,
                product.out.from(block.top + i, block.left).first);
}

}  // namespace parity::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace parity::cpu {

HWY_EXPORT(MultiplyBlock);
HWY_EXPORT(MultiplyThinBlock);

namespace {

void multiply_thin(const Product& product, const Block& block) {
  const int64_t rest = block.width % kWidestVector;
  const int64_t whole = block.width - rest;
  HWY_DYNAMIC_DISPATCH(MultiplyThinBlock)(product, {block.top, block.height, block.left, whole});
  if (rest > 0)
    HWY_DYNAMIC_DISPATCH(MultiplyBlock)(product,
                                        {block.top, block.height, block.left + whole, rest});
}

}  // namespace

// No block's edge changes the order of a sum, so blocks may suit the number of threads.
void multiply_in_strips(ProductSizes sizes, int64_t count,
                        const std::function<Product(int64_t)>& product) {
  constexpr int64_t kProductsPerElement = 16;
  const bool is_thin = sizes.m <= kMostThinRows && product(0).b.leading > 0;
  // For fewer rows, reading the right factor takes all the time.
  const int64_t cost =
      std::max(sizes.m, kStripRows) * sizes.n * ceil_div(sizes.k, kProductsPerElement);
  const int64_t sharers = cost < 2 * kElementsPerTask ? 1 : ceil_div(thread_count(), count);
  int64_t across = ceil_div(sizes.n, is_thin ? kMostThinResults / sizes.m : kMostWidth);
  int64_t down = 1;
  // Blocks side by side each read all of the left factor, and stacked ones each pack the right.
  if (sizes.m >= sizes.n && !is_thin) {
    down = across % sharers == 0 ? 1 : sharers;
  } else {
    across = ceil_div(across, sharers) * sharers;
  }
  const int64_t columns = ceil_div(sizes.n, kWidestVector);
  const int64_t rows = ceil_div(sizes.m, kStripRows);
  run_ranges(count * across * down, ceil_div(cost, across * down), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const auto row = [&](int64_t i) { return std::min(rows * i / down * kStripRows, sizes.m); };
      const auto column = [&](int64_t j) {
        return std::min(columns * j / across * kWidestVector, sizes.n);
      };
      const int64_t i = task / across % down;
      const int64_t j = task % across;
      const Block block{row(i), row(i + 1) - row(i), column(j), column(j + 1) - column(j)};
      if (block.height == 0 || block.width == 0) continue;
      const Product own = product(task / across / down);
      is_thin ? multiply_thin(own, block) : HWY_DYNAMIC_DISPATCH(MultiplyBlock)(own, block);
    }
  });
}

}  // namespace parity::cpu
#endif
