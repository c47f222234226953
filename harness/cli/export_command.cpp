#include <algorithm>
#include <iostream>
#include <map>

#include "cases/export_case.h"
#include "cli/planning.h"
#include "report/digest.h"
#include "report/escape.h"

namespace parity {
namespace {

// Two cases that were exported before may have had one name.
void check_distinct_folders(const std::vector<CaseRef>& cases) {
  std::map<fs::path, fs::path> owners;
  for (const CaseRef& ref : cases) {
    const auto [owner, is_new] = owners.emplace(export_name(ref), ref.path);
    require<UsageError>(is_new, owner->second.string(), " and ", ref.path.string(),
                        " would both be written to ", owner->first.string());
  }
}

}  // namespace

int export_command(const RunArguments& arguments) {
  const Plan plan = make_plan(arguments);
  check_distinct_folders(plan.cases);
  size_t written = 0;
  int status = kAsExpected;
  for (const CaseRef& ref : plan.cases) {
    const auto leave_out = [&](const Error& error) {
      std::cerr << printable(str(ref.id, " is left out: ", error.what())) << '\n';
    };
    try {
      const Case test = load_case(ref, plan.inputs);
      export_case(ref, test, arguments.out);
      ++written;
      if (std::ranges::any_of(test.data_sets,
                              [](const DataSet& data) { return !data.given_outputs.empty(); })) {
        std::cerr << printable(ref.id)
                  << " has no expected outputs in the export, since --input gives only some. "
                     "To judge by those, run the original model with the same --input\n";
      }
    } catch (const Unsupported& error) {
      leave_out(error);
    } catch (const Invalid& error) {
      leave_out(error);
      status = kUnexpected;
    }
  }
  std::cout << "Wrote " << counted(written, "case") << " to " << printable(arguments.out.string())
            << '\n';
  return written == 0 && !plan.cases.empty() ? kUnexpected : status;
}

}  // namespace parity
