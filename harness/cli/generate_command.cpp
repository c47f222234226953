#include <iostream>
#include <ranges>

#include "cli/pattern_choice.h"
#include "cli/planning.h"
#include "commands/generate/generate.h"
#include "execution/cores.h"
#include "report/escape.h"

namespace parity {
namespace {

void aim_at_optimizers(GenerateRequest& generation, const PatternArguments& patterns) {
  generation.draw_graph = [library = chosen_patterns(patterns, generation.filters, generation.out)](
                              Random& random) { return draw_graph(library, random); };
  // Otherwise the graphs that its optimiser gets wrong would be the very ones set aside. The user's
  // own option comes later, and wins.
  for (BackendSpec& oracle : generation.oracles) {
    if (oracle.spec == "onnxruntime")
      oracle.options.emplace(oracle.options.begin(), "optimization", "none");
  }
}

void print_largest_disputes(const GenerationSummary& summary) {
  constexpr size_t kMostGroups = 10;
  std::multimap<int64_t, std::string, std::greater<>> groups;
  for (const auto& [subject, causes] : summary.dispute_groups()) {
    for (const auto& [cause, count] : causes) groups.emplace(count, str(subject, ", ", cause));
  }
  for (const auto& [count, group] : groups | std::views::take(kMostGroups))
    std::cout << "  " << group << ": " << count << '\n';
  if (groups.size() > kMostGroups)
    std::cout << "  and " << groups.size() - kMostGroups << " more\n";
}

}  // namespace

int generate_command(const GenerateArguments& arguments) {
  require<UsageError>(arguments.timeout > 0, "--timeout must be more than 0");
  BackendArguments oracles{.backends = arguments.oracles, .options = arguments.options};
  if (oracles.backends.empty()) oracles.backends = {"onnxruntime"};
  oracles.reference = oracles.backends.front();
  size_t first = 0;
  GenerateRequest generation{.seed = arguments.seed,
                             .count = arguments.count,
                             .filters = arguments.filters,
                             .oracles = resolve_backends(oracles, first),
                             .out = arguments.out,
                             .shard = parse_shard(arguments.shard),
                             .jobs = arguments.jobs.value_or(core_count()),
                             .timeout = Seconds(arguments.timeout)};
  if (arguments.draws_graphs) aim_at_optimizers(generation, arguments.patterns);
  const GenerationSummary summary = generate(generation);

  std::cout << "Cases written to " << printable(arguments.out.string()) << ": "
            << summary.cases.size()
            << "\nDraws that the oracles dispute: " << summary.disputed.size() << '\n';
  print_largest_disputes(summary);
  for (const auto& [reason, count] : summary.dropped)
    std::cout << "Draws dropped because " << printable(reason) << ": " << count << '\n';
  if (summary.missing > 0)
    std::cout << "Cases for which no draw was kept: " << summary.missing << '\n';
  std::cout << "The list is in " << printable(summary.index.string()) << '\n';
  return summary.missing == 0 ? kAsExpected : kUnexpected;
}

}  // namespace parity
