// The part of NoisyPrimitives that adds up many terms: reductions, products and convolutions.

#include "judge/bounds/extent.h"
#include "judge/bounds/noisy_primitives.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

// Deviations past this many elements are worked out again in each run.
constexpr int64_t kMostKeptElements = int64_t{1} << 27;
constexpr int kTf32MantissaBits = 10;

// Winograd's method for 3 by 3 filters, in its usual tiles of 4 by 4, errs this much more than a
// plain sum. It pays only at stride 1, and only where a filter reads several channels.
double error_of_usual_algorithms(const Window& window, int64_t channels) {
  const Ints ones{1, 1};
  const bool suits_winograd = window.kernel == Shape{3, 3} && window.strides == ones &&
                              window.dilations == ones && channels > 1;
  return suits_winograd ? kWinogradError : 1;
}

// For each element of dense `x`, the largest size in its block. See CoarseFactor.
template <class T>
Array peaks_of_blocks(const Array& x, int64_t block) {
  const Array peaks = new_array(x.storage, x.shape());
  const int64_t count = element_count(x.shape());
  const int64_t row = block > 0 ? x.shape().back() : count;
  for (int64_t start = 0, end = 0; start < count; start = end) {
    end = start + std::min(block > 0 ? block : row, row - start % row);
    T peak = 0;
    for (int64_t i = start; i < end; ++i) peak = std::max(peak, kFiniteSize<T>(cpu::data<T>(x)[i]));
    std::fill(cpu::data<T>(peaks) + start, cpu::data<T>(peaks) + end, peak);
  }
  return peaks;
}

bool is_same_memory(const Array& a, const Array& b) {
  return a.storage == b.storage && a.shape() == b.shape() && a.layout.strides == b.layout.strides &&
         visit_float(a.storage, [&]<class T>(T) { return cpu::data<T>(a) == cpu::data<T>(b); });
}

}  // namespace

bool NoisyPrimitives::add_sum_noise(const Array& y, const Measure& measure, double factor) {
  if (!is_float(y.storage)) return false;
  if (noise_.is_silent()) {
    kept_elements_ += element_count(y.shape());
    kept_sums_.push_back(kept_elements_ <= kMostKeptElements ? KeptSum{y.shape(), measure()}
                                                             : KeptSum{});
    return false;
  }
  // Noise may have sent this run down another branch.
  const size_t index = next_sum_++;
  const KeptSum* kept_sum = index < kept_sums_.size() ? &kept_sums_[index] : nullptr;
  const bool is_kept = kept_sum != nullptr && kept_sum->shape == y.shape() &&
                       (!kept_sum->deviations || kept_sum->deviations->storage == y.storage);
  const std::optional<Array> deviations = is_kept ? kept_sum->deviations : measure();
  visit_float(y.storage, [&]<class T>(T) {
    const Grid<T> kept(arithmetic_.kept_format(y.storage));
    const T share = deviations ? static_cast<T>(factor) : 0;
    noise_.add<T>(y, deviations.value_or(y), y, [=](T sum, T deviation, T) {
      return std::max(share * deviation, kept.rounding_unless_held(sum));
    });
  });
  return deviations.has_value();
}

void NoisyPrimitives::add_product_noise(const Array& y, int64_t terms, const Measure& measure) {
  last_product_terms_ = add_sum_noise(y, measure, algorithm_error_) ? terms : 0;
  last_product_ = y.buffer;
  has_multiplied_ |= is_float(y.storage);
}

// A variance may be found in one pass, as the mean square less the squared mean. Its error is then
// that of the larger sum.
void NoisyPrimitives::add_one_pass_noise(const Array& y, const Array& x, int64_t terms) {
  const std::optional<Array> sums = std::exchange(last_sum_, y);
  if (x.buffer != last_squared_difference_.lock() || !sums || sums->shape() != y.shape() ||
      sums->storage != y.storage)
    return;
  visit_float(y.storage, [&]<class T>(T) {
    const auto count = static_cast<T>(terms);
    const T unit = static_cast<T>(kRelativeDeviation) * std::sqrt(count / 3 + 2) *
                   Grid<T>(arithmetic_.work_format(y.storage)).unit_roundoff();
    noise_.add<T>(y, *sums, y, [=](T squares, T sum, T) {
      return unit * std::min(sum * sum / count, static_cast<T>(kMostOnePassLoss) * squares);
    });
  });
}

Array NoisyPrimitives::reduce(ReduceOp op, const Array& x, int64_t axis) {
  const Array y = plain_->reduce(op, x, axis);
  if (op == ReduceOp::Min || op == ReduceOp::Max) {
    has_met_kink_ |= is_float(x.storage);
    last_extreme_ = y.buffer;
  } else {
    add_sum_noise(y, [&] { return deviations_.along_axis(op, x, axis, y, has_running_mean_); });
  }
  if (op == ReduceOp::Sum && is_float(y.storage)) add_one_pass_noise(y, x, x.shape()[axis]);
  return y;
}

