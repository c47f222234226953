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
  if (std::isfinite(ratio)) return str(std::setprecision(3), ratio, " times the tolerance");
  return str(std::setprecision(3), counted(wrong_elements, "element"), " wrong, by up to ",
             largest_error);
}

bool ErrorSize::dwarfs(const ErrorSize& earlier) const {
  if (std::isfinite(earlier.ratio)) {
    return std::isinf(ratio) ||
           (is_computed == earlier.is_computed && ratio > kMuchLarger * earlier.ratio);
  }
  const auto most_elements = kMuchLarger * static_cast<double>(earlier.wrong_elements);
  return std::isinf(ratio) && (static_cast<double>(wrong_elements) > most_elements ||
                               largest_error > kMuchLarger * earlier.largest_error);
}

std::optional<ErrorSize> error_size_of(const Result& result) {
  ErrorSize size{.is_computed = result.is_computed};
  for (const Difference& difference : result.differences) {
    if (!difference.elements) continue;
    size.ratio = std::max(size.ratio, difference.elements->worst_ratio);
    size.wrong_elements += difference.elements->wrong;
    for (const WrongElement& element : difference.elements->worst)
      size.largest_error = std::max(size.largest_error, element.absolute_error);
  }
  return size.wrong_elements > 0 ? std::optional(size) : std::nullopt;
}

}  // namespace parity
