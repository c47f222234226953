#include "cli/selection.h"

#include <re2/re2.h>

#include <algorithm>
#include <iostream>

#include <set>
#include "cases/case.h"
#include "core/suggestion.h"
#include "model/facts.h"
#include "report/escape.h"

namespace parity {
namespace {

struct Candidate {
  CaseRef ref;
  ModelFacts facts;
};

using Advice = std::function<std::string(const std::string& value)>;

// Keeps the items that any of the values fits. `advice` ends the error for one that fits none.
template <class Item, class Fits>
void keep_fitting(std::vector<Item>& items, const char* flag,
                  const std::vector<std::string>& values, const Advice& advice, const Fits& fits) {
  if (values.empty()) return;
  for (const std::string& value : values) {
    if (std::ranges::none_of(items, [&](const Item& item) { return fits(item, value); }))
      fail<UsageError>("no case was found for ", flag, " \"", value, "\"", advice(value));
  }
  std::erase_if(items, [&](const Item& item) {
    return std::ranges::none_of(values,
                                [&](const std::string& value) { return fits(item, value); });
  });
}

bool is_in_opsets(int opset, const std::string& text) {
  static const RE2 range(R"((\d{1,4})\.\.(\d{1,4}))");
  static const RE2 single(R"(((\d{1,4})))");
  int low = 0;
  int high = 0;
  require<UsageError>(
      RE2::FullMatch(text, range, &low, &high) || RE2::FullMatch(text, single, &low, &high),
      "--opset \"", text, "\" is not N or LOW..HIGH");
  return low <= opset && opset <= high;
}

// A model that cannot be read may be one of those meant, so it is not dropped in silence.
std::vector<Candidate> with_facts(const std::vector<CaseRef>& cases) {
  std::vector<Candidate> candidates;
  for (const CaseRef& ref : cases) {
    try {
      candidates.push_back({ref, facts_of(*load_model(ref).proto)});
    } catch (const Error& error) {
      fail<UsageError>("cannot tell what ", ref.id, " holds: ", error.what());
    }
  }
  return candidates;
}

}  // namespace

std::vector<CaseRef> find_cases(const std::vector<fs::path>& paths) {
  return discover_cases(paths, bundle_folder(), [](const fs::path& path, const char* why) {
    static std::set<fs::path> mentioned;
    if (mentioned.insert(path).second)
      std::cerr << printable(path.string()) << " is passed over: " << why << ".\n";
  });
}

std::vector<CaseRef> chosen_cases(std::vector<CaseRef> cases, const CaseChoices& choices) {
  const auto near_id = [&](std::string glob) {
    std::erase(glob, '*');
    const std::string id = nearest_id(glob, cases);
    return ": it must match a whole id" +
           (id.empty() ? ", such as " + cases.front().id : str(". Did you mean \"", id, "\"?"));
  };
  keep_fitting(
      cases, "--filter", choices.filters, near_id,
      [](const CaseRef& ref, const std::string& glob) { return matches_glob(ref.id, glob); });
  if (choices.ops.empty() && choices.types.empty() && choices.opsets.empty()) return cases;

  std::ranges::for_each(choices.types, check_type_name);
  std::vector<Candidate> candidates = with_facts(cases);
  const auto among = [](bool is_first) -> Advice {
    return [=](const std::string& /*value*/) {
      return is_first ? "" : " among those that the other options leave";
    };
  };
  const auto near_op = [&](const std::string& op) {
    std::vector<std::string> ops;
    for (const Candidate& it : candidates)
      ops.insert(ops.end(), it.facts.ops.begin(), it.facts.ops.end());
    return did_you_mean(op, ops);
  };
  keep_fitting(candidates, "--op", choices.ops, near_op,
               [](const Candidate& it, const std::string& op) { return it.facts.has_op(op); });
  keep_fitting(
      candidates, "--type", choices.types, among(choices.ops.empty()),
      [](const Candidate& it, const std::string& type) { return it.facts.has_type(type); });
  keep_fitting(candidates, "--opset", choices.opsets,
               among(choices.ops.empty() && choices.types.empty()),
               [](const Candidate& it, const std::string& text) {
                 return is_in_opsets(it.facts.opset, text);
               });
  cases.clear();
  for (Candidate& candidate : candidates) cases.push_back(std::move(candidate.ref));
  return cases;
}

}  // namespace parity
