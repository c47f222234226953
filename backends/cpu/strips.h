#pragma once

#include <functional>
#include <span>

#include "cpu/blas.h"
#include "cpu/simd.h"

// f32 products whose right factor is packed into strips of columns as it is read. BLAS would pack
// the left factor too, which for a convolution is all its filters, on every run.
namespace parity::cpu {

// Row i is made of `runs`, which are all of one length, from first + rows[i]. That describes a
// plain matrix, and also the columns of a convolution without building them.
struct ScatteredMatrix {
  const float* first;
  std::span<const int64_t> rows;
  std::span<const simd::Run> runs;
  int64_t leading = 0;  // Of a plain matrix.
};

struct Product {
  Matrix<float> a;
  ScatteredMatrix b;
  Matrix<float> out;
};

// Makes product(0) to product(count - 1), on several threads.
void multiply_in_strips(ProductSizes sizes, int64_t count,
                        const std::function<Product(int64_t)>& product);

}  // namespace parity::cpu
