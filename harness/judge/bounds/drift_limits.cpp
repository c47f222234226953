#include "judge/bounds/drift_limits.h"

#include <algorithm>
#include <tuple>

#include "core/vectors.h"
#include "judge/elements/chunks.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

// It is prime, so that the sample does not keep to one column.
constexpr int64_t kSampledElements = 1021;

// Equal elements err alike, as in padding or a mask. This is the chance that two are equal, each
// weighed by its square.
double share_of_repeats(const HostTensor& x) {
  const int64_t count = std::min(x.size(), kSampledElements);
  std::vector<double> sample;
  for (int64_t i = 0; i < count; ++i) {
    const double size = std::abs(number_at(x, i * x.size() / count));
    if (std::isnormal(size)) sample.push_back(size);
  }
  std::ranges::sort(sample);
  double total = 0;
  double pairs = 0;
  for (auto first = sample.begin(); first != sample.end();) {
    const auto end = std::ranges::upper_bound(sample, *first);
    const auto repeats = static_cast<double>(end - first);
    const double weight = std::pow(*first / sample.back(), 2);
    total += repeats * weight;
    pairs += repeats * (repeats - 1) * weight * weight;
    first = end;
  }
  return total > 0 ? pairs / (total * total) : 0;
}

// Over the finite elements. Each variance has the last rounding of both sides in it.
struct SignalSums {
  double count = 0;
  double squares = 0;
  double roundings = 0;
  double variances = 0;
  double weighed_variances = 0;

  SignalSums(const HostTensor& silent, std::span<const double> deviations, DType work_format) {
    const Grid<double> own(silent.type());
    const double flushed = Grid<double>(work_format).least_normal();
    for_each_chunk<double>(silent, [&](int64_t start, std::span<const double> values) {
      const double* of_chunk = chunk_or_zeros(deviations, start);
      in_vectors([=, this] { add(values, of_chunk, own, flushed); });
    });
  }

  void add(std::span<const double> values, const double* deviations, Grid<double> own,
           double flushed) {
    double n = count;
    double xx = squares;
    double r = roundings;
    double v = variances;
    double vxx = weighed_variances;
#pragma omp simd reduction(+ : n, xx, r, v, vxx)
    for (size_t i = 0; i < values.size(); ++i) {
      const bool counts = is_number(values[i]);
      const double value = counts ? values[i] : 0;
      const double last = kRoundingDeviation * own.last_place(value) + flushed;
      const double rounding = counts ? 2 * last * last : 0;
      const double deviation = deviations[i];
      const double variance = counts ? deviation * deviation + rounding : 0;
      n += counts ? 1.0 : 0.0;
      xx += value * value;
      r += rounding;
      v += variance;
      vxx += variance * value * value;
    }
    std::tie(count, squares, roundings, variances, weighed_variances) = std::tie(n, xx, r, v, vxx);
  }
};

// Of one measure, over some runs.
struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) {
    ++count;
    sum += value;
    squares += value * value;
  }
  double mean() const { return count > 0 ? sum / count : 0; }
  double rms() const { return count > 0 ? std::sqrt(squares / count) : 0; }
  double spread() const { return std::sqrt(std::max(0.0, rms() * rms() - mean() * mean())); }
};

// At the size of real rounding, and as shares of the tensor's RMS.
struct RunMoments {
  Moments rms;
  Moments mean;
  Moments slope;

  void add(const RunSums& run, const SignalSums& signal) {
    const double scale = kMeasuringAmplitude * signal.squares;
    rms.add(std::sqrt(run.squares / (kMeasuringAmplitude * scale)));
    mean.add(run.moves * std::sqrt(signal.squares / signal.count) / scale);
    slope.add(run.products / scale);
  }
};

}  // namespace

double leaning_of_step(DType format) {
  return (is_narrow_float(format) ? kLeaningOfNarrowStep : kLeaningOfWideStep) *
         Grid<double>(format).unit_roundoff();
}

std::optional<DriftLimits> drift_limits(const HostTensor& silent,
                                        std::span<const double> deviations,
                                        std::span<const RunSums> runs, const Ancestry& ancestry) {
  const Arithmetic& arithmetic = ancestry.arithmetic;
  const DType work = arithmetic.work_format(silent.storage());
  const SignalSums signal(silent, deviations, work);
  if (!std::isnormal(signal.squares) || !std::isfinite(signal.weighed_variances)) return {};

  const bool may_shrink = arithmetic.precision == WorkingPrecision::TF32 && ancestry.has_product;
  RunMoments plain;
  RunMoments shrunk;
  for (const RunSums& run : runs)
    (may_shrink && run.has_shrunk_factors ? shrunk : plain).add(run, signal);
  const double widening = ancestry.follows_flip ? kWideningAfterJumps : 1;
  const double deviation =
      widening * std::hypot(plain.rms.rms(), std::sqrt(signal.roundings / signal.squares));
  const double alike = deviation * std::sqrt(share_of_repeats(silent));
  // The runs show errors that go together, and the elements show more exactly those that do not.
  const auto chance = [&](const Moments& seen, double apart) {
    return kBoundInDeviations * std::hypot(widening * std::max(seen.rms(), apart), alike);
  };

  const bool is_coarse = arithmetic.precision != WorkingPrecision::F32 ||
                         ancestry.narrow_roundoff > 0 || is_narrow_float(silent.type());
  const double size = std::sqrt(signal.squares / signal.count);
  const double most_of_function = arithmetic.wgsl_functions
                                      ? deviation
                                      : Grid<double>(work).last_place(1) * std::max(1.0, 1 / size);
  const double leaning =
      kLeaningOfNarrowStep * std::sqrt(ancestry.narrow_roundoff) +
      leaning_of_step(work) * std::sqrt(ancestry.wide_steps) +
      (ancestry.has_product && is_coarse ? kLeaningOfTensorCores : 0) +
      (ancestry.has_function ? kLeaningOfFunctions * std::min(deviation, most_of_function) : 0);
  double share = ancestry.has_coarse_factor ? kLeaningOfCoarseFactors : kLeaningInDeviations;
  if (ancestry.has_lost_terms && !is_coarse && !ancestry.has_coarse_factor)
    share = kLeaningOfLostTerms;
  // Noise in the wanted values flattens a slope by its square.
  const double floor = (share + deviation) * deviation + leaning;
  const double of_slope = chance(plain.slope, std::sqrt(signal.weighed_variances) / signal.squares);
  const double of_mean = chance(plain.mean, std::sqrt(signal.variances) / signal.count / size);
  const double of_rms = kBoundInDeviations * std::hypot(widening * plain.rms.spread(), alike,
                                                        deviation / std::sqrt(signal.count));
  const double slope = floor + of_slope;
  const double rms = kMostRmsInDeviations * deviation + leaning + of_rms;
  // The shrinking is at its real size already.
  const double to_real = kMarginOnJumps * kMeasuringAmplitude;
  const double shrinking = to_real * shrunk.slope.mean();
  return DriftLimits{
      .rms = rms + to_real * shrunk.rms.mean(),
      .mean = floor + to_real * std::abs(shrunk.mean.mean()) + of_mean,
      .slope_down = slope + std::max(-shrinking, 0.0),
      .slope_up = slope + std::max(shrinking, 0.0),
      .scatter =
          std::sqrt(std::max(0.0, std::pow(plain.rms.rms(), 2) - std::pow(plain.slope.rms(), 2))),
      .share_for_chance = std::max({of_slope / slope, of_mean / (floor + of_mean), of_rms / rms})};
}

}  // namespace parity::bounds