Array NoisyPrimitives::scan(ReduceOp op, const Array& x, int64_t axis) {
  const Array y = plain_->scan(op, x, axis);
  add_sum_noise(y, [&] { return deviations_.along_axis(op, x, axis, y); });
  return y;
}

Array NoisyPrimitives::scatter(ScatterOp op, const Array& x, const Array& indices,
                               const Array& updates, int64_t axis) {
  const Array y = plain_->scatter(op, x, indices, updates, axis);
  has_met_kink_ |= op == ScatterOp::Min || op == ScatterOp::Max;
  if (op == ScatterOp::Add || op == ScatterOp::Mul)
    add_sum_noise(y, [&] { return deviations_.scatter(op, x, indices, updates, axis, y); });
  return y;
}

Array NoisyPrimitives::as_factor(const Array& x) {
  if (arithmetic_.precision != WorkingPrecision::TF32 || !is_float(x.storage) ||
      arithmetic_.work_format(x.storage) != DType::Float32 || noise_.is_silent()) {
    return x;
  }
  const Extent extent(*plain_, x);
  const Array factor = new_array(x.storage, extent.line().shape());
  visit_float(x.storage, [&]<class T>(T) {
    const Grid<T> tf32(kTf32MantissaBits, float_format(DType::Float32).min_exponent());
    const auto scale = static_cast<T>(noise_.shrinks_factors() ? 1 - kTf32Shrinkage : 1);
    cpu::map<T, T>(factor, extent.line(),
                   [=](T value) { return tf32.holds(value) ? value : value * scale; });
    noise_.add<T>(factor, extent.line(), factor,
                  [=](T, T value, T) { return tf32.rounding_unless_held(value); });
  });
  return extent.shaped(factor);
}

Array NoisyPrimitives::as_coarse_factor(const Array& x) {
  if (!coarse_factor_ || !is_float(x.storage) || noise_.is_silent()) return x;
  const auto [type, block] = *coarse_factor_;
  const Array factor = plain_->assemble(x.shape(), {{x, whole_region(x.shape())}});
  visit_float(x.storage, [&]<class T>(T) {
    if (is_float(type)) {
      const Grid<T> grid(type);
      return noise_.add<T>(factor, x, x,
                           [=](T, T value, T) { return grid.rounding_unless_held(value); });
    }
    const Array peaks = peaks_of_blocks<T>(factor, block);
    const auto per_peak =
        static_cast<T>(kRoundingDeviation / static_cast<double>(integer_max(type)));
    // A value far below one step is lost, and that is all of its error.
    noise_.add<T>(factor, x, peaks,
                  [=](T, T value, T peak) { return std::min(per_peak * peak, std::abs(value)); });
  });
  return factor;
}

std::optional<Array> NoisyPrimitives::product_of(const Array& a, const Array& b,
                                                 const Window& window, const Measure& multiply) {
  if (std::exchange(has_met_product_, true) || !is_float(a.storage)) return multiply();
  if (first_product_ && is_same_memory(a, first_product_->a) &&
      is_same_memory(b, first_product_->b) && window == first_product_->window) {
    const Extent kept(*plain_, first_product_->y);
    return kept.shaped(kept.copy());
  }
  std::optional<Array> y = multiply();
  if (y && noise_.is_silent()) first_product_ = {a, b, window, *y};
  return y;
}

Array NoisyPrimitives::matmul(const Array& a, const Array& b) {
  is_unpacking_ = false;
  const Array left = as_coarse_factor(as_factor(a));
  const Array right = as_factor(b);
  const Array y = product_of(left, right, {}, [&] { return plain_->matmul(left, right); }).value();
  add_product_noise(y, a.shape().back(), [&] { return deviations_.matmul(a, b, y); });
  return y;
}

Array NoisyPrimitives::unfold(const Array& x, const Window& window, Scalar padding) {
  algorithm_error_ = error_of_usual_algorithms(window, x.shape()[1]);
  return plain_->unfold(x, window, padding);
}

Array NoisyPrimitives::fold(const Array& columns, const Window& window) {
  const Array y = plain_->fold(columns, window);
  add_sum_noise(y, [&] { return deviations_.fold(columns, window, y); });
  return y;
}

std::optional<Array> NoisyPrimitives::convolve(const Array& x, const Array& filters,
                                               const Window& window) {
  const Array image = as_factor(x);
  const Array weights = as_factor(filters);
  const std::optional<Array> y =
      product_of(image, weights, window, [&] { return plain_->convolve(image, weights, window); });
  if (!y) return y;
  algorithm_error_ = error_of_usual_algorithms(window, filters.shape()[1]);
  const bool sums_taps = algorithm_error_ == 1;
  add_product_noise(*y, element_count(sub_shape(filters.shape(), 1)),
                    [&] { return deviations_.convolve(x, filters, window, *y, sums_taps); });
  return y;
}

}  // namespace parity::bounds
