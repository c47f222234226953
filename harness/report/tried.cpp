#include "report/tried.h"

#include <algorithm>
#include <set>

#include "report/digest.h"

namespace parity {
namespace {

constexpr size_t kMostListedItems = 4;

std::string first_few(std::vector<std::string> items, const char* separator) {
  if (items.size() > kMostListedItems + 1) {
    const size_t more = items.size() - kMostListedItems;
    items.resize(kMostListedItems);
    items.push_back(str("and ", more, " more"));
  }
  return joined(items, separator);
}

std::string sizes_text(const Tried& tried) {
  std::map<std::string, std::set<int64_t>> sizes;
  for (const TriedSet& set : tried.sets) {
    for (const auto& [name, size] : set.dims) sizes[name].insert(size);
  }
  std::vector<std::string> items;
  for (const auto& [name, all] : sizes) {
    std::vector<std::string> numbers;
    for (const int64_t size : all) numbers.push_back(str(size));
    items.push_back(name + "=" + joined(numbers, ", "));
  }
  if (items.empty() && !tried.sets.empty()) {
    for (const auto& [name, shape] : tried.sets.front().shapes)
      items.push_back(str(name, ' ', shape));
  }
  return first_few(items, "; ");
}

std::string values_text(const Tried& tried) {
  std::vector<std::string> items;
  for (const TriedSet& set : tried.sets) {
    for (const std::string& value : set.values) {
      if (std::ranges::count(items, value) == 0) items.push_back(value);
    }
  }
  return first_few(items, ", ");
}

std::string reach_text(const Reach& reach) {
  std::vector<std::string> items;
  for (const auto& [share, what] :
       {std::pair(reach.nodes, "nodes"), std::pair(reach.branches, "branches"),
        std::pair(reach.sides, "sides of clamps and comparisons"),
        std::pair(reach.table_rows, "table rows")}) {
    if (share.total > 0) items.push_back(str(share.reached, " of ", share.total, ' ', what));
  }
  return joined(items, ", ");
}

}  // namespace

std::string Trigger::text() const {
  return right.empty() ? "at " + wrong : str("right at ", right, ", wrong at ", wrong);
}

std::vector<std::string> tried_lines(const Tried& tried) {
  size_t sets = 0;
  size_t traced = 0;
  for (const TriedSet& set : tried.sets) {
    sets += set.count;
    traced += set.is_traced ? 1 : 0;
  }
  std::vector<std::string> lines{str(counted(sets, "set"), " of inputs in ",
                                     counted(tried.runs, "run"),
                                     traced > 0 ? str(", ", traced, " of them node by node") : "")};
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) lines.push_back(str(label, ": ", text));
  };
  add("sizes", sizes_text(tried));
  add("values", values_text(tried));
  if (tried.reach) {
    add("reached", reach_text(*tried.reach));
    add("never reached", first_few(tried.reach->unreached, "; "));
  }
  for (const std::string& note : tried.notes) add("note", note);
  return lines;
}

}  // namespace parity
