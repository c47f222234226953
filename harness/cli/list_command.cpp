#include <iostream>

#include "cli/planning.h"
#include "cli/selection.h"
#include "commands/run/run.h"
#include "report/escape.h"

namespace parity {

int list_command(const RunArguments& arguments) {
  const std::vector<CaseRef> cases = chosen_cases(find_cases(arguments.paths), arguments.choices);
  for (const CaseRef& ref : select_shard(cases, parse_shard(arguments.shard)))
    std::cout << printable(ref.id) << '\n';
  return kAsExpected;
}

}  // namespace parity
