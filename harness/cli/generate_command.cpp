#include <iostream>

#include "cli/planning.h"
#include "generate/generate.h"
#include "report/escape.h"

namespace parity {

int generate_command(const GenerateArguments& arguments) {
  require<UsageError>(arguments.timeout > 0, "--timeout must be more than 0");
  BackendArguments references{.backends = arguments.references, .options = arguments.options};
  if (references.backends.empty()) references.backends = {"onnxruntime"};
  references.reference = references.backends.front();
  size_t first = 0;
  const Harvest harvest = generate({.seed = arguments.seed,
                                    .count = arguments.count,
                                    .filters = arguments.filters,
                                    .references = resolve_backends(references, first),
                                    .out = arguments.out,
                                    .shard = parse_shard(arguments.shard),
                                    .jobs = arguments.jobs.value_or(core_count()),
                                    .timeout = Seconds(arguments.timeout)});

  std::cout << "Cases written to " << printable(arguments.out.string()) << ": "
            << harvest.cases.size()
            << "\nDraws that the references dispute: " << harvest.disputed.size() << '\n';
  for (const auto& [reason, count] : harvest.dropped)
    std::cout << "Draws dropped because " << printable(reason) << ": " << count << '\n';
  if (harvest.missing > 0)
    std::cout << "Cases for which no draw was kept: " << harvest.missing << '\n';
  std::cout << "The list is in " << printable(harvest.index.string()) << '\n';
  return harvest.missing == 0 ? kAsExpected : kUnexpected;
}

}  // namespace parity
