#include "judge/bounds/sum_deviations.h"

#include <unordered_map>
#include "cpu/walk.h"
#include "judge/bounds/extent.h"
#include "judge/bounds/swelling.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

template <class T>
std::span<const T> elements_of(const Array& dense) {
  return {cpu::data<T>(dense), static_cast<size_t>(element_count(dense.shape()))};
}

// The largest power of two that divides every element. 0 where some element is so long that
// nothing computed from it will be exact, which ordinary data shows at once.
double grain_of(const Extent& x) {
  return visit_float(x.line().storage, [&]<class T>(T) {
    double grain = INFINITY;
    for (const double value : elements_of<T>(x.line())) {
      if (value == 0 || !std::isfinite(value)) continue;
      const int length = 53 - std::countr_zero(std::bit_cast<uint64_t>(value) | uint64_t{1} << 52);
      grain = std::min(grain, std::ldexp(1.0, std::ilogb(value) + 1 - length));
      if (std::abs(value) > std::ldexp(grain, kMostBitsOfExactTerms)) return 0.0;
    }
    return grain;
  });
}

// Multiples of `grain` add up exactly while their magnitudes stay below this.
double largest_exact_sum(double grain, DType format) {
  const FloatFormat& own = float_format(format);
  return grain < std::ldexp(1.0, own.min_exponent()) ? 0 : std::ldexp(grain, own.mantissa_bits + 1);
}

bool is_uniform(const Extent& x) {
  return visit_float(x.line().storage, [&]<class T>(T) {
    const std::span<const T> all = elements_of<T>(x.line());
    return std::ranges::adjacent_find(all, std::not_equal_to{}) == all.end();
  });
}

// The chance that two terms of a product's last element are equal, and not zero. An attention over
// few different tokens has many such.
double share_of_equal_terms(const Array& a, const Array& b) {
  const int64_t count = a.shape().back();
  const auto line = [&](const Array& x, size_t axis) {
    int64_t start = 0;
    for (size_t i = 0; i < x.shape().size(); ++i)
      start += i == axis ? 0 : (x.shape()[i] - 1) * x.layout.strides[i];
    return std::pair(start, x.layout.strides[axis]);
  };
  const auto [row, along_row] = line(a, a.shape().size() - 1);
  const auto [column, along_column] = line(b, b.shape().size() - 2);
  std::unordered_map<double, double> seen;
  double pairs = 0;
  visit_float(a.storage, [&]<class T>(T) {
    for (int64_t k = 0; k < count; ++k) {
      const double term =
          cpu::data<T>(a)[row + k * along_row] * cpu::data<T>(b)[column + k * along_column];
      if (std::isnormal(term)) pairs += 2 * seen[term]++;
    }
  });
  return pairs / std::pow(count, 2);
}

// An operand's squares, in its own layout.
struct Squares {
  Array array;
  double scale;  // Each element was multiplied by this first, so that no square overflows.
};

Squares squares_of(const Extent& x) {
  // A sum of a million products of two such squares is still a float.
  constexpr int kTopExponent = 25;
  const Array out = new_array(x.line().storage, x.line().shape());
  return visit_float(out.storage, [&]<class T>(T) {
    const T largest = x.largest<T>(kFiniteSize<T>);
    // The product of two scales must be a number too.
    constexpr int kMostShift = std::numeric_limits<T>::max_exponent / 2 - 1;
    const int shift = largest > 0 ? kTopExponent - std::ilogb(largest) : 0;
    const T scale = std::ldexp(T{1}, std::min(shift, kMostShift));
    cpu::map<T, T>(out, x.line(), [=](T value) {
      // Subnormal squares would add nothing, and make the product a hundred times slower.
      const T square = (value * scale) * (value * scale);
      return square < std::numeric_limits<T>::min() ? 0 : square;
    });
    return Squares{x.shaped(out), scale};
  });
}

