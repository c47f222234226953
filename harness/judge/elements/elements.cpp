#include "judge/elements/elements.h"

#include <cstring>
#include <limits>

#include "judge/elements/chunks.h"
#include "judge/elements/tally.h"
#include "judge/numbers.h"

namespace parity {
namespace {

constexpr size_t kWorstCount = 5;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Deviation {
  int64_t position;
  double error;
  double ratio;  // Of the error to its allowance.
  double want = 0;
  bool is_finite = true;

  bool is_wrong() const { return ratio > 1; }
  bool is_worse_than(const Deviation& other) const {
    return ratio != other.ratio ? ratio > other.ratio : error > other.error;
  }
};

struct Largest {
  std::optional<Deviation> deviation;
  double size = 0;

  void consider(const Deviation& other, double its_size) {
    if (!std::isfinite(its_size) || its_size <= size) return;
    deviation = other;
    size = its_size;
  }
};

template <class Wide, class Visit>
void for_each_unequal(const HostTensor& got, const HostTensor& want, int64_t start,
                      const Visit& visit) {
  const int64_t count = std::min(kChunkSize, want.size() - start);
  std::array<Wide, kChunkSize> gots;
  std::array<Wide, kChunkSize> wants;
  load_chunk(got, start, std::span(gots.data(), count));
  load_chunk(want, start, std::span(wants.data(), count));
  for (int64_t i = 0; i < count; ++i) {
    if (gots[i] != wants[i]) visit(start + i, gots[i], wants[i]);
  }
}

double flushed_below(DType type) {
  const bool may_flush = type == DType::Float32 || type == DType::BFloat16;
  return may_flush ? kFlushedResults * std::numeric_limits<float>::min() : 0.0;
}

Deviation integer_deviation(int64_t position, WideInt got, WideInt want,
                            const TensorBounds* bounds) {
  const double error = std::abs(static_cast<double>(got - want));
  const auto wanted = static_cast<double>(want);
  if (bounds == nullptr) return {position, error, kInfinity, wanted};
  if (bounds->can_flip(position, wanted, static_cast<double>(got)))
    return {position, error, 1, wanted};
  return {position, error, error / bounds->reach_at(position), wanted};
}

// Reports each element that is not exactly right, but for chunks in which none is wrong.
// `on_sound_chunk` gets the tally of each of those.
template <class OnSoundChunk, class Report>
void for_each_deviation(const HostTensor& got, const HostTensor& want, const ElementRule& rule,
                        const OnSoundChunk& on_sound_chunk, const Report& report) {
  const auto is_free = [&](int64_t position) {
    return (rule.ignored != nullptr && (*rule.ignored)[position]) ||
           (rule.bounds != nullptr && std::isinf(rule.bounds->reach_at(position)));
  };
  if (want.type() == DType::String) {
    for (int64_t i = 0; i < want.size(); ++i) {
      if (got.strings()[i] != want.strings()[i] && !is_free(i))
        report(Deviation{i, kInfinity, kInfinity});
    }
    return;
  }
  if (got.storage() == want.storage() &&
      std::memcmp(got.bytes().data(), want.bytes().data(), want.bytes().size()) == 0) {
    return;
  }
  if (!is_float(want.type())) {
    for (int64_t start = 0; start < want.size(); start += kChunkSize) {
      for_each_unequal<WideInt>(got, want, start, [&](int64_t position, WideInt a, WideInt b) {
        if (!is_free(position)) report(integer_deviation(position, a, b, rule.bounds));
      });
    }
    return;
  }
  const Allowance allowance(rule.accuracy, want, got.storage());
  const double decimal = rule.bounds != nullptr && rule.accuracy.is_stored ? decimal_step(want) : 0;
  const bool can_tally = got.storage() == DType::Float32 && want.storage() == DType::Float32 &&
                         rule.ignored == nullptr &&
                         (rule.bounds != nullptr ? decimal == 0 : allowance.is_tolerance_alone());
  const auto allowance_from = [&](int64_t start) -> ChunkAllowance {
    if (rule.bounds == nullptr) return {allowance.tolerance()};
    return {.reach = chunk_or_zeros(rule.bounds->reach, start),
            .last_place_in = &float_format(want.type()),
            .least = flushed_below(want.type())};
  };
  for (int64_t start = 0; start < want.size(); start += kChunkSize) {
    if (can_tally && start + kChunkSize <= want.size()) {
      const auto tally = tally_chunk(&got.elements<float>()[start], &want.elements<float>()[start],
                                     allowance_from(start));
      if (tally && tally->worst_ratio <= 1) {
        on_sound_chunk(*tally);
        continue;
      }
    }
    for_each_unequal<double>(got, want, start, [&](int64_t position, double a, double b) {
      if ((std::isnan(a) && std::isnan(b)) || is_free(position)) return;
      if (!std::isfinite(a) || !std::isfinite(b)) {
        return report(Deviation{position, kInfinity, kInfinity, b, false});
      }
      const double reach = rule.bounds != nullptr ? rule.bounds->reach_at(position) : NAN;
      const double allowed = std::isnan(reach)
                                 ? allowance.at(b)
                                 : computed_allowance(reach, b, want.type()) +
                                       std::min(decimal, Tolerance().relative * std::abs(b));
      const double error = std::abs(a - b);
      report(Deviation{position, error, error / allowed, b});
    });
  }
}

void add_tally(const Tally& tally, ElementErrors& errors) {
  errors.worst_ratio = std::max(errors.worst_ratio, tally.worst_ratio);
  for (size_t edge = 0; edge < kHistogramEdges.size(); ++edge) {
    errors.histogram[edge] -= tally.above_edge[edge];
    errors.histogram[edge + 1] += tally.above_edge[edge];
  }
}

WrongElement describe(const Deviation& deviation, const HostTensor& got, const HostTensor& want) {
  const auto [position, error, ratio, wanted, is_finite] = deviation;
  WrongElement element{unravel(position, want.shape()),
                       got.text_at(position),
                       want.text_at(position),
                       error,
                       error,
                       error};
  if (std::isinf(error)) return element;
  element.relative_error = error / std::abs(wanted);
  if (is_float(want.type())) element.ulp_error = error / unit_in_last_place(wanted, want.type());
  return element;
}

}  // namespace

// Both sides round their result once more than the bounds count, and either may flush it to zero.
double computed_allowance(double reach, double want, DType type) {
  const double last_place =
      unit_in_last_place(std::min(std::abs(want), float_format(type).max), type);
  return reach + std::max(last_place, flushed_below(type));
}

ElementErrors compare_elements(const HostTensor& got, const HostTensor& want,
                               const ElementRule& rule) {
  ElementErrors errors{.count = want.size()};
  errors.histogram[0] = want.size();
  std::vector<Deviation> worst;
  Largest absolute;
  Largest relative;
  const auto count_in = [&](const Tally& tally) { add_tally(tally, errors); };
  for_each_deviation(got, want, rule, count_in, [&](const Deviation& deviation) {
    errors.worst_ratio = std::max(errors.worst_ratio, deviation.ratio);
    --errors.histogram[0];
    ++errors.histogram[std::ranges::lower_bound(kHistogramEdges, deviation.ratio) -
                       kHistogramEdges.begin()];
    if (!deviation.is_wrong()) return;
    ++errors.wrong;
    if (!deviation.is_finite) ++errors.non_finite;
    absolute.consider(deviation, deviation.error);
    relative.consider(deviation, deviation.error / std::abs(deviation.want));
    if (worst.size() == kWorstCount && !deviation.is_worse_than(worst.back())) return;
    const auto place = std::ranges::find_if(
        worst, [&](const Deviation& other) { return deviation.is_worse_than(other); });
    worst.insert(place, deviation);
    if (worst.size() > kWorstCount) worst.pop_back();
  });
  for (const Deviation& deviation : worst) errors.worst.push_back(describe(deviation, got, want));
  if (absolute.deviation) errors.largest_absolute = describe(*absolute.deviation, got, want);
  if (relative.deviation) errors.largest_relative = describe(*relative.deviation, got, want);
  return errors;
}

std::vector<bool> wrong_elements(const HostTensor& got, const HostTensor& want,
                                 const ElementRule& rule) {
  std::vector<bool> flags(want.size());
  for_each_deviation(
      got, want, rule, [](const Tally&) {},
      [&](const Deviation& deviation) { flags[deviation.position] = deviation.is_wrong(); });
  return flags;
}

}  // namespace parity
