#include <climits>
#include <optional>

#include "cpu/blas.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/strips.h"
#include "cpu/threads.h"
#include "cpu/walk.h"

namespace parity::cpu {
namespace {

// Each part packs the other operand again, so parts are few and large.
constexpr int64_t kLeastPartProducts = 1 << 20;
constexpr int64_t kPartWidth = 512;
// BLAS kernels work on blocks of up to this many rows or columns.
constexpr int64_t kBlockWidth = 16;
// With fewer, converting the other operand costs more than it saves.
constexpr int64_t kFewestRowsToConvert = 4;
// So many elements stay in the cache from being copied to being read.
constexpr int64_t kPanelElements = 1 << 17;

// How the matrices of an array lie, where BLAS can read them in place.
struct Form {
  int64_t leading;
  bool is_transposed;
};

std::optional<Form> form_of(const Layout& layout) {
  const auto form = [&](size_t outer, size_t inner, bool is_transposed) -> std::optional<Form> {
    const int64_t length = layout.shape[inner];
    const int64_t leading = layout.shape[outer] == 1 ? length : layout.strides[outer];
    const bool is_packed = length == 1 || layout.strides[inner] == 1;
    if (!is_packed || leading < length || leading > INT_MAX) return std::nullopt;
    return Form{leading, is_transposed};
  };
  const size_t rows = layout.shape.size() - 2;
  const auto plain = form(rows, rows + 1, false);
  return plain ? plain : form(rows + 1, rows, true);
}

// One entry per matrix.
Layout batch_layout(const Array& x) {
  Layout layout = x.layout;
  std::fill(layout.shape.end() - 2, layout.shape.end(), 1);
  return layout;
}

// Each product is split along the longer side of its result, into parts of this width.
int64_t part_width(ProductSizes sizes) {
  const int64_t side = std::max(sizes.m, sizes.n);
  // For fewer rows, reading the other operand takes all the time.
  if (std::max(sizes.m, kBlockWidth) * sizes.n < 2 * ceil_div(kLeastPartProducts, sizes.k))
    return side;
  const int64_t parts = 2 * ceil_div(side, 2 * kPartWidth);
  return ceil_div(side, parts * kBlockWidth) * kBlockWidth;
}

// For a few rows times one large matrix that BLAS cannot read in place. Copying the whole matrix
// first would cost more than the product, and double the memory.
template <class T>
void multiply_by_panels(ProductSizes sizes, Matrix<T> a, const Array& b, Matrix<T> out) {
  const int64_t width = ceil_div(kPanelElements, sizes.k);
  const int64_t down = b.layout.strides[b.shape().size() - 2];
  const int64_t across = b.layout.strides.back();
  run_tasks(ceil_div(sizes.n, width), [&](int64_t task) {
    const int64_t first = task * width;
    const int64_t count = std::min(width, sizes.n - first);
    const auto scratch = allocate_bytes(count * sizes.k * sizeof(T));
    auto* const panel = reinterpret_cast<T*>(scratch.get());
    for (int64_t j = 0; j < count; ++j)
      copy_elements(data<T>(b) + (first + j) * across, down, panel + j * sizes.k, sizes.k);
    multiply({sizes.m, count, sizes.k}, a, Matrix<T>{panel, sizes.k, true}, out.from(0, first));
  });
}

// Of a dense array.
double largest_magnitude(const Array& x) {
  return visit_storage(x.storage, [&]<class T>(T) {
    return in_vectors([values = data<T>(x), count = element_count(x.shape())] {
      T low = 0;
      T high = 0;
      for (int64_t i = 0; i < count; ++i) {
        low = std::min(low, values[i]);
        high = std::max(high, values[i]);
      }
      return std::max(-static_cast<double>(low), static_cast<double>(high));
    });
  });
}

// The float type in which every partial sum of a product of integers is exact, and fits their
// storage.
std::optional<DType> exact_float_for(const Array& a, const Array& b) {
  const double most =
      largest_magnitude(a) * largest_magnitude(b) * static_cast<double>(a.shape().back());
  if (most >= std::min(0x1p53, static_cast<double>(integer_max(a.storage)))) return std::nullopt;
  return most <= 0x1p24 ? DType::Float32 : DType::Float64;
}

}  // namespace

Array Kernels::matmul(const Array& a, const Array& b) {
  const ProductSizes sizes{a.shape()[a.shape().size() - 2], b.shape().back(), a.shape().back()};
  require<Unsupported>(std::max({sizes.m, sizes.n, sizes.k}) <= INT_MAX, "matrices of ", a.shape(),
                       " and ", b.shape(), " are past what BLAS takes");
  // Only floats have fast kernels.
  if (!is_float(a.storage) && std::min(sizes.m, sizes.n) >= kFewestRowsToConvert) {
    const Array dense_a = a.layout.is_dense() ? a : copy(a);
    const Array dense_b = b.layout.is_dense() ? b : copy(b);
    if (const auto type = exact_float_for(dense_a, dense_b))
      return Kernels::cast(
          Kernels::matmul(Kernels::cast(dense_a, *type), Kernels::cast(dense_b, *type)), a.storage);
  }
  const Array left = form_of(a.layout) ? a : copy(a);
  const Form left_form = *form_of(left.layout);
  Array out = allocate(a.storage, with_dim(a.shape(), -1, sizes.n));
  const bool is_one_thin_product =
      sizes.m <= kBlockWidth && element_count(out.shape()) == sizes.m * sizes.n;
  if (!form_of(b.layout) && is_one_thin_product && sizes.n * sizes.k > kPanelElements) {
    visit_storage(a.storage, [&]<class T>(T) {
      multiply_by_panels<T>(sizes, {data<T>(left), left_form.leading, left_form.is_transposed}, b,
                            {data<T>(out), sizes.n});
    });
    return out;
  }
  const Array right = form_of(b.layout) ? b : copy(b);
  const Form right_form = *form_of(right.layout);

  const Lines batches({batch_layout(out), batch_layout(left), batch_layout(right)}, -1);
  if (a.storage == DType::Float32 && sizes.n > 1 && !right_form.is_transposed) {
    Ints rows(sizes.k);
    for (int64_t i = 0; i < sizes.k; ++i) rows[i] = i * right_form.leading;
    const simd::Run whole_row{0, 0, sizes.n};
    multiply_in_strips(sizes, batches.count(), [&](int64_t index) -> Product {
      const auto offsets = batches.offsets_of(index);
      return {{data<float>(left) + offsets[1], left_form.leading, left_form.is_transposed},
              {data<float>(right) + offsets[2], rows, {&whole_row, 1}, right_form.leading},
              {data<float>(out) + offsets[0], sizes.n}};
    });
    return out;
  }
  const int64_t width = part_width(sizes);
  const int64_t parts = ceil_div(std::max(sizes.m, sizes.n), width);
  // A multiply-add in BLAS costs a small share of an element elsewhere.
  const int64_t cost = sizes.m * sizes.n / parts * ceil_div(sizes.k, 32) + 1;
  visit_storage(a.storage, [&]<class T>(T) {
    run_ranges(batches.count() * parts, cost, [&](int64_t begin, int64_t end) {
      Lines batch = batches;
      batch.skip(begin / parts);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t start = task % parts * width;
        const bool splits_rows = sizes.m >= sizes.n;
        const int64_t row = splits_rows ? start : 0;
        const int64_t column = splits_rows ? 0 : start;
        ProductSizes part = sizes;
        int64_t& side = splits_rows ? part.m : part.n;
        side = std::min(width, side - start);
        multiply(
            part,
            Matrix<T>{data<T>(left) + batch.offsets[1], left_form.leading, left_form.is_transposed}
                .from(row, 0),
            Matrix<T>{data<T>(right) + batch.offsets[2], right_form.leading,
                      right_form.is_transposed}
                .from(0, column),
            Matrix<T>{data<T>(out) + batch.offsets[0], sizes.n}.from(row, column));
        if ((task + 1) % parts == 0) batch.next();
      }
    });
  });
  return out;
}

}  // namespace parity::cpu