// A smooth signal is much the same under each tap of a filter, so taps of one sign move a partial
// sum as one large term would. This scales each channel's taps up to that size.
Array with_taps_in_step(Primitives& cpu, const Array& filters) {
  const int64_t taps = element_count(sub_shape(filters.shape(), 2));
  if (taps <= 1) return filters;
  const Array dense = cpu.assemble(filters.shape(), {{filters, whole_region(filters.shape())}});
  visit_float(dense.storage, [&]<class T>(T) {
    for (int64_t start = 0; start < element_count(dense.shape()); start += taps) {
      const std::span<T> own(cpu::data<T>(dense) + start, taps);
      double sum = 0;
      double squares = 0;
      for (const double tap : own) {
        sum += tap;
        squares += tap * tap;
      }
      if (!(sum * sum > squares)) continue;
      const auto gain = static_cast<T>(std::abs(sum) / std::sqrt(squares));
      for (T& tap : own) tap *= gain;
    }
  });
  return dense;
}

Array magnitudes_of(const Extent& x) {
  const Array out = new_array(x.line().storage, x.line().shape());
  visit_float(out.storage, [&]<class T>(T) {
    cpu::map<T, T>(out, x.line(), [](T value) { return std::abs(value); });
  });
  return x.shaped(out);
}

template <class Work>
constexpr DType kFormatOf = sizeof(Work) == 2   ? DType::Float16
                            : sizeof(Work) == 4 ? DType::Float32
                                                : DType::Float64;

// Adds one term after another in the format Work, and follows the error that this makes.
template <class Work>
class RunningSum {
 public:
  void add(double term) {
    if (term == 0) return;
    ++count_;
    rounded_ += static_cast<Work>(term);
    exact_ += term;
    mass_ += std::abs(term);
    squares_ += exact_ * exact_;
  }

  // Rounding each partial sum gives the first part. The mass stands for the partial sums of other
  // orders. Terms that are equal, or too small to change the sum, err all in one direction, which
  // only the real error shows.
  double deviation() const {
    if (count_ < 2) return 0;
    const auto flushed = static_cast<double>(std::min<Wide>(
        mass_, static_cast<Wide>(count_) *
                   (sizeof(Work) == 2 ? grid().last_place(0) : grid().least_normal())));
    return std::max({random(), flushed / 4, known() / kKnownErrorsPerDeviation});
  }

  bool has_lost_terms() const { return count_ > 1 && known() > kBoundInDeviations / 2 * random(); }
  double mass() const { return static_cast<double>(mass_); }

 private:
  using Wide = std::conditional_t<sizeof(Work) <= 4, double, long double>;

  double known() const {
    return static_cast<double>(std::abs(static_cast<Wide>(rounded_) - exact_));
  }
  double random() const {
    return static_cast<double>(kRelativeDeviation * grid().unit_roundoff() *
                               std::sqrt(squares_ + mass_ * mass_));
  }

  static const Grid<double>& grid() {
    static const Grid<double> kGrid(kFormatOf<Work>);
    return kGrid;
  }

  int64_t count_ = 0;
  Work rounded_ = 0;
  Wide exact_ = 0;
  Wide mass_ = 0;
  Wide squares_ = 0;
};

// `out` has one element for a reduction, and one for each term for a scan. Returns whether terms
// were lost.
template <class Work, class T>
bool deviations_of_sums(cpu::Line<T> terms, int64_t length, cpu::Line<T> out, bool is_scan,
                        double exact_mass) {
  RunningSum<Work> forward;
  RunningSum<Work> backward;
  for (int64_t i = 0; i < length; ++i) {
    forward.add(terms[i]);
    if (is_scan) {
      out[i] = forward.mass() < exact_mass ? 0 : static_cast<T>(forward.deviation());
    } else {
      backward.add(terms[length - 1 - i]);
    }
  }
  if (is_scan) return forward.has_lost_terms();
  const double deviation = std::max(forward.deviation(), backward.deviation());
  out[0] = forward.mass() < exact_mass ? 0 : static_cast<T>(deviation);
  return forward.has_lost_terms() || backward.has_lost_terms();
}

}  // namespace

