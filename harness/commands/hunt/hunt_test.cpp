#include <gmock/gmock.h>

#include "cases/model_file.h"
#include "commands/hunt/finding_name.h"
#include "commands/hunt/instability.h"
#include "draw/graphs/settle.h"

namespace parity {
namespace {

// Gets the number of the run, from 1, and the model of the run before.
using Spoil = std::function<double(double value, int run, const std::string& previous)>;

class SpoilingBackend final : public Backend {
 public:
  explicit SpoilingBackend(Spoil spoil) : spoil_(std::move(spoil)) {}

  BackendInfo info() const override { return cpu_->info(); }
  std::unique_ptr<Session> prepare(const Model& model) override {
    return std::make_unique<Run>(*this, model);
  }

 private:
  class Run final : public Session {
   public:
    Run(SpoilingBackend& owner, Model model) : owner_(owner), model_(std::move(model)) {}

    Outputs run(const Feeds& feeds) override {
      const HostTensor right = owner_.cpu_->prepare(model_)->run(feeds).values[0].tensor();
      std::vector<double> values = right.values<double>();
      ++owner_.runs_;
      for (double& value : values) value = owner_.spoil_(value, owner_.runs_, owner_.previous_);
      owner_.previous_ = model_.proto->graph().node(0).op_type();
      return {{HostTensor::of(right.type(), right.shape(), values).stored_as(right.type())}};
    }

   private:
    SpoilingBackend& owner_;
    Model model_;
  };

  std::unique_ptr<Backend> cpu_ = start_cpu();
  Spoil spoil_;
  int runs_ = 0;
  std::string previous_;
};

const Spoil kRight = [](double value, int, const std::string&) { return value; };

Part graph_of(const std::string& nodes) {
  Part graph{
      parse_model(R"(<ir_version: 9, opset_import: ["": 18]> g (float[6] x) => (y) { )" + nodes +
                  " }"),
      {{"x", HostTensor::of<float>(DType::Float32, {6}, {-1.1, 0.3, -0.7, 2.9, -3.3, 1.7})}}};
  settle(graph);
  return graph;
}

// Before `cpu` and one outside witness.
Ruling ruling_on(const Part& graph, const Spoil& hunted, const Spoil& witness = kRight) {
  Panel panel({cpu_seat(), {{"witness", "witness"}}},
              [&](const BackendSpec&) { return std::make_unique<SpoilingBackend>(witness); });
  return rule_on(graph, {{{"hunted", "hunted"}}, std::make_unique<SpoilingBackend>(hunted)}, panel);
}

Spoil plus(double term) {
  return [=](double value, int, const std::string&) { return value + term; };
}

TEST(Ruling, NeedsTwoWitnessesThatAgreeAgainstTheBackend) {
  const Part graph = graph_of("y = Exp(x)");
  EXPECT_EQ(ruling_on(graph, kRight).fate, Fate::Passed);
  EXPECT_EQ(ruling_on(graph, plus(1)).fate, Fate::Failed);
  EXPECT_EQ(ruling_on(graph, plus(1), plus(1)).fate, Fate::Supported);
  EXPECT_EQ(ruling_on(graph, plus(1), plus(2)).fate, Fate::Disputed);
}

TEST(Ruling, EqualValuesAreNoExcuseForAWrongIndex) {
  const Ruling ruling = ruling_on(graph_of("s = Sin(x)  r = Relu(s)  y = ArgMax(r)"), plus(1000));
  EXPECT_EQ(ruling.fate, Fate::Failed);
  EXPECT_TRUE(ruling.is_gross);
}

TEST(Ruling, AFewLastPlacesAreNotGross) {
  const Ruling ruling =
      ruling_on(graph_of("y = Mul(x, x)"),
                [](double value, int, const std::string&) { return value * (1 + 2e-6); });
  EXPECT_EQ(ruling.fate, Fate::Failed);
  EXPECT_FALSE(ruling.is_gross);
}

Sequence sequence_of(const Spoil& spoil, const std::deque<Part>& history) {
  return Rerunner({.part = graph_of("y = Exp(x)")}, {.accuracy = {.is_computed = true}},
                  [&] { return std::make_unique<SpoilingBackend>(spoil); })
      .find_sequence(history);
}

TEST(Instability, OneRunInTenShowsAtTheTenth) {
  const Sequence found = sequence_of(
      [](double value, int run, const std::string&) { return run % 10 == 0 ? 0 : value; },
      {graph_of("y = Neg(x)")});
  EXPECT_EQ(found.cause, Cause::Unrepeatable);
  EXPECT_EQ(found.text(), "run 10 of this model");
}

TEST(Instability, LeakedStateShowsAfterTheOneModelThatLeavesIt) {
  const Sequence found = sequence_of(
      [](double value, int, const std::string& previous) { return previous == "Abs" ? 0 : value; },
      {graph_of("y = Neg(x)"), graph_of("y = Abs(x)"), graph_of("y = Sin(x)")});
  EXPECT_EQ(found.cause, Cause::LeakedState);
  ASSERT_EQ(found.before.size(), 1);
  EXPECT_EQ(found.before[0].graph().node(0).op_type(), "Abs");
}

TEST(FindingName, ComesFromThePassOrElseFromTheOps) {
  const Part graph = graph_of("s = Sin(x)  y = Abs(s)");
  EXPECT_EQ(finding_name({.verdict = Verdict::Mismatch}, graph), "mismatch-Abs+Sin");
  EXPECT_EQ(finding_name({.verdict = Verdict::Crash, .optimizer = "GeluFusionL2"}, graph),
            "error-GeluFusion");
}

}  // namespace
}  // namespace parity
