#include <algorithm>
#include <iomanip>
#include <iostream>

#include "cases/model_file.h"
#include "cli/planning.h"
#include "cpu/cpu.h"
#include "draw/inputs/explorer.h"
#include "judge/bounds/bounds.h"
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

// `on_step` is called after the load, and after each run.
Timings time_model(Backend& backend, const Case& test, int runs,
                   const std::function<void()>& on_step) {
  const auto time = [&](const auto& work) {
    const double taken = milliseconds_of(work);
    on_step();
    return taken;
  };
  std::unique_ptr<Session> session;
  const auto run = [&] { session->run(test.data_sets.front().inputs); };
  // An external backend reads the file itself, so the others are charged for that too.
  const bool reads_file =
      dynamic_cast<InterpretedBackend*>(&backend) != nullptr && !test.model.file.empty();
  const auto load = [&] {
    session = backend.prepare(reads_file ? read_model(test.model.file) : test.model);
  };
  Timings timings{time(load), time(run)};
  std::vector<double> later(runs);
  for (double& taken : later) taken = time(run);
  std::ranges::sort(later);
  timings.steady = later[later.size() / 2];
  return timings;
}

struct BenchOutcome {
  int status;
  std::string line;
};

using BenchWork = std::function<std::string(const std::function<void()>& on_step)>;

// Does the work in a process of its own, which must finish each step in time.
BenchOutcome watch(const BenchWork& work, Seconds first_timeout, Seconds timeout) {
  ChildProcess child([&](const Channel& channel) {
    try {
      channel.send(str(kAsExpected, work([&] { channel.send(""); })));
    } catch (const UsageError& error) {
      channel.send(str(kCannotRun, error.what()));
    } catch (const std::exception& error) {
      channel.send(str(kUnexpected, error.what()));
    }
  });
  try {
    for (Seconds limit = first_timeout;; limit = timeout) {
      if (!wait_for_any({&child.channel(), 1}, deadline_after(limit)))
        return {kUnexpected, str("timeout: no result after ", limit.count(), " s")};
      if (const std::string word = child.channel().receive(); !word.empty())
        return {word.front() - '0', word.substr(1)};
    }
  } catch (const Disconnected&) {
    return {kUnexpected, "crash: " + child.wait().description};
  }
}

std::string time_backend(const Plan& plan, BackendSpec spec, const Case& test,
                         const std::function<void()>& on_step) {
  set_cpu_threads(plan.threads_per_job);
  // Filling buffers with junk is for testing. The user's own option comes later, and wins.
  if (is_built_in(spec.spec)) spec.options.emplace(spec.options.begin(), "poison", "0");
  if (plan.require_gpu) hide_software_gpus(spec);
  std::unique_ptr<Backend> backend;
  try {
    backend = start_backend(spec);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  const DeviceInfo device = backend->info().device;
  if (plan.require_gpu) require_gpu(spec, device);
  on_step();
  const auto [load, first_run, steady] = time_model(*backend, test, plan.repeat, on_step);
  std::string line;
  for (const double time : {load, first_run, steady})
    line += str(std::fixed, std::setprecision(2), std::setw(kColumnWidth), time);
  return str(line, "  ", spec.name, " (", device.name, ", ", device.driver, ")");
}

std::string time_bounds(const Plan& plan, const Case& test, const std::function<void()>& on_step) {
  set_cpu_threads(plan.threads_per_job);
  const double time = milliseconds_of(
      [&] { BoundsSearch(test.model, test.data_sets.front().inputs, {}, on_step).finish(); });
  return str("Computing the bounds on one set of inputs takes ", std::fixed, std::setprecision(2),
             time, " ms.");
}

}  // namespace

int bench_command(const RunArguments& arguments) {
  const Plan plan = make_plan(arguments);
  require<UsageError>(plan.cases.size() == 1, "bench takes one model, and ", plan.cases.size(),
                      " cases were found");
  const Case test = load_measured_case(plan.cases.front(), plan.inputs);
  for (const char* heading : {"load ms", "first ms", "steady ms"})
    std::cout << std::setw(kColumnWidth) << heading;
  std::cout << "  backend\n" << std::flush;
  int status = kAsExpected;
  const auto show = [&](const std::string& who, const BenchWork& work, Seconds first_timeout) {
    const auto [own_status, line] = watch(work, first_timeout, plan.timeout);
    require<UsageError>(own_status != kCannotRun, line);
    status = std::max(status, own_status);
    std::cout << printable(own_status == kAsExpected ? line : who + " cannot run it: " + line)
              << '\n'
              << std::flush;
  };
  for (size_t i = 0; i < plan.reported; ++i) {
    const BackendSpec& spec = plan.backends[i].spec;
    show(
        spec.name, [&](const auto& on_step) { return time_backend(plan, spec, test, on_step); },
        std::max(plan.timeout, kLongestStart));
  }
  if (arguments.times_bounds) {
    std::cout << '\n';
    show(
        "For the bounds, cpu",
        [&](const auto& on_step) { return time_bounds(plan, test, on_step); }, plan.timeout);
  }
  return status;
}

}  // namespace parity
