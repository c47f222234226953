#include <algorithm>
#include <iostream>
#include <map>

#include "cases/export_case.h"
#include "cli/planning.h"
#include "diagnosis/exposure.h"
#include "draw/inputs/explorer.h"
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

void write_traced_model(const Case& test, const fs::path& path) {
  std::vector<Feeds> runs;
  runs.reserve(test.data_sets.size());
  for (const DataSet& data : test.data_sets) runs.push_back(data.inputs);
  Panel panel({onnxruntime_seat()}, start_backend);
  try {
    Walker walker({test.model, runs.front()},
                  {[&]() -> Backend& { return *panel.outsider().backend; }});
    const Survey survey(walker, runs, {}, false);
    const Exposer exposer(walker, survey, false);
    std::vector<onnx::ValueInfoProto> ports;
    for (const std::string& name : exposer.every_tensor()) ports.push_back(survey.port(name));
    write_file(path, exposing(test.model, ports).proto->SerializeAsString());
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    std::cerr << printable(
                     str(path.string(),
                         " is not written, since cpu cannot follow the model: ", error.what()))
              << '\n';
  }
}

void add_variations(const InputChoices& choices, Case& test) {
  std::vector<DataSet> varied;
  Explorer explorer(test, choices, {}, [] {});
  for (const Variation& set : explorer.explore().sets) varied.push_back(set.data);
  std::ranges::move(varied, std::back_inserter(test.data_sets));
}

}  // namespace

int export_command(const RunArguments& arguments, bool writes_traced_model,
                   bool writes_variations) {
  const Plan plan = make_plan(arguments);
  check_distinct_folders(plan.cases);
  size_t written = 0;
  int status = kAsExpected;
  for (const CaseRef& ref : plan.cases) {
    const auto leave_out = [&](const Error& error) {
      std::cerr << printable(str(ref.id, " is left out: ", error.what())) << '\n';
    };
    try {
      Case test = load_measured_case(ref, plan.inputs);
      if (writes_variations && test.is_bare()) add_variations(plan.inputs, test);
      export_case(ref, test, arguments.out);
      if (writes_traced_model)
        write_traced_model(test, arguments.out / export_name(ref) / kTracedModel);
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
