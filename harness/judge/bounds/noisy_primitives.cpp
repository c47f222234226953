#include "judge/bounds/noisy_primitives.h"

#include "cpu/cpu.h"
#include "judge/bounds/extent.h"
#include "judge/bounds/flips.h"
#include "judge/bounds/function_errors.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

std::unique_ptr<Primitives> unpoisoned_cpu() { return make_cpu_primitives({.poison = false}); }

template <class T>
bool is_exact_product(T a, T b, T product) {
  if constexpr (sizeof(T) == 4) {
    return static_cast<double>(a) * b == product;
  } else {
    return std::fma(a, b, -product) == 0;
  }
}

bool is_broadcast(const Array& x) {
  for (size_t axis = 0; axis < x.shape().size(); ++axis) {
    if (x.shape()[axis] > 1 && x.layout.strides[axis] == 0) return true;
  }
  return false;
}

bool is_two(const Array& x) {
  const Layout line = collapse({x.layout}).front();
  return is_float(x.storage) && line.shape.size() == 1 && line.strides[0] == 0 &&
         visit_float(x.storage, [&]<class T>(T) { return *cpu::data<T>(x) == 2; });
}

}  // namespace

NoisyPrimitives::NoisyPrimitives(const Arithmetic& arithmetic)
    : ForwardingPrimitives(unpoisoned_cpu()),
      claim_(arithmetic.precision),
      narrows_all_float64_(arithmetic.narrows_float64),
      arithmetic_(arithmetic),
      noise_(arithmetic, {}),
      plain_(unpoisoned_cpu()),
      deviations_(*plain_, arithmetic_),
      ties_(*plain_) {}

void NoisyPrimitives::start_run(const NoiseLevel& level) {
  start_node(DType::Float32);
  noise_ = Noise(arithmetic_, level);
  ties_.start_run(level);
  next_sum_ = 0;
  has_met_product_ = false;
  hash_of_levels_ = 0;
  has_table_ = has_rounded_table_ = true;  // So that no input is searched for being one.
}

void NoisyPrimitives::start_node(DType steps, const std::optional<CoarseFactor>& coarse_factor,
                                 const OpTraits& traits, bool has_float32_step) {
  is_grouping_ = traits.groups_equal_values;
  has_running_mean_ = traits.may_keep_running_mean;
  coarse_factor_ = coarse_factor;
  arithmetic_.narrows_float64 = narrows_all_float64_ || has_float32_step;
  arithmetic_.precision = claim_;
  if (steps == DType::Float16) arithmetic_.precision = std::max(claim_, WorkingPrecision::F16);
  if (steps == DType::BFloat16) arithmetic_.precision = WorkingPrecision::BF16;
  // One rounding of each weight is lost beside the noise of the sum, and would cost far more time.
  is_unpacking_ = traits.unpacks_weights && arithmetic_.precision < WorkingPrecision::F16;
  algorithm_error_ = 1;
  has_table_ = has_rounded_table_ = has_multiplied_ = false;
}

// Inputs and weights are uploaded before their nodes start, so these are an op's own tables.
Array NoisyPrimitives::upload(const HostTensor& host) {
  const Array x = plain_->upload(host);
  if (!is_float(x.storage) || host.size() <= 1 || has_rounded_table_) return x;
  has_table_ = true;
  has_rounded_table_ |= !holds_short_numbers({*plain_, x});
  return x;
}

Array NoisyPrimitives::unpack(const PackedMatrix& b) {
  const Array weights = dynamic_cast<PackedWeights&>(*plain_).unpack(b);
  return is_unpacking_ ? weights : as_held(weights);
}

HostTensor NoisyPrimitives::download(const Array& x) {
  const bool may_tie = std::exchange(is_grouping_, false) && is_float(x.storage);
  has_met_kink_ |= may_tie;
  return plain_->download(may_tie ? ties_.landing_on_each_other(x) : x);
}

bool NoisyPrimitives::may_change(const Array& source) {
  const Extent extent(*plain_, source);
  return visit_float(source.storage, [&]<class T>(T) {
    const Grid<T> kept(arithmetic_.kept_format(source.storage));
    return extent.largest<T>([=](T value) { return kept.holds(value) ? T{0} : T{1}; }) > 0;
  });
}

