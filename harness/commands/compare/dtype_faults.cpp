#include "commands/compare/dtype_faults.h"

#include <iomanip>
#include "judge/numbers.h"

namespace parity::conversion {
namespace {

std::string brief(double value) { return str(std::setprecision(3), value); }

double least_normal(DType type) { return std::ldexp(1.0, float_format(type).min_exponent()); }

double largest_finite(const HostTensor& x) {
  double largest = 0;
  for_each_chunk<double>(x, [&](int64_t /*start*/, std::span<const double> chunk) {
    for (const double value : chunk) {
      if (std::isfinite(value) && std::abs(value) > std::abs(largest)) largest = value;
    }
  });
  return largest;
}

// `what` leads up to the value, as in "it makes".
std::optional<NamedFault> misfit_of(const std::string& what, const HostTensor& x, DType held) {
  if (x.type() == DType::String || is_float(x.type()) != is_float(held) ||
      bit_width(held) >= bit_width(x.type())) {
    return std::nullopt;
  }
  if (!is_float(held)) {
    const auto misfit = bit_width(held) == 32 ? x.largest_misfit(held) : std::nullopt;
    if (!misfit) return std::nullopt;
    return {{DtypeFault::Index,
             str(what, " ", misfit->to_string(), ", an index or count that does not fit 32 bits")}};
  }
  const double largest = largest_finite(x);
  if (std::abs(largest) > float_format(held).max) {
    return {{DtypeFault::Overflow, str("overflow in ", held, ": ", what, " ", brief(largest),
                                       ", and the type ends at ", float_format(held).max)}};
  }
  if (largest == 0 || std::abs(largest) >= least_normal(held)) return std::nullopt;
  return {{DtypeFault::Underflow,
           str("underflow in ", held, ": ", what, " nothing larger than ", brief(std::abs(largest)),
               ", and normal numbers start at ", brief(least_normal(held)))}};
}

std::optional<Loss> find_underflow(const HostTensor& own, const HostTensor& want, DType held) {
  const double limit = least_normal(held);
  std::vector<double> values = want.values<double>();
  int64_t lost = 0;
  int64_t non_zero = 0;
  double largest = 0;
  for_each_pair(own, want, [&](int64_t position, double b, double a) {
    non_zero += a != 0;
    if (a == 0 || !(std::abs(a) < limit) || !(std::abs(b) < limit) ||
        std::abs(b - a) <= kLeastLoss * std::abs(a)) {
      return;
    }
    values[position] = b;
    largest = std::max(largest, std::abs(a));
    ++lost;
  });
  if (lost == 0) return std::nullopt;
  return Loss{
      {DtypeFault::Underflow, str("underflow in ", held, ": it makes ", lost, " of ", own.size(),
                                  " values too small to keep, the largest ", brief(largest))},
      HostTensor::of(want.type(), own.shape(), values),
      static_cast<double>(lost) / static_cast<double>(non_zero)};
}

// As positions past 2048 in float16.
std::optional<Loss> find_merged_numbers(const HostTensor& own, const HostTensor& want, DType held) {
  const auto last_exact = [](DType type) {
    return std::ldexp(2.0, float_format(type).mantissa_bits);
  };
  const double limit = last_exact(held);
  // Every larger float is whole, whatever it stands for.
  const double largest_count = last_exact(want.type()) / 2;
  bool are_counts = true;
  int64_t lost = 0;
  for_each_pair(own, want, [&](int64_t /*position*/, double b, double a) {
    are_counts &= a == std::trunc(a) && std::abs(a) < largest_count;
    lost += a != b && std::abs(a) > limit;
  });
  if (!are_counts || lost == 0) return std::nullopt;
  return Loss{{DtypeFault::Index, str(held, " skips whole numbers past ", limit, ", so ", lost,
                                      " of ", own.size(), " positions or counts become others")},
              own,
              static_cast<double>(lost) / static_cast<double>(own.size())};
}

}  // namespace

std::optional<NamedFault> find_misfit(const Subject& subject, const Layer& layer) {
  if (!layer.sample.value.is_tensor() || !layer.want.is_tensor() || layer.sample.encoding)
    return std::nullopt;
  const DType held = subject.b.imitation().held_type(layer.sample.value.tensor().type());
  if (held == DType::String) return std::nullopt;
  if (auto fault = misfit_of("it makes", layer.want.tensor(), held)) return fault;

  std::vector<std::string> used = subject.a.weights_of(layer.in_a);
  for (const std::string& name : layer.inputs_in_a) {
    if (subject.a.maker(name) == nullptr) used.push_back(name);
  }
  for (const Node* node : layer.in_a)
    used.insert(used.end(), node->outputs.begin(), node->outputs.end());
  // A tiny epsilon is lost in most models, and seldom explains anything.
  std::optional<NamedFault> underflow;
  for (const std::string& name : used) {
    const auto found = subject.values_of_a.find(name);
    if (found == subject.values_of_a.end() || !found->second.value.is_tensor()) continue;
    const HostTensor& x = found->second.value.tensor();
    auto fault = misfit_of(str("\"", name, "\" holds"), x, held);
    if (fault && fault->kind != DtypeFault::Underflow) return fault;
    if (fault && layer.is_twin && layer.error() > kLeastLoss) underflow = fault;
  }
  return underflow;
}

std::optional<NamedFault> find_saturation(const Layer& layer) {
  if (!layer.sample.encoding || !layer.want.is_tensor() ||
      layer.want.tensor().shape() != layer.own.tensor().shape()) {
    return std::nullopt;
  }
  double clipped = 0;
  double error = 0;
  int64_t count = 0;
  double worst = 0;
  std::pair<double, double> worst_range;
  for_each_pair(layer.own.tensor(), layer.want.tensor(), [&](int64_t position, double b, double a) {
    const auto range = layer.sample.encoding->range_at(position);
    const double end = std::clamp(a, range.first, range.second);
    // A range that starts at zero stands in for a Relu.
    if (end == 0 && a != 0) return;
    error += (b - a) * (b - a);
    // Where B is not at that end, something else has gone wrong.
    if (end == a || std::abs(b - end) > (range.second - range.first) / 100) return;
    clipped += (end - a) * (end - a);
    ++count;
    if (std::abs(a) > std::abs(worst)) std::tie(worst, worst_range) = std::tie(a, range);
  });
  if (layer.error() < kLeastNotableClipping || !(clipped > error / 2)) return std::nullopt;
  return {{DtypeFault::Saturation,
           str("saturated quantiser: its range is ", brief(worst_range.first), " to ",
               brief(worst_range.second), ", and ", count, " of ", layer.want.tensor().size(),
               " values lie outside, as far as ", brief(worst))}};
}

std::optional<Loss> find_loss(const Subject& subject, const Layer& layer) {
  if (!layer.sample.value.is_tensor() || !layer.want.is_tensor() || layer.result.own.is_exact())
    return std::nullopt;
  const HostTensor& own = layer.sample.value.tensor();
  const HostTensor& want = layer.want.tensor();
  if (!is_float(own.type()) || own.shape() != want.shape()) return std::nullopt;
  const DType held = subject.b.imitation().held_type(own.type());
  const auto underflow = find_underflow(own, want, held);
  return underflow ? underflow : find_merged_numbers(own, want, held);
}

}  // namespace parity::conversion
