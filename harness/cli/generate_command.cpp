#include <iostream>

#include "cli/planning.h"
#include "generate/generate.h"
#include "report/escape.h"

namespace parity {

int generate_command(const GenerateArguments& arguments) {
  require<UsageError>(arguments.timeout > 0, "--timeout must be more than 0");
  BackendArguments oracles{.backends = arguments.oracles, .options = arguments.options};
  if (oracles.backends.empty()) oracles.backends = {"onnxruntime"};
  oracles.reference = oracles.backends.front();
  size_t first = 0;
  const GenerationSummary summary = generate({.seed = arguments.seed,
                                              .count = arguments.count,
                                              .filters = arguments.filters,
                                              .oracles = resolve_backends(oracles, first),
                                              .out = arguments.out,
                                              .shard = parse_shard(arguments.shard),
                                              .jobs = arguments.jobs.value_or(core_count()),
                                              .timeout = Seconds(arguments.timeout)});

  std::cout << "Cases written to " << printable(arguments.out.string()) << ": "
            << summary.cases.size()
            << "\nDraws that the oracles dispute: " << summary.disputed.size() << '\n';
  for (const auto& [reason, count] : summary.dropped)
    std::cout << "Draws dropped because " << printable(reason) << ": " << count << '\n';
  if (summary.missing > 0)
    std::cout << "Cases for which no draw was kept: " << summary.missing << '\n';
  std::cout << "The list is in " << printable(summary.index.string()) << '\n';
  return summary.missing == 0 ? kAsExpected : kUnexpected;
}

}  // namespace parity
