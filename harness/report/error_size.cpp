#include "report/error_size.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>

#include "judge/numbers.h"
#include "report/digest.h"

namespace parity {
namespace {

bool has_grown(auto now, auto earlier) {
  return static_cast<double>(now) > kAllowedGrowth * static_cast<double>(earlier);
}

// Those in the histogram's buckets that no right element reaches by the allowed growth.
int64_t count_far_over(const ElementErrors& errors) {
  const auto edge = std::ranges::lower_bound(kHistogramEdges, kAllowedGrowth);
  return std::accumulate(errors.histogram.begin() + (edge - kHistogramEdges.begin()) + 1,
                         errors.histogram.end(), int64_t{0});
}

}  // namespace

std::string ErrorSize::text() const {
  std::vector<std::string> parts;
  if (ratio > 0) {
    parts.push_back(str(std::setprecision(3), ratio, " times the tolerance",
                        elements_over > 1 ? " in " + counted(elements_over, "element") : ""));
  }
  if (wrong_elements > 0) parts.push_back(counted(wrong_elements, "element") + " wrong");
  if (wrong_outputs > 0)
    parts.push_back(counted(wrong_outputs, "output") + " of another shape or type");
  const bool has_largest = std::isnormal(largest_error);
  return joined(parts, " and ") +
         (has_largest ? str(std::setprecision(3), ", by up to ", largest_error) : "");
}

bool ErrorSize::dwarfs(const ErrorSize& earlier, bool has_same_terms) const {
  if (wrong_outputs > earlier.wrong_outputs || has_grown(wrong_elements, earlier.wrong_elements))
    return true;
  if (ratio > 0 && earlier.ratio == 0 && earlier.largest_error == 0) return true;
  // Which elements are barely over their allowance depends on the processor, and a large one that
  // slips over brings a large absolute error with it.
  const bool is_barely_over = wrong_elements == 0 && !has_grown(ratio, 1);
  if (is_barely_over) return false;
  if (has_grown(largest_error, earlier.largest_error)) return true;
  if (is_computed != earlier.is_computed || !has_same_terms) return false;
  // The count tells where one element already has the largest error that zeros would give.
  return has_grown(ratio, std::max(earlier.ratio, 1.0)) ||
         (earlier.elements_over > 0 && has_grown(elements_far_over, earlier.elements_over));
}

std::optional<ErrorSize> error_size_of(const std::vector<Difference>& differences,
                                       bool is_computed) {
  ErrorSize size{.is_computed = is_computed};
  const auto take_in = [&](const WrongElement& element) {
    if (std::isfinite(element.absolute_error))
      size.largest_error = std::max(size.largest_error, element.absolute_error);
  };
  for (const Difference& difference : differences) {
    if (difference.drift) {
      size.ratio = std::max(size.ratio, difference.drift->ratio());
      continue;
    }
    if (!difference.elements) {
      size.wrong_outputs += difference.cause != Cause::StorageDtype ? 1 : 0;
      continue;
    }
    if (std::isfinite(difference.elements->worst_ratio)) {
      size.ratio = std::max(size.ratio, difference.elements->worst_ratio);
      size.elements_over += difference.elements->wrong;
      size.elements_far_over += count_far_over(*difference.elements);
    } else {
      size.wrong_elements += difference.elements->wrong;
    }
    std::ranges::for_each(difference.elements->worst, take_in);
    if (const auto& largest = difference.elements->largest_absolute) take_in(*largest);
  }
  return size.is_empty() ? std::nullopt : std::optional(size);
}

std::optional<ErrorSize> error_size_of(const Result& result) {
  const bool misses_threshold = result.comparison && result.verdict == Verdict::Mismatch &&
                                result.differences.empty() && result.error_ratio > 1;
  if (!misses_threshold) return error_size_of(result.differences, result.is_computed);
  ErrorSize size{.ratio = *result.error_ratio, .is_computed = result.is_computed};
  for (const OutputResult& output : result.comparison->outputs)
    size.largest_error = std::max(size.largest_error, output.closeness.largest_error);
  return size;
}

}  // namespace parity
