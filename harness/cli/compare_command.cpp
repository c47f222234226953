#include <iostream>

#include "cli/planning.h"
#include "cli/progress.h"
#include "cli/selection.h"
#include "commands/compare/compare_models.h"
#include "core/progress.h"
#include "report/escape.h"
#include "report/forms.h"

namespace parity {
namespace {

CaseRef one_model(const fs::path& path) {
  const std::vector<CaseRef> found = find_cases({path});
  require<UsageError>(found.size() == 1, path.string(), " holds ", found.size(),
                      " cases, and compare takes one model on each side");
  return found.front();
}

std::vector<Threshold> thresholds_in(const CompareArguments& arguments) {
  std::vector<Threshold> thresholds;
  for (const auto& [measure, texts] : {std::pair(Measure::Sqnr, arguments.least_sqnrs),
                                       std::pair(Measure::Cosine, arguments.least_cosines),
                                       std::pair(Measure::TopK, arguments.least_top_ks)}) {
    for (const std::string& text : texts) thresholds.push_back(Threshold::parse(measure, text));
  }
  return thresholds;
}

}  // namespace

int compare_command(const CompareArguments& arguments) {
  RunArguments run = arguments.run;
  const bool has_backend = !run.backends.backends.empty();
  require<UsageError>(arguments.b || has_backend,
                      "compare takes two models, or one and a --backend such as imitate:f16");
  const conversion::Request request{one_model(arguments.a),
                                    one_model(arguments.b.value_or(arguments.a)),
                                    thresholds_in(arguments),
                                    arguments.top_k,
                                    !has_backend,
                                    {arguments.most_kl, arguments.least_top_token},
                                    arguments.least_top_label,
                                    arguments.repair};
  for (const fs::path& model : {request.a.path, request.b.path}) {
    std::error_code absent;
    require<UsageError>(!arguments.repair || !fs::equivalent(*arguments.repair, model, absent),
                        "--repair would overwrite ", model.string());
  }
  require<UsageError>(
      !arguments.repair ||
          (arguments.b && fs::is_directory(fs::absolute(*arguments.repair).parent_path())),
      "--repair takes two models, and a file in a folder that exists");
  run.paths = {arguments.a};
  if (!has_backend) run.backends.backends = {"cpu"};
  Plan plan = make_plan(run);
  const FolderLock lock(run.out);
  write_unfinished_reports(run.out);

  Report report;
  {
    Progress progress(plan.reported);
    listen_to_progress([&](const std::string& text) { progress.note("lining up  " + text); });
    report = conversion::compare_models(plan, request);
    listen_to_progress({});
  }
  report.flags = result_flags(run);
  for (const Threshold& threshold : request.thresholds) report.flags.push_back(threshold.flag());
  if (arguments.top_k != CompareArguments{}.top_k)
    report.flags.push_back(str("--top-k=", arguments.top_k));
  if (arguments.least_top_label)
    report.flags.push_back("--min-top-label=" + Scalar(*arguments.least_top_label).to_string());
  if (arguments.most_kl)
    report.flags.push_back("--max-kl=" + Scalar(*arguments.most_kl).to_string());
  if (arguments.least_top_token)
    report.flags.push_back("--min-top-token=" + Scalar(*arguments.least_top_token).to_string());
  report.version = ONNX_PARITY_VERSION;
  write_reports(report, run.out);
  for (const Result& result : report.results)
    std::cout << (&result == report.results.data() ? "" : "\n") << comparison_summary(result);
  std::cout << "Reports are in " << printable(run.out.string()) << '\n';
  return report.is_as_expected() ? kAsExpected : kUnexpected;
}

}  // namespace parity
