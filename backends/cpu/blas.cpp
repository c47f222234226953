#include "cpu/blas.h"

#include <cblas.h>

namespace parity::cpu {
namespace {

template <class T>
CBLAS_TRANSPOSE flag(Matrix<T> x) {
  return x.is_transposed ? CblasTrans : CblasNoTrans;
}

template <class T, class Gemm>
void call_gemm(Gemm gemm, ProductSizes sizes, Matrix<T> a, Matrix<T> b, Matrix<T> out) {
  gemm(CblasRowMajor, flag(a), flag(b), sizes.m, sizes.n, sizes.k, 1, a.first, a.leading, b.first,
       b.leading, 0, out.first, out.leading);
}

}  // namespace

void multiply(ProductSizes sizes, Matrix<float> a, Matrix<float> b, Matrix<float> out) {
  // gemm would first copy the whole of b, which a single row reads only once.
  if (sizes.m > 1) return call_gemm(cblas_sgemm, sizes, a, b, out);
  std::fill_n(out.first, sizes.n, 0);
  const auto [rows, columns] =
      b.is_transposed ? std::pair(sizes.n, sizes.k) : std::pair(sizes.k, sizes.n);
  cblas_sgemv(CblasRowMajor, b.is_transposed ? CblasNoTrans : CblasTrans, rows, columns, 1, b.first,
              b.leading, a.first, a.is_transposed ? a.leading : 1, 1, out.first, 1);
}

void multiply(ProductSizes sizes, Matrix<double> a, Matrix<double> b, Matrix<double> out) {
  call_gemm(cblas_dgemm, sizes, a, b, out);
}

}  // namespace parity::cpu
