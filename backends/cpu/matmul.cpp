#include <cblas.h>

#include <algorithm>
#include <climits>
#include <optional>

#include "cpu/arithmetic.h"
#include "cpu/kernels.h"
#include "cpu/walk.h"

namespace parity::cpu {
namespace {

// How BLAS reads the matrices of an array in place.
struct BlasForm {
  CBLAS_TRANSPOSE transpose;
  int leading;
};

std::optional<BlasForm> blas_form(const Layout& layout) {
  const auto form = [&](size_t outer, size_t inner, auto transpose) -> std::optional<BlasForm> {
    const int64_t length = layout.shape[inner];
    const int64_t leading = layout.shape[outer] == 1 ? length : layout.strides[outer];
    const bool is_packed = length == 1 || layout.strides[inner] == 1;
    if (!is_packed || leading < length || leading > INT_MAX) return std::nullopt;
    return BlasForm{transpose, static_cast<int>(leading)};
  };
  const size_t rows = layout.shape.size() - 2;
  const auto plain = form(rows, rows + 1, CblasNoTrans);
  return plain ? plain : form(rows + 1, rows, CblasTrans);
}

struct Product {
  int m;
  int n;
  int k;
  BlasForm a;
  BlasForm b;
};

void multiply(const Product& p, const float* a, const float* b, float* out) {
  cblas_sgemm(CblasRowMajor, p.a.transpose, p.b.transpose, p.m, p.n, p.k, 1, a, p.a.leading, b,
              p.b.leading, 0, out, p.n);
}

void multiply(const Product& p, const double* a, const double* b, double* out) {
  cblas_dgemm(CblasRowMajor, p.a.transpose, p.b.transpose, p.m, p.n, p.k, 1, a, p.a.leading, b,
              p.b.leading, 0, out, p.n);
}

template <std::integral T>
void multiply(const Product& p, const T* a, const T* b, T* out) {
  const auto at = [](const T* matrix, BlasForm form, int64_t row, int64_t column) {
    if (form.transpose == CblasTrans) std::swap(row, column);
    return matrix[row * form.leading + column];
  };
  for (int64_t i = 0; i < p.m; ++i) {
    T* row = out + i * p.n;
    std::fill_n(row, p.n, 0);
    for (int64_t k = 0; k < p.k; ++k) {
      const T factor = at(a, p.a, i, k);
      for (int64_t j = 0; j < p.n; ++j)
        row[j] = Add{}(row[j], Multiply{}(factor, at(b, p.b, k, j)));
    }
  }
}

// One entry per matrix.
Layout batch_layout(const Array& x) {
  Layout layout = x.layout;
  std::fill(layout.shape.end() - 2, layout.shape.end(), 1);
  return layout;
}

}  // namespace

Array Kernels::matmul(const Array& a, const Array& b) {
  const size_t rows = a.shape().size() - 2;
  const Shape sizes{a.shape()[rows], b.shape().back(), a.shape().back()};
  require<Unsupported>(std::ranges::max(sizes) <= INT_MAX, "matrix sizes ", sizes,
                       " are past what BLAS takes");
  const Array left = blas_form(a.layout) ? a : copy(a);
  const Array right = blas_form(b.layout) ? b : copy(b);
  const Product product{static_cast<int>(sizes[0]), static_cast<int>(sizes[1]),
                        static_cast<int>(sizes[2]), *blas_form(left.layout),
                        *blas_form(right.layout)};

  Array out = allocate(a.storage, with_dim(a.shape(), -1, product.n));
  visit_storage(a.storage, [&]<class T>(T) {
    Lines batch({batch_layout(out), batch_layout(left), batch_layout(right)}, -1);
    do {
      multiply(product, data<T>(left) + batch.offset(1), data<T>(right) + batch.offset(2),
               data<T>(out) + batch.offset(0));
    } while (batch.next());
  });
  return out;
}

}  // namespace parity::cpu
