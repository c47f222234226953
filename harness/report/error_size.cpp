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
  return str(std::setprecision(3), joined(parts, " and "), ", by up to ", largest_error);
}

bool ErrorSize::dwarfs(const ErrorSize& earlier, bool has_same_terms) const {
  if (static_cast<double>(wrong_elements) >
      kMuchLarger * static_cast<double>(earlier.wrong_elements))
    return true;
  // Which elements are wrong depends on the rule and the processor, and so does the largest error.
  const bool is_far_larger = largest_error > kMuchLarger * kMuchLarger * earlier.largest_error;
  if (is_computed != earlier.is_computed || !has_same_terms) return is_far_larger;
  // An element with next to no allowance, such as a zero, sets a ratio that no other can pass.
  return ratio > kMuchLarger * std::max(earlier.ratio, 1.0) ||
         (is_far_larger && ratio > kMuchLarger) ||
         (wrong_elements > 0 && largest_error > kMuchLarger * earlier.largest_error);
}

std::optional<ErrorSize> error_size_of(const std::vector<Difference>& differences,
                                       bool is_computed) {
  ErrorSize size{.is_computed = is_computed};
  for (const Difference& difference : differences) {
    if (!difference.elements) continue;
    if (std::isfinite(difference.elements->worst_ratio)) {
      size.ratio = std::max(size.ratio, difference.elements->worst_ratio);
    } else {
      size.wrong_elements += difference.elements->wrong;
    }
    for (const WrongElement& element : difference.elements->worst)
      size.largest_error = std::max(size.largest_error, element.absolute_error);
    if (const auto& largest = difference.elements->largest_absolute)
      size.largest_error = std::max(size.largest_error, largest->absolute_error);
  }
  return size.ratio > 0 || size.wrong_elements > 0 ? std::optional(size) : std::nullopt;
}

}  // namespace parity