Array NoisyPrimitives::as_held(const Array& source) {
  if (noise_.is_silent()) return source;
  const Extent extent(*plain_, source);
  const Array held = extent.copy();
  visit_float(held.storage, [&]<class T>(T) {
    const Grid<T> kept(arithmetic_.kept_format(held.storage));
    noise_.add<T>(held, held, held, [=](T y, T, T) { return kept.rounding_unless_held(y); });
  });
  return extent.shaped(held);
}

Array NoisyPrimitives::as_rounded(const Array& source, DType type, bool is_weight) {
  if (noise_.is_silent()) return source;
  const Extent extent(*plain_, source);
  const Array rounded = extent.copy();
  const Grid<float> grid(type);
  // Such a number, as an exponent of 2, most likely lost nothing.
  const Grid<float> chosen(kChosenWeightBits, float_format(type).min_exponent());
  noise_.add<float>(rounded, rounded, rounded, [=](float y, float, float) {
    return (is_weight & chosen.holds(y)) ? 0 : grid.rounding(y);
  });
  return extent.shaped(rounded);
}

Array NoisyPrimitives::flushed(const Array& x, DType type) {
  const Extent extent(*plain_, x);
  const Array y = extent.copy();
  const float least = Grid<float>(type).least_normal();
  cpu::map<float, float>(y, y, [=](float value) { return std::abs(value) < least ? 0 : value; });
  return extent.shaped(y);
}

Array NoisyPrimitives::with_error(const Array& y, double places, const std::optional<Axes>& axes) {
  has_met_function_ = true;
  const Array noisy = plain_->assemble(y.shape(), {{y, whole_region(y.shape())}});
  Array sizes = new_array(y.storage, y.shape());
  visit_float(y.storage, [&]<class T>(T) {
    cpu::map<T, T>(sizes, y, [&](T value) { return axes ? kFiniteSize<T>(value) : 1; });
    for (const int64_t axis : axes.value_or(Axes{}))
      sizes = plain_->reduce(ReduceOp::Max, sizes, axis);
    sizes = plain_->view(sizes, BroadcastView{y.shape()});
    const Grid<T> work(arithmetic_.function_format(y.storage));
    noise_.add<T>(noisy, sizes, sizes, [=](T, T size, T) {
      return size > 0 ? static_cast<T>(places) * work.last_place(size) : 0;
    });
  });
  return noisy;
}

std::optional<Array> NoisyPrimitives::before_rounding(const Array& y) const {
  const bool is_last = last_unrounded_ && y.buffer == last_rounded_.lock() &&
                       y.shape() == last_unrounded_->shape() &&
                       y.layout.strides == last_unrounded_->layout.strides;
  return is_last ? last_unrounded_ : std::nullopt;
}

Array NoisyPrimitives::as_levels(const Array& y) {
  has_met_kink_ = true;
  hash_of_levels_ = 31 * hash_of_levels_ + hash_of_bytes(plain_->download(y));
  return y;
}

Array NoisyPrimitives::cast(const Array& x, DType storage) {
  Array y = plain_->cast(x, storage);
  if (is_float(x.storage) && !is_float(storage)) return as_levels(y);
  if (!is_float(storage) || is_unpacking_) return y;
  visit_float(storage, [&]<class T>(T) {
    const Grid<T> kept(arithmetic_.kept_format(storage));
    const Grid<T> chosen = short_numbers<T>();
    const bool narrows = x.storage == DType::Float64 && storage == DType::Float32;
    noise_.add<T>(y, y, y, [=](T value, T, T) {
      const bool is_exact = kept.holds(value) & (!narrows | chosen.holds(value));
      return is_exact ? 0 : kept.rounding(value);
    });
  });
  return y;
}

Array NoisyPrimitives::bit_cast(const Array& x, DType storage) {
  has_met_kink_ = true;
  return plain_->bit_cast(x, storage);
}

Array NoisyPrimitives::round_to(const Array& x, DType type, Rounding rounding) {
  if (type != DType::Float16 && type != DType::BFloat16) {
    const Array y = plain_->round_to(x, type, rounding);
    return is_float(type) ? as_levels(y) : y;
  }
  const Extent extent(*plain_, x);
  const Array y = extent.copy();
  visit_float(y.storage, [&]<class T>(T) {
    const Grid<T> grid(type);
    noise_.add<T>(y, y, y, [=](T value, T, T) { return grid.rounding_unless_held(value); });
    // Some runs overflow where the type does, and the rest go on as a fused kernel would.
    if (noise_.bias_amplitude() <= 0) return;
    const auto largest = static_cast<T>(float_format(type).max);
    const T limit = largest + grid.last_place(largest) / 2;
    cpu::map<T, T>(y, y, [=](T value) {
      return std::abs(value) >= limit ? value * std::numeric_limits<T>::infinity() : value;
    });
  });
  last_rounded_ = y.buffer;
  last_unrounded_ = x;
  return extent.shaped(y);
}

