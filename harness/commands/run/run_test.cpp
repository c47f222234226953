#include "commands/run/run.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

namespace parity {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

// What a misbehaving backend does to a run's outputs. It may also never return.
using Fault = std::function<void(const Model&, Outputs&)>;

class FaultySession final : public Session {
 public:
  FaultySession(std::unique_ptr<Session> inner, Model model, const Fault& fault)
      : inner_(std::move(inner)), model_(std::move(model)), fault_(fault) {}

  Outputs run(const Feeds& feeds) override {
    Outputs outputs = inner_->run(feeds);
    fault_(model_, outputs);
    return outputs;
  }

 private:
  std::unique_ptr<Session> inner_;
  Model model_;
  const Fault& fault_;
};

class FaultyBackend final : public Backend {
 public:
  explicit FaultyBackend(Fault fault) : fault_(std::move(fault)) {}

  BackendInfo info() const override { return inner_->info(); }
  std::unique_ptr<Session> prepare(const Model& model) override {
    return std::make_unique<FaultySession>(inner_->prepare(model), model, fault_);
  }

 private:
  std::unique_ptr<Backend> inner_ = start_cpu();
  Fault fault_;
};

bool is_middle_case(const Model& model) { return model.folder.filename() == "test_neg"; }

// Three cases on "faulty" and then on cpu, in one worker.
class Running : public testing::Test {
 protected:
  Running() {
    plan.cases = discover_cases({"onnx/node/test_abs", "onnx/node/test_neg", "onnx/node/test_relu"},
                                ONNX_PARITY_BUNDLE);
    for (const char* name : {"faulty", "cpu"})
      plan.backends.push_back({{name, name}, Expectations("none", name)});
    plan.reported = 2;
    plan.reference = 1;
  }

  void run(const Fault& fault) {
    plan.start = [&](const BackendSpec& spec) -> std::unique_ptr<Backend> {
      if (spec.name == "cpu") return start_cpu();
      return std::make_unique<FaultyBackend>(fault);
    };
    report = run_plan(plan);
  }

  std::vector<Verdict> verdicts(const std::string& backend) const {
    std::vector<Verdict> found;
    for (const Result& result : report.results) {
      if (result.backend == backend) found.push_back(result.verdict);
    }
    return found;
  }

  void expect_only_the_middle_result_is(Verdict verdict) const {
    EXPECT_THAT(verdicts("faulty"), ElementsAre(Verdict::Pass, verdict, Verdict::Pass));
    EXPECT_THAT(verdicts("cpu"), ElementsAre(Verdict::Pass, Verdict::Pass, Verdict::Pass));
    EXPECT_FALSE(report.is_as_expected());
  }

  const Result& middle() const { return report.results.at(2); }

  Plan plan;
  Report report;
};

void crash_on_middle_case(const Model& model, Outputs& /*outputs*/) {
  if (!is_middle_case(model)) return;
  std::cerr << "last words\n";
  std::abort();
}

TEST_F(Running, ACrashCostsOneResult) {
  run(crash_on_middle_case);
  expect_only_the_middle_result_is(Verdict::Crash);
  EXPECT_EQ(middle().signal, SIGABRT);
  EXPECT_EQ(middle().output, "last words\n");
  EXPECT_EQ(middle().node.value().op, "Neg");
}

TEST_F(Running, ACrashOfTheReferenceCostsOnlyParity) {
  plan.reference = 0;
  run(crash_on_middle_case);
  expect_only_the_middle_result_is(Verdict::Crash);
  EXPECT_EQ(report.results.at(3).parity, std::nullopt);
  EXPECT_EQ(report.results.at(5).parity, Parity::Agree);
}

TEST_F(Running, AQuietExitIsACrash) {
  run([](const Model& model, Outputs&) {
    if (is_middle_case(model)) _exit(0);
  });
  expect_only_the_middle_result_is(Verdict::Crash);
}

TEST_F(Running, ACrashThatAFreshWorkerDoesNotRepeatIsStillReported) {
  run([has_run_another = false](const Model& model, Outputs&) mutable {
    if (is_middle_case(model) && has_run_another) std::abort();
    has_run_another = true;
  });
  expect_only_the_middle_result_is(Verdict::Crash);
  EXPECT_THAT(middle().message, HasSubstr("test_abs, which ran before it"));
}

TEST_F(Running, AHangCostsOneResult) {
  plan.timeout = Seconds(3);
  run([](const Model& model, Outputs&) {
    while (is_middle_case(model)) pause();
  });
  expect_only_the_middle_result_is(Verdict::Timeout);
}

TEST_F(Running, AMissingOutputIsNoPass) {
  run([](const Model&, Outputs& outputs) { outputs.values.clear(); });
  EXPECT_THAT(verdicts("faulty"), Each(Verdict::Error));
}

TEST_F(Running, RepeatCatchesWhatOnlyASecondRunGetsWrong) {
  plan.repeat = 2;
  run([runs = 0](const Model& model, Outputs& outputs) mutable {
    if (is_middle_case(model) && ++runs == 2) outputs.values[0].tensor().elements<float>()[0] += 1;
  });
  expect_only_the_middle_result_is(Verdict::Mismatch);
  EXPECT_EQ(middle().parity, Parity::Differ);
  EXPECT_THAT(middle().message, HasSubstr("run 2"));
}

TEST_F(Running, APassThatDiffersFromTheReferenceIsUnexpected) {
  plan.reference = 0;
  run([](const Model&, Outputs& outputs) { outputs.values[0].tensor().elements<float>()[0] += 1; });
  const Result& on_cpu = report.results.at(1);
  EXPECT_EQ(on_cpu.verdict, Verdict::Pass);
  EXPECT_EQ(on_cpu.parity, Parity::Differ);
  EXPECT_EQ(on_cpu.standing, Standing::Unexpected);
}

}  // namespace
}  // namespace parity
