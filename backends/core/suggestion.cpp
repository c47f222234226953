#include "core/suggestion.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <tuple>

#include "core/text.h"

namespace parity {
namespace {

constexpr size_t kLettersPerSlip = 3;
constexpr size_t kMostSlips = 3;

std::string without_case(std::string_view text) {
  std::string plain(text);
  for (char& letter : plain) {
    letter = letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  }
  return plain;
}

// Letters added, lost, changed, or swapped with their neighbour.
size_t slips_between(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> earlier = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    earlier.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], earlier[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string nearest_name(std::string_view typed, const std::vector<std::string>& names) {
  const std::string plain = without_case(typed);
  const size_t letters = plain.size() - std::min(plain.size(), plain.find_first_not_of('-'));
  const size_t allowed = std::min(letters / kLettersPerSlip, kMostSlips);
  std::string nearest;
  std::tuple<size_t, size_t> best{allowed + 2, 0};
  for (const std::string& name : names) {
    if (name == typed) continue;
    const std::string other = without_case(name);
    const size_t gap = std::max(plain.size(), other.size()) - std::min(plain.size(), other.size());
    size_t slips = gap > allowed ? allowed + 1 : std::min(slips_between(plain, other), allowed + 1);
    // A name that was cut short comes after any that is within reach.
    const bool is_part = letters >= kLettersPerSlip && other.find(plain) != std::string::npos;
    if (slips > allowed && !is_part) continue;
    if (std::tie(slips, gap) < best)
      std::tie(best, nearest) = std::tuple(std::tuple(slips, gap), name);
  }
  return nearest;
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names,
                         const std::string& otherwise) {
  const std::string nearest = nearest_name(typed, names);
  return nearest.empty() ? otherwise : str(". Did you mean \"", nearest, "\"?");
}

}  // namespace parity
