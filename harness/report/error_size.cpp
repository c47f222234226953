#include "report/error_size.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "report/digest.h"

namespace parity {
namespace {

// Another processor or thread count changes one fault's error by less than this.
constexpr double kMuchLarger = 10;

}  // namespace

std::string ErrorSize::text() const {
  std::vector<std::string> parts;
  if (ratio > 0) parts.push_back(str(std::setprecision(3), ratio, " times the tolerance"));
  if (wrong_elements > 0) parts.push_back(counted(wrong_elements, "element") + " wrong");
  if (wrong_outputs > 0)
    parts.push_back(counted(wrong_outputs, "output") + " of another shape or type");
  const bool has_largest = std::isnormal(largest_error);
  return joined(parts, " and ") +
         (has_largest ? str(std::setprecision(3), ", by up to ", largest_error) : "");
}

bool ErrorSize::dwarfs(const ErrorSize& earlier, bool has_same_terms) const {
  if (wrong_outputs > earlier.wrong_outputs) return true;
  if (static_cast<double>(wrong_elements) >
      kMuchLarger * static_cast<double>(earlier.wrong_elements))
    return true;
  // Which elements are wrong depends on the rule and the processor, and so does the largest error.
  const bool is_far_larger = largest_error > kMuchLarger * kMuchLarger * earlier.largest_error;
  if (is_computed != earlier.is_computed || !has_same_terms) return is_far_larger;
  if (ratio > 0 && earlier.ratio == 0 && earlier.largest_error == 0) return true;
  // An element with next to no allowance, such as a zero, sets a ratio that no other can pass.
  return ratio > kMuchLarger * std::max(earlier.ratio, 1.0) ||
         (is_far_larger && ratio > kMuchLarger) ||
         (wrong_elements > 0 && largest_error > kMuchLarger * earlier.largest_error);
}

std::optional<ErrorSize> error_size_of(const std::vector<Difference>& differences,
                                       bool is_computed) {
  ErrorSize size{.is_computed = is_computed};
  const auto take_in = [&](const WrongElement& element) {
    if (std::isfinite(element.absolute_error))
      size.largest_error = std::max(size.largest_error, element.absolute_error);
  };
  for (const Difference& difference : differences) {
    if (!difference.elements) {
      size.wrong_outputs += difference.cause != Cause::StorageDtype ? 1 : 0;
      continue;
    }
    if (std::isfinite(difference.elements->worst_ratio)) {
      size.ratio = std::max(size.ratio, difference.elements->worst_ratio);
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
