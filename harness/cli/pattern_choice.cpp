#include "cli/pattern_choice.h"

#include <onnx/defs/printer.h>
#include <re2/re2.h>

#include <iostream>

#include "cli/planning.h"
#include "core/suggestion.h"
#include "draw/graphs/cut_patterns.h"
#include "draw/inputs/explorer.h"
#include "report/digest.h"
#include "report/escape.h"

namespace parity {
namespace {

// ONNX text takes no other name for a graph.
std::string as_identifier(std::string name) {
  static const RE2 other(R"(\W+)", RE2::Latin1);
  RE2::GlobalReplace(&name, other, "_");
  return "from_" + name;
}

Patterns patterns_from(const CaseRef& ref, const InputChoices& inputs, const fs::path& folder,
                       const std::string& stem) {
  Patterns patterns;
  try {
    patterns = cut_patterns(load_measured_case(ref, inputs), stem);
  } catch (const Error& error) {
    fail<UsageError>("--patterns-from ", ref.id, ": ", error.what());
  }
  require<UsageError>(!patterns.empty(), "--patterns-from ", ref.id,
                      ": no part of it runs at a small size");
  std::string text;
  for (const Pattern& pattern : patterns) text += onnx::ProtoToString(pattern) + "\n\n";
  const fs::path file = folder / (stem + kTextModelExtension);
  write_file(file, text);
  std::cerr << counted(patterns.size(), "pattern") << " written to " << printable(file.string())
            << '\n';
  return patterns;
}

void keep_matching(PatternLibrary& library, const std::vector<std::string>& filters) {
  std::set<std::string> unused(filters.begin(), filters.end());
  std::vector<std::string> names;
  for (Patterns* patterns : {&library.bundled, &library.own}) {
    std::erase_if(*patterns, [&](const Pattern& pattern) {
      names.push_back(pattern.graph().name());
      const auto matches = [&](const std::string& glob) {
        return matches_glob(pattern.graph().name(), glob);
      };
      std::erase_if(unused, matches);
      return std::ranges::none_of(filters, matches);
    });
  }
  if (!unused.empty())
    fail<UsageError>("--filter \"", *unused.begin(), "\" matches the name of no pattern",
                     did_you_mean(*unused.begin(), names));
  library.allows_plain_graphs = false;
}

}  // namespace

PatternLibrary chosen_patterns(const PatternArguments& arguments,
                               const std::vector<std::string>& filters, const fs::path& out) {
  PatternLibrary library{read_patterns(bundle_folder() / "patterns")};
  const auto add_own = [&](const Patterns& patterns) {
    library.own.insert(library.own.end(), patterns.begin(), patterns.end());
  };
  for (const std::string& path : arguments.paths) add_own(read_patterns(path));
  if (!arguments.models.empty()) {
    const std::vector<CaseRef> cases =
        discover_cases({arguments.models.begin(), arguments.models.end()}, bundle_folder());
    require<UsageError>(!cases.empty(), "--patterns-from finds no model");
    const InputChoices inputs =
        input_choices({.dims = arguments.dims, .inputs = arguments.inputs}, cases);
    std::set<std::string> stems;
    for (const CaseRef& ref : cases) {
      std::string stem = as_identifier(ref.path.stem().string());
      while (!stems.insert(stem).second) stem += str("_", stems.size());
      add_own(patterns_from(ref, inputs, out / "patterns", stem));
    }
  }
  if (!filters.empty()) keep_matching(library, filters);
  return library;
}

}  // namespace parity
