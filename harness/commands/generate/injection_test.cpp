#include <gmock/gmock.h>

#include <iostream>
#include <set>

#include "cases/case.h"
#include "commands/generate/faults_test.h"
#include "commands/generate/generate.h"
#include "commands/run/run.h"
#include "core/math.h"
#include "cpu/cpu.h"
#include "execution/panel.h"
#include "ops/registry.h"

namespace parity {
namespace {

constexpr int64_t kGeneratedCases = 5000;
constexpr Seconds kTimeout{600};

struct Suite {
  std::string name;
  std::vector<std::pair<std::string, Case>> cases;
};

bool passes(Backend& backend, const Case& test) {
  const Terms terms{
      .accuracy = test.accuracy, .backend = {backend.info().storage}, .trusts_equality = true};
  try {
    const std::unique_ptr<Session> session = backend.prepare(test.model);
    return std::ranges::all_of(test.data_sets, [&](const DataSet& data) {
      const HostValues got = session->run(data.inputs).values;
      return Judge({test.model, data.inputs}).decide(got, *data.expected, terms).matches();
    });
  } catch (const std::exception&) {
    return false;
  }
}

// Only a case that the sound backend passes can be said to catch a fault.
Suite load_suite(const std::string& name, const fs::path& folder) {
  Suite suite{name};
  const auto sound = start_cpu();
  for (const CaseRef& ref : discover_cases({folder}, ONNX_PARITY_BUNDLE)) {
    Case test = load_case(ref);
    if (passes(*sound, test)) suite.cases.emplace_back(ref.id, std::move(test));
  }
  return suite;
}

BackendSpec oracle() {
#ifdef ONNX_PARITY_ONNXRUNTIME
  return {"onnxruntime", "plugin:" ONNX_PARITY_ONNXRUNTIME};
#else
  fail("this build has no ONNX Runtime to generate cases with, so the faults cannot be tested");
#endif
}

Suite generated_suite(int64_t count) {
  const fs::path folder = fs::path(testing::TempDir()) / str("injection-", getpid());
  generate({.seed = 1, .count = count, .oracles = {oracle()}, .out = folder, .jobs = 2});
  Suite suite = load_suite("generated", folder);
  fs::remove_all(folder);
  return suite;
}

// The first case that fails, or "". It runs in a process of its own, as a fault may spoil an index.
std::string first_to_catch(const Fault& fault, const Suite& suite) {
  const ChildProcess child([&](const Channel& channel) {
    const std::unique_ptr<Backend> backend = fault.start();
    const auto found = std::ranges::find_if(
        suite.cases, [&](const auto& entry) { return !passes(*backend, entry.second); });
    channel.send(found == suite.cases.end() ? "" : found->first);
  });
  require(wait_for_any({&child.channel(), 1}, deadline_after(kTimeout)).has_value(), fault.name,
          ": the search hung");
  return child.channel().receive();
}

TEST(Injection, EveryFaultIsCaught) {
  set_cpu_threads(1);
  const fs::path bundle = ONNX_PARITY_BUNDLE;
  const std::vector<Suite> suites{load_suite("official", bundle / "onnx"),
                                  generated_suite(kGeneratedCases),
                                  load_suite("models", bundle / "models")};
  const std::vector<Fault> faults = all_faults();
  std::map<std::string, int> first_catches;
  for (const Fault& fault : faults) {
    std::string id;
    for (auto suite = suites.begin(); suite != suites.end() && id.empty(); ++suite) {
      id = first_to_catch(fault, *suite);
      if (!id.empty()) ++first_catches[suite->name];
    }
    EXPECT_NE(id, "") << fault.name;
    std::cout << fault.name << ": " << id << '\n' << std::flush;
  }
  for (const Suite& suite : suites) {
    std::cout << suite.name << " is the first to catch " << first_catches[suite.name] << " of "
              << faults.size() << '\n';
  }
}

TEST(Injection, EveryKernelHasAFault) {
  std::set<Kernel> spoilt;
  for (const Fault& fault : all_faults()) {
    if (fault.kernel) spoilt.insert(*fault.kernel);
  }
  EXPECT_EQ(spoilt.size(), kKernelCount);
}

// Otherwise the wrappers themselves might be what is caught.
TEST(Injection, AWrapperThatChangesNothingIsNotCaught) {
  const Suite suite = generated_suite(500);
  for (int kernel = 0; kernel < kKernelCount; ++kernel) {
    EXPECT_EQ(first_to_catch(in_kernel("none", static_cast<Kernel>(kernel), [](Step&) {}), suite),
              "");
  }
  EXPECT_EQ(first_to_catch(in_outputs("none", [](auto&, const auto&) {}), suite), "");
}

TEST(Injection, AFaultInTheSharedOpsFailsTheVerdictThoughParityAgrees) {
  Plan plan{.cases = discover_cases({"models/round_half_to_even"}, ONNX_PARITY_BUNDLE),
            .reported = 2};
  for (const char* name : {"cpu", "vulkan"})
    plan.backends.push_back({{name, name}, Expectations("none", name)});
  ASSERT_TRUE(run_plan(plan).is_as_expected());

  Op& round = const_cast<Op&>(*find_op("Round"));
  const Op sound =
      std::exchange(round, {"Round", +[](Call& call) { return floor(call.input(0) + 0.5); }});
  const Report report = run_plan(plan);
  round = sound;

  ASSERT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.results[1].parity, Parity::Agree);
  EXPECT_THAT(report.results, testing::Each(testing::Field(&Result::verdict, Verdict::Mismatch)));
  EXPECT_FALSE(report.is_as_expected());
}

}  // namespace
}  // namespace parity
