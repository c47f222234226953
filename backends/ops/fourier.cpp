#include "ops/fourier.h"

#include <array>
#include <bit>
#include <numbers>

#include "ops/numeric.h"

namespace parity {
namespace {

// Up to this length, one matmul beats further splitting.
constexpr int64_t kDirectLength = 128;

// exp(-2 pi i turn / period) for each entry of `turns`. Whole quarter turns are exact, so that
// terms which should cancel do.
ComplexTensor roots_of_unity(const Tensor& like, const Shape& shape, const Ints& turns,
                             int64_t period) {
  std::vector<double> real;
  std::vector<double> imaginary;
  for (const int64_t turn : turns) {
    const int64_t quarters = 4 * (turn % period);
    const double angle = std::numbers::pi / 2 * (quarters % period) / period;
    const std::array cosines{std::cos(angle), -std::sin(angle), -std::cos(angle), std::sin(angle)};
    real.push_back(cosines[quarters / period]);
    imaginary.push_back(cosines[(quarters / period + 1) % 4]);
  }
  return {float_table(like.workspace(), shape, like.type(), real),
          float_table(like.workspace(), shape, like.type(), imaginary)};
}

// The matrix of exp(-2 pi i row column / period).
ComplexTensor root_matrix(const Tensor& like, int64_t rows, int64_t columns, int64_t period) {
  Ints turns(rows * columns);
  for (int64_t i = 0; i < std::ssize(turns); ++i) turns[i] = (i / columns) * (i % columns);
  return roots_of_unity(like, {rows, columns}, turns, period);
}

template <class Multiply>
ComplexTensor complex_product(const ComplexTensor& a, const ComplexTensor& b,
                              const Multiply& multiply) {
  return {multiply(a.real, b.real) - multiply(a.imaginary, b.imaginary),
          multiply(a.real, b.imaginary) + multiply(a.imaginary, b.real)};
}

ComplexTensor times(const ComplexTensor& a, const ComplexTensor& b) {
  return complex_product(a, b, [](const Tensor& x, const Tensor& y) { return x * y; });
}

ComplexTensor transposed(const ComplexTensor& x) {
  return x.map([](const Tensor& part) { return swap_axes(part, -1, -2); });
}

ComplexTensor with_length(const ComplexTensor& x, int64_t length) {
  return x.map([&](const Tensor& part) { return fit_axis(part, -1, length); });
}

// Cooley and Tukey: see the signal as a matrix, and transform its columns and then its rows.
ComplexTensor factored_transform(const ComplexTensor& x, int64_t rows, int64_t columns) {
  const ComplexTensor matrix =
      x.map([&](const Tensor& part) { return split_axis(part, -1, {rows, columns}); });
  const ComplexTensor twiddled = times(fourier_transform(transposed(matrix)),
                                       root_matrix(x.real, columns, rows, rows * columns));
  return transposed(fourier_transform(transposed(twiddled))).map([&](const Tensor& part) {
    return reshape(part, x.real.shape());
  });
}

// Bluestein: any length is a convolution with a chirp, which a longer transform can do.
ComplexTensor chirp_transform(const ComplexTensor& x, int64_t length) {
  Ints squares = axis_range(0, length);
  for (int64_t& n : squares) n = static_cast<int64_t>(static_cast<uint64_t>(n) * n % (2 * length));
  const ComplexTensor chirp = roots_of_unity(x.real, {length}, squares, 2 * length);
  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length));
  const ComplexTensor filter =
      ComplexTensor{chirp.real, -chirp.imaginary}.map([&](const Tensor& half) {
        return concat(
            {fit_axis(half, 0, padded - length + 1), flip(slice(half, 0, {1, length - 1}), 0)}, 0);
      });
  const ComplexTensor spectrum =
      times(fourier_transform(with_length(times(x, chirp), padded)), fourier_transform(filter));
  return times(with_length(inverse_fourier_transform(spectrum), length), chirp);
}

}  // namespace

ComplexTensor fourier_transform(const ComplexTensor& x) {
  if (x.real.size() == 0) return x;
  const int64_t length = x.real.dim(-1);
  if (length <= kDirectLength) {
    const ComplexTensor lines =
        x.map([](const Tensor& part) { return merge_axes(part, 0, part.rank() - 1); });
    return complex_product(lines, root_matrix(x.real, length, length, length), matmul)
        .map([&](const Tensor& part) { return reshape(part, x.real.shape()); });
  }
  auto rows = static_cast<int64_t>(std::sqrt(length));
  while (length % rows != 0) --rows;
  return rows > 1 ? factored_transform(x, rows, length / rows) : chirp_transform(x, length);
}

// Swapping the real and imaginary parts, before and after, reverses the direction.
ComplexTensor inverse_fourier_transform(const ComplexTensor& x) {
  const ComplexTensor swapped = fourier_transform({x.imaginary, x.real});
  return {swapped.imaginary / x.real.dim(-1), swapped.real / x.real.dim(-1)};
}

}  // namespace parity