Array SumDeviations::from_squares(Array squares, double scale, const Array& y, int64_t terms,
                                  double equal_share) const {
  visit_float(y.storage, [&]<class T>(T) {
    const Grid<T> work(arithmetic_.sum_format(y.storage));
    const double unit = kRelativeDeviation * work.unit_roundoff();
    const auto count = static_cast<double>(terms);
    // Each partial sum is rounded. They grow evenly to the result, and wander about that line by
    // the root of the squares. The errors of equal terms add up, and do not cancel.
    const double coherence =
        std::min(kCoherenceOfEqualTerms, kCoherenceOfRepeatedTerms * std::sqrt(equal_share));
    const double of_result = unit * std::sqrt(count / 3 + std::pow(coherence * count, 2));
    // Subnormals of float16 are kept, so what is lost there is only their rounding.
    const bool is_narrow = arithmetic_.sum_format(y.storage) == DType::Float16;
    const double flushed =
        is_narrow ? std::sqrt(count) * 4 * work.last_place(0) : count * work.least_normal();
    cpu::map<T, T>(squares, squares, y, [=](T square, T sum) {
      const double size = std::sqrt(count * square) / scale;
      const double wander = unit * size;
      const double growth = of_result * std::abs(sum);
      // Near enough to the root of their squares, which could overflow.
      const double both = std::max(wander, growth) + 0.4 * std::min(wander, growth);
      return static_cast<T>(std::max(both, std::min(size + std::abs(sum), flushed) / 4));
    });
  });
  return squares;
}

bool SumDeviations::is_exact(const Array& squares, double scale, int64_t terms,
                             double grain) const {
  const double limit = largest_exact_sum(grain, arithmetic_.sum_format(squares.storage)) * scale;
  return visit_float(squares.storage, [&]<class T>(T) {
    return std::ranges::all_of(elements_of<T>(squares), [&](T square) {
      return std::sqrt(static_cast<double>(terms) * square) < limit;
    });
  });
}

std::optional<Array> SumDeviations::matmul(const Array& a, const Array& b, const Array& y) const {
  const Extent left(cpu_, a);
  const Extent right(cpu_, b);
  const Squares p = squares_of(left);
  const Squares q = squares_of(right);
  const Array squares = cpu_.matmul(p.array, q.array);
  const int64_t terms = a.shape().back();
  const double grain = grain_of(left);
  if (grain > 0 && is_exact(squares, p.scale * q.scale, terms, grain * grain_of(right)))
    return std::nullopt;
  const double scale = p.scale * q.scale;
  return from_squares(with_swelling_of_matmul(cpu_, squares, scale, a, b), scale, y, terms,
                      is_uniform(left) || is_uniform(right) ? 1 : share_of_equal_terms(a, b));
}

// Winograd's method and the FFT round even whole numbers, so no convolution counts as exact.
std::optional<Array> SumDeviations::convolve(const Array& x, const Array& filters,
                                             const Window& window, const Array& y,
                                             bool sums_taps) const {
  const Extent image(cpu_, x);
  const Extent weights(cpu_, sums_taps ? with_taps_in_step(cpu_, filters) : filters);
  const Squares p = squares_of(image);
  const Squares q = squares_of(weights);
  const double scale = p.scale * q.scale;
  Array squares = cpu_.convolve(p.array, q.array, window).value();
  if (sums_taps) squares = with_swelling_of_convolution(cpu_, squares, scale, x, filters, window);
  return from_squares(std::move(squares), scale, y, element_count(sub_shape(filters.shape(), 1)),
                      is_uniform(image) || is_uniform(Extent(cpu_, filters)) ? 1 : 0);
}

