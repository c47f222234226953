#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "cpu/arithmetic.h"

namespace parity::cpu {

// A matrix that is packed along its rows or, if transposed, along its columns.
template <class T>
struct Matrix {
  T* first;
  int64_t leading;
  bool is_transposed = false;

  T& at(int64_t row, int64_t column) const {
    return is_transposed ? first[column * leading + row] : first[row * leading + column];
  }
  Matrix from(int64_t row, int64_t column) const {
    return {&at(row, column), leading, is_transposed};
  }
};

// An m by k matrix times a k by n one. Every size must fit an int.
struct ProductSizes {
  int64_t m;
  int64_t n;
  int64_t k;
};

// out = a b, on the calling thread. `out` is not transposed.
void multiply(ProductSizes sizes, Matrix<float> a, Matrix<float> b, Matrix<float> out);
void multiply(ProductSizes sizes, Matrix<double> a, Matrix<double> b, Matrix<double> out);

template <std::integral T>
void multiply(ProductSizes sizes, Matrix<T> a, Matrix<T> b, Matrix<T> out) {
  for (int64_t i = 0; i < sizes.m; ++i) {
    T* row = &out.at(i, 0);
    std::fill_n(row, sizes.n, 0);
    for (int64_t k = 0; k < sizes.k; ++k) {
      const T factor = a.at(i, k);
      for (int64_t j = 0; j < sizes.n; ++j) row[j] = Add{}(row[j], Multiply{}(factor, b.at(k, j)));
    }
  }
}

}  // namespace parity::cpu