Array NoisyPrimitives::unary(UnaryOp op, const Array& x) {
  if (!is_float(x.storage)) return plain_->unary(op, x);
  if (op == UnaryOp::Round) return as_levels(ties_.rounded(x));
  Array y = plain_->unary(op, op == UnaryOp::Sign ? ties_.landing_on_zero(x) : x);
  if (op >= UnaryOp::Sign && op <= UnaryOp::Round) return as_levels(y);
  std::optional<FunctionError> error = function_error(op);
  if (!error) return y;
  const DType insides = arithmetic_.function_format(y.storage);
  if (arithmetic_.wgsl_functions && insides != DType::Float64)
    error = as_in_wgsl(op, *error, insides == DType::Float16);
  has_met_function_ |= op != UnaryOp::Sqrt;
  visit_float(y.storage, [&]<class T>(T) {
    const Grid<T> work(insides);
    const Grid<T> kept(arithmetic_.kept_format(y.storage));
    if (op == UnaryOp::Sqrt && !arithmetic_.wgsl_functions) {
      return noise_.add<T>(y, x, x, [=](T root, T square, T) {
        const bool is_exact = is_exact_product(root, root, square) & kept.holds(root);
        return is_exact ? 0 : kept.rounding(root);
      });
    }
    const auto of_result = static_cast<T>(error->of_result);
    const auto of_argument = static_cast<T>(error->of_argument);
    const auto per_unit = static_cast<T>(error->per_unit_of_argument);
    const auto per_square = static_cast<T>(error->per_square_of_result);
    const auto floor = static_cast<T>(error->of_one * kept.last_place(1) + error->absolute);
    const auto deviation = [=](T result, T argument, T) {
      const T size = std::abs(argument);
      const T relative = (of_result + per_unit * std::min(size, static_cast<T>(kLargestExponent))) *
                         work.last_place(result);
      const T total = std::min(relative + per_square * result * result, std::abs(result) / 4) +
                      floor + of_argument * work.last_place(std::min(size, T{1}));
      const bool is_exact = (size == 0) | (size == std::numeric_limits<T>::infinity());
      return is_exact ? 0 : std::max(total, kept.rounding(result));
    };
    noise_.add<T>(y, x, x, deviation, error->range);
  });
  return y;
}

void NoisyPrimitives::add_addition_noise(const Array& y, BinaryOp op, const Array& a,
                                         const Array& b) {
  if (noise_.is_silent()) return;
  const bool are_short = holds_short_numbers({*plain_, a}) && holds_short_numbers({*plain_, b});
  // An element that equals a shared term, such as a mean, does so by chance.
  const bool are_alike = !is_broadcast(a) && !is_broadcast(b);
  const std::shared_ptr<Buffer> product = a.buffer != b.buffer ? last_product_.lock() : nullptr;
  visit_float(y.storage, [&]<class T>(T) {
    const Grid<T> work(arithmetic_.work_format(y.storage));
    const Grid<T> kept(arithmetic_.kept_format(y.storage));
    // Among other numbers, only these are too short to be so by chance.
    const Grid<T> plain(kPlainNumberBits, float_format(DType::Float32).min_exponent());
    const T regroupings = arithmetic_.regroups ? static_cast<T>(kRoundingsOfRegroupedSum) : 0;
    const T sign = op == BinaryOp::Add ? 1 : -1;
    // As numbers, since the loop is vectorised only if all that it reads has one width.
    const T of_short = are_short ? 1 : 0;
    const T of_alike = are_alike ? 1 : 0;
    // No backend lets x - max(x) rise above zero, where a softmax would overflow.
    const T most_beyond_sum = b.buffer == last_extreme_.lock() ? 0 : std::numeric_limits<T>::max();
    // A bias may be where a product's accumulator starts, and is then part of every partial sum.
    const T of_bias =
        static_cast<T>(kRelativeDeviation * std::sqrt(last_product_terms_)) * work.unit_roundoff();
    const T of_a = b.buffer == product ? of_bias : 0;
    const T of_b = a.buffer == product ? of_bias : 0;
    noise_.add<T>(y, a, b, [=](T sum, T p, T signed_q) {
      const T q = sign * signed_q;
      const bool is_exact = (sum - p == q) & (sum - q == p) & kept.holds(sum);
      const bool is_plain = (of_short != 0) | (plain.holds(p) & plain.holds(q)) | (p == 0) |
                            (q == 0) | ((sum == 0) & (of_alike != 0));
      // A sum may be multiplied out, as (x - m) s into x s - m s. Each of those products is then
      // rounded, however much they cancel.
      const T regrouped =
          std::min(regroupings * work.rounding(std::max(std::abs(p), std::abs(q))),
                   most_beyond_sum + std::abs(sum) * static_cast<T>(kMostMoveBelowPeak));
      const T own = std::max(kept.rounding(sum), regrouped);
      const T as_bias = of_a * std::abs(p) + of_b * std::abs(q);
      return std::max((is_exact & is_plain) ? 0 : own, as_bias);
    });
  });
}

