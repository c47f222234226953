#include <csignal>
#include <iostream>

#include "cli/planning.h"
#include "cli/progress.h"
#include "report/escape.h"
#include "report/forms.h"
#include "run/run.h"

namespace parity {
namespace {

volatile std::sig_atomic_t stop_signal = 0;

void note_stop(int signal) { stop_signal = signal; }

}  // namespace

int run_command(const RunArguments& arguments) {
  Plan plan = make_plan(arguments);
  // A folder that cannot be made should not cost a whole run.
  fs::create_directories(arguments.out);
  std::signal(SIGINT, note_stop);
  std::signal(SIGTERM, note_stop);

  Report report;
  {
    Progress progress(plan.cases.size() * plan.reported);
    report = run_plan(
        plan, arguments.update_expected,
        {[&](const Result& result) { progress.add(result); }, [] { return stop_signal != 0; }});
  }
  report.flags = result_flags(arguments);
  report.shard = parse_shard(arguments.shard);
  write_reports(report, arguments.out);
  std::cout << terminal_summary(report) << "Reports are in " << printable(arguments.out.string())
            << '\n'
            << std::flush;

  if (stop_signal != 0) {
    // The caller should see the signal, as if it had not been caught.
    std::signal(stop_signal, SIG_DFL);
    std::raise(stop_signal);
  }
  return report.is_as_expected() ? kAsExpected : kUnexpected;
}

}  // namespace parity
