#include <iostream>

#include "cli/pattern_choice.h"
#include "cli/planning.h"
#include "cli/progress.h"
#include "cli/stop_signal.h"
#include "commands/hunt/hunt.h"
#include "commands/hunt/known_findings.h"
#include "commands/hunt/ruling.h"
#include "execution/adapters.h"
#include "execution/cores.h"
#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/report_json.h"

namespace parity {
namespace {

std::vector<Seat> default_witnesses(const BackendSpec& backend) {
  std::vector<Seat> witnesses{{onnxruntime_seat("onnxruntime-unoptimized").spec}};
  const bool is_rewriter = std::ranges::any_of(known_adapters(), [&](const Adapter& adapter) {
    return adapter.is_rewriter && adapter.backend.name == backend.spec;
  });
  // ONNX Runtime runs what a rewriter makes. Unless it gets the given model right, the fault may be
  // its own.
  if (!is_rewriter) witnesses.push_back(evaluator_seat());
  return witnesses;
}

Hunt make_hunt(const HuntArguments& arguments) {
  const RunArguments& run = arguments.run;
  require<UsageError>(run.backends.backends.size() == 1, "hunt takes one --backend");
  require<UsageError>(arguments.count || arguments.seconds, "hunt needs --count or --time");
  require<UsageError>(run.timeout > 0, "--timeout must be more than 0");
  require<UsageError>(arguments.seconds.value_or(1) > 0, "--time must be more than 0");
  // Options may be for a witness too, so all are resolved together.
  BackendArguments all = run.backends;
  all.backends.insert(all.backends.end(), arguments.witnesses.begin(), arguments.witnesses.end());
  size_t reference = 0;
  const std::vector<BackendSpec> specs = resolve_backends(all, reference);

  Hunt hunt{.plan = {.reported = 1,
                     .reference = 1,
                     .jobs = run.jobs.value_or(core_count()),
                     .timeout = Seconds(run.timeout),
                     .require_gpu = run.backends.require_gpu},
            .seed = arguments.seed,
            .shard = parse_shard(run.shard),
            .is_strict = arguments.is_strict,
            .flags = result_flags({.expected = run.expected, .precisions = run.precisions}),
            .out = run.out};
  hunt.count = arguments.count.value_or(hunt.count);
  if (arguments.seconds) hunt.budget = Seconds(*arguments.seconds);
  const fs::path known = run.expected.value_or(bundle_folder() / "expected") / kKnownFindingsFolder;
  hunt.plan.backends = {
      {specs[0], Expectations(known, known_failures_name(specs[0]), family_name(specs[0]))},
      {parse_backend("cpu")}};
  apply_precisions(run.precisions, hunt.plan);
  for (size_t i = 1; i <= arguments.witnesses.size(); ++i) hunt.witnesses.push_back({specs[i]});
  if (hunt.witnesses.empty()) hunt.witnesses = default_witnesses(specs[0]);
  hunt.witnesses.insert(hunt.witnesses.begin(), cpu_seat());
  hunt.library = chosen_patterns(arguments.patterns, run.choices.filters, run.out);
  return hunt;
}

Report hunt_with_progress(const Hunt& hunt, const std::optional<Report>& earlier) {
  constexpr size_t kSteps = 1000;
  const Clock::time_point start = Clock::now();
  Progress progress(kSteps);
  const auto on_graph = [&](const Report& report) {
    const double of_count = static_cast<double>(report.hunt->graphs()) * hunt.shard.count /
                            static_cast<double>(hunt.count);
    const double of_time = hunt.budget ? Seconds(Clock::now() - start) / *hunt.budget : 0;
    progress.advance(static_cast<size_t>(std::max(of_count, of_time) * (kSteps - 1)) % kSteps,
                     headline(report));
  };
  return run_hunt(
      hunt, earlier,
      {on_graph, [&](const Result& finding) { progress.mention(finding); }, has_stop_signal});
}

}  // namespace

int hunt_command(const HuntArguments& arguments) {
  const RunArguments& run = arguments.run;
  Hunt hunt = make_hunt(arguments);
  Expectations& known = hunt.plan.backends.front().expectations;
  if (run.update.is_wanted) check_writable(known.path());
  catch_stop_signals();
  // Held throughout, since the findings belong with the reports.
  const FolderLock lock(run.out);
  std::optional<Report> earlier;
  if (run.resumes && fs::exists(report_file(run.out))) earlier = read_report(report_file(run.out));
  // That is all that is left of a hunt which could not start.
  if (earlier && earlier->backends.empty() && !earlier->is_complete) earlier.reset();
  if (!earlier) write_unfinished_reports(run.out);

  Report report = hunt_with_progress(hunt, earlier);
  if (run.update.is_wanted && report.is_complete)
    update_known_findings(report, report.backends.front(), known, run.update.reason);
  write_reports(report, run.out);
  std::cout << terminal_summary(report) << "Reports are in " << printable(run.out.string()) << '\n'
            << std::flush;
  obey_stop_signal();

  if (!report.is_as_expected()) return kUnexpected;
  const auto& outcomes = report.hunt->outcomes;
  for (const std::string& loss : report.hunt->losses) fail(name_of(Fate::Lost), ": ", loss);
  require(outcomes.contains(name_of(Fate::Passed)) || outcomes.contains(name_of(Fate::Failed)),
          "no graph passed or failed, so the hunt shows nothing");
  return kAsExpected;
}

}  // namespace parity