Array NoisyPrimitives::binary(BinaryOp op, const Array& a, const Array& b) {
  if (op == BinaryOp::Pow && is_two(b)) return binary(BinaryOp::Mul, a, a);
  const Array y = plain_->binary(op, a, b);
  if (!is_float(y.storage) || is_unpacking_) return y;
  has_met_kink_ |= op == BinaryOp::Rem;
  if (op == BinaryOp::Sub) last_difference_ = y.buffer;
  if (op == BinaryOp::Mul && a.buffer == b.buffer && a.buffer == last_difference_.lock())
    last_squared_difference_ = y.buffer;
  has_met_kink_ |= op == BinaryOp::Min || op == BinaryOp::Max;
  if (op == BinaryOp::Add || op == BinaryOp::Sub) add_addition_noise(y, op, a, b);
  visit_float(y.storage, [&]<class T>(T) {
    const Grid<T> work(arithmetic_.function_format(y.storage));
    const Grid<T> kept(arithmetic_.kept_format(y.storage));
    if (op == BinaryOp::Mul) {
      noise_.add<T>(y, a, b, [=](T product, T p, T q) {
        return (is_exact_product(p, q, product) & kept.holds(product)) ? 0 : kept.rounding(product);
      });
    } else if (op == BinaryOp::Div) {
      const Grid<T> powers_of_two(0, std::numeric_limits<T>::min_exponent - 1);
      noise_.add<T>(y, a, b, [=](T ratio, T p, T q) {
        // A reciprocal gives no exact fraction, unless it is itself exact.
        const bool is_plain = powers_of_two.holds(q) | (ratio == std::trunc(ratio));
        const bool is_exact = is_exact_product(ratio, q, p) & kept.holds(ratio) & is_plain;
        return is_exact ? 0 : kept.rounding(ratio);
      });
    } else if (op == BinaryOp::Pow) {
      has_met_function_ = true;
      // As exp(q log p), whose argument is rounded.
      const FunctionError of_exp = *function_error(UnaryOp::Exp);
      const auto per_unit = static_cast<T>(
          (arithmetic_.wgsl_functions ? as_in_wgsl(UnaryOp::Exp, of_exp, false) : of_exp)
              .per_unit_of_argument);
      noise_.add<T>(y, a, b, [=](T power, T p, T q) {
        const bool is_whole =
            p == std::trunc(p) && power == std::trunc(power) && work.last_place(power) <= 1;
        if ((is_whole && kept.holds(power)) || q == 0 || q == 1 || power == 0 ||
            !std::isfinite(power))
          return T{0};
        const T places = 1 + std::abs(std::log(std::abs(power))) * per_unit;
        return std::max(std::min(places * work.last_place(power), std::abs(power) / 4),
                        kept.rounding(power));
      });
    }
  });
  return y;
}

Array NoisyPrimitives::compare(CompareOp op, const Array& a, const Array& b) {
  has_met_kink_ |= is_float(a.storage);
  const bool is_equality = op == CompareOp::Equal || op == CompareOp::NotEqual;
  return plain_->compare(op, a, is_equality && is_float(a.storage) ? ties_.landing_on(a, b) : b);
}

Array NoisyPrimitives::arg_reduce(ReduceOp op, const Array& x, int64_t axis) {
  has_met_kink_ |= is_float(x.storage);
  return plain_->arg_reduce(op, x, axis);
}

Array NoisyPrimitives::argsort(const Array& x, int64_t axis, bool descending) {
  has_met_kink_ |= is_float(x.storage);
  return plain_->argsort(x, axis, descending);
}

}  // namespace parity::bounds