std::optional<Array> SumDeviations::fold(const Array& columns, const Window& window,
                                         const Array& y) const {
  const Extent extent(cpu_, columns);
  const Squares p = squares_of(extent);
  Array squares = cpu_.fold(p.array, window);
  const int64_t terms = element_count(window.kernel);
  if (is_exact(squares, p.scale, terms, grain_of(extent))) return std::nullopt;
  return from_squares(std::move(squares), p.scale, y, terms, is_uniform(extent) ? 1 : 0);
}

std::optional<Array> SumDeviations::scatter(ScatterOp op, const Array& x, const Array& indices,
                                            const Array& updates, int64_t axis,
                                            const Array& y) const {
  const Extent start(cpu_, x);
  const Extent terms(cpu_, updates);
  Array masses = cpu_.scatter(op, magnitudes_of(start), indices, magnitudes_of(terms), axis);
  const double exact_mass = op == ScatterOp::Add
                                ? largest_exact_sum(std::min(grain_of(start), grain_of(terms)),
                                                    arithmetic_.sum_format(y.storage))
                                : 0;
  const auto filled = [&](const Array& like, double value) {
    Array one = cpu_.upload(HostTensor::of<double>(x.storage, {}, {value}).stored_as(x.storage));
    one.layout = {like.shape(), Ints(like.shape().size())};
    return one;
  };
  const Array counts =
      cpu_.scatter(ScatterOp::Add, filled(x, 0), indices, filled(updates, 1), axis);
  visit_float(y.storage, [&]<class T>(T) {
    const T unit = static_cast<T>(kRelativeDeviation) *
                   Grid<T>(arithmetic_.sum_format(y.storage)).unit_roundoff();
    cpu::map<T, T>(masses, masses, counts, [=](T mass, T count) {
      return mass < exact_mass ? 0 : unit * mass * std::sqrt(count);
    });
  });
  return masses;
}

std::optional<Array> SumDeviations::along_axis(ReduceOp op, const Array& x, int64_t axis,
                                               const Array& y, bool is_running_mean) const {
  if (x.shape()[axis] == 1) return std::nullopt;
  const bool is_scan = y.shape() == x.shape();
  const DType format = arithmetic_.sum_format(x.storage);
  const int bits = float_format(format).mantissa_bits;
  const double grain = grain_of(Extent(cpu_, x));
  const double exact_mass = largest_exact_sum(grain, format);
  Array out = new_array(y.storage, y.shape());
  visit_float(y.storage, [&]<class T>(T) {
    // A product whose last places are zeros was never rounded.
    const Grid<T> work(format);
    const Grid<T> shorter(bits - kSpareBitsOfExactProduct, float_format(format).min_exponent());
    cpu::for_each_line({x.layout, out.layout, y.layout}, axis, [&](const cpu::Stretch& stretch) {
      const cpu::Line<T> terms(x, stretch, 0);
      const cpu::Line<T> deviations(out, stretch, 1);
      if (op == ReduceOp::Sum) {
        bool mean_moves = false;
        for (int64_t i = 1; is_running_mean && !mean_moves && i < stretch.length; ++i)
          mean_moves = terms[i] != terms[0];
        const auto add_up = [&]<class Work>(Work) {
          if (deviations_of_sums<Work>(terms, stretch.length, deviations, is_scan,
                                       mean_moves ? 0 : exact_mass))
            has_lost_terms_ = true;
        };
        return format == DType::Float16 ? add_up(_Float16{}) : visit_float(format, add_up);
      }
      const cpu::Line<T> products(y, stretch, 2);
      for (int64_t i = 0; i < (is_scan ? stretch.length : 1); ++i) {
        const auto roundings = static_cast<T>(is_scan ? i : stretch.length - 1);
        const bool is_whole = grain > 0 && shorter.holds(products[i]);
        deviations[i] = is_whole ? 0 : std::sqrt(2 * roundings) * work.rounding(products[i]);
      }
    });
  });
  return out;
}

}  // namespace parity::bounds
