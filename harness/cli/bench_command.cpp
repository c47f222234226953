#include <algorithm>
#include <iomanip>
#include <iostream>

#include "bounds/bounds.h"
#include "cases/model_file.h"
#include "cli/planning.h"
#include "cpu/cpu.h"
#include "report/escape.h"

namespace parity {
namespace {

constexpr int kColumnWidth = 12;

template <class Work>
double milliseconds_of(const Work& work) {
  const Clock::time_point start = Clock::now();
  work();
  return Seconds(Clock::now() - start).count() * 1000;
}

struct Timings {
  double load;
  double first_run;
  double steady;  // The median of the later runs.
};

Timings time_model(Backend& backend, const Case& test, int runs) {
  std::unique_ptr<Session> session;
  const auto run = [&] { session->run(test.data_sets.front().inputs); };
  // An external backend reads the file itself, so the others are charged for that too.
  const bool reads_file =
      dynamic_cast<InterpretedBackend*>(&backend) != nullptr && !test.model.file.empty();
  Timings timings{milliseconds_of([&] {
                    session =
                        backend.prepare(reads_file ? read_model(test.model.file) : test.model);
                  }),
                  milliseconds_of(run)};
  std::vector<double> later(runs);
  for (double& time : later) time = milliseconds_of(run);
  std::ranges::sort(later);
  timings.steady = later[later.size() / 2];
  return timings;
}

void time_bounds(const Case& test) {
  const double time =
      milliseconds_of([&] { compute_bounds(test.model, test.data_sets.front().inputs, {}); });
  std::cout << "\nComputing the bounds on one set of inputs takes " << time << " ms.\n";
}

}  // namespace

int bench_command(const RunArguments& arguments) {
  const Plan plan = make_plan(arguments);
  require<UsageError>(plan.cases.size() == 1, "bench takes one model, and ", plan.cases.size(),
                      " cases were found");
  const Case test = load_case(plan.cases.front(), plan.inputs);
  set_cpu_threads(plan.threads_per_job);

  std::cout << std::fixed << std::setprecision(2);
  for (const char* heading : {"load ms", "first ms", "steady ms"})
    std::cout << std::setw(kColumnWidth) << heading;
  std::cout << "  backend\n";
  int status = kAsExpected;
  for (size_t i = 0; i < plan.reported; ++i) {
    BackendSpec spec = plan.backends[i].spec;
    // Filling buffers with junk is for testing. The user's own option comes later, and wins.
    if (is_built_in(spec.spec)) spec.options.emplace(spec.options.begin(), "poison", "0");
    const std::unique_ptr<Backend> backend = start_backend(spec);
    const DeviceInfo device = backend->info().device;
    require<UsageError>(!plan.require_gpu || !device.emulates_gpu, device.name,
                        " is a software device");
    try {
      const auto [load, first_run, steady] = time_model(*backend, test, plan.repeat);
      for (const double time : {load, first_run, steady})
        std::cout << std::setw(kColumnWidth) << time;
      std::cout << printable(str("  ", spec.name, " (", device.name, ", ", device.driver, ")"))
                << '\n';
    } catch (const Error& error) {
      std::cout << printable(str(spec.name, " cannot run it: ", error.what())) << '\n';
      status = kUnexpected;
    }
  }
  if (arguments.times_bounds) time_bounds(test);
  return status;
}

}  // namespace parity
