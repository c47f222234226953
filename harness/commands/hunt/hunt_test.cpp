#include <gmock/gmock.h>

#include "cases/model_file.h"
#include "commands/hunt/finding_name.h"
#include "commands/hunt/instability.h"
#include "draw/graphs/settle.h"
#include "model/reduce.h"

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
Ruling ruling_on(const Part& graph, const Spoil& hunted, const Spoil& witness = kRight,
                 const StorageTypes& storage = {}) {
  Panel panel({cpu_seat(), {{"witness", "witness"}}},
              [&](const BackendSpec&) { return std::make_unique<SpoilingBackend>(witness); });
  return rule_on(
      graph,
      {{{"hunted", "hunted"}, {.storage = storage}}, std::make_unique<SpoilingBackend>(hunted)},
      panel);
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
  EXPECT_EQ(ruling.margin, Margin::Gross);
}

TEST(Ruling, AFewLastPlacesAreNotGross) {
  const Ruling ruling =
      ruling_on(graph_of("y = Mul(x, x)"),
                [](double value, int, const std::string&) { return value * (1 + 2e-6); });
  EXPECT_EQ(ruling.fate, Fate::Failed);
  EXPECT_EQ(ruling.margin, Margin::Doubtful);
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

TEST(Ruling, AnErrorUnderAThousandthStillCounts) {
  const auto spoil = [](double value, int, const std::string&) { return value * (1 + 1e-4); };
  EXPECT_EQ(ruling_on(graph_of("y = Mul(x, x)"), spoil).margin, Margin::Inexact);
}

TEST(Ruling, Float64InFloat32IsAKindOfItsOwn) {
  const auto spoil = [](double value, int, const std::string&) {
    return static_cast<float>(value);
  };
  EXPECT_EQ(ruling_on(graph_of("d = Cast<to = 11>(x)  y = Exp(d)"), spoil).margin,
            Margin::InFloat32);
}

TEST(Ruling, WhatFloat64LosesInItsDeclaredStorageIsNoFinding) {
  StorageTypes storage;
  storage.set(DType::Float64, DType::Float32);
  // Our own narrowed run cancels exactly, and so does not explain a backend's that does not.
  const Part graph = graph_of(
      "p = Abs(x)  d = Cast<to = 11>(p)  a = Exp(d)  b = Exp(d)  c = Sub(a, b)"
      "  y = Cast<to = 1>(c)");
  const Spoil spoil = [seen = 0](double value, int, const std::string&) mutable {
    return ++seen == 5 ? value + 2e-6 : value;
  };
  EXPECT_EQ(ruling_on(graph, spoil, kRight, storage).fate, Fate::Narrowing);
}

TEST(FindingName, HasThePassAndWhatTheFailureNeeds) {
  const auto name = [](const Result& symptom) {
    return finding_name({.symptom = symptom, .margin = Margin::Gross}, {"Sin", "Abs"});
  };
  EXPECT_EQ(name({.verdict = Verdict::Mismatch}), "mismatch-Abs+Sin");
  EXPECT_EQ(name({.verdict = Verdict::Crash, .optimizer = "GeluFusionL2"}),
            "error-GeluFusion-Abs+Sin");
}

TEST(FindingName, OfAnErrorIsItsInnermostClause) {
  const auto name = [](const std::string& wrapper) {
    const std::string message = wrapper +
                                "Status Message: /src/ops.h:540 Attempting to broadcast an axis by "
                                "a dimension other than 1. 3 by 4";
    return name_from_error({.verdict = Verdict::Error, .message = message}, graph_of("y = Abs(x)"));
  };
  EXPECT_EQ(
      name("Fail: [Error] : 1 : FAIL : Non-zero status code returned while running Abs node. "),
      "error-attempting_to_broadcast_an_axis_by_a_dimension_other");
  EXPECT_EQ(name(""), "error-attempting_to_broadcast_an_axis_by_a_dimension_other");
}

TEST(FindingName, OfAnErrorLeavesOutItsOperandsAndItsWrappers) {
  const auto name = [](const std::string& message) {
    return name_from_error({.verdict = Verdict::Error, .message = message}, graph_of("y = Abs(x)"));
  };
  EXPECT_EQ(name("it has a bad value: expected 2 stride values. Inputs were (tensor(f32) [1], "
                 "tensor(f32) [1], tensor(i32) [2])"),
            "error-expected_stride_values");
  EXPECT_EQ(name("Building a node Caused by: 0: Infering facts 1: Duplicate node name: x1"),
            "error-duplicate_node_name");
  // Too little is said, so the ops must tell.
  EXPECT_EQ(name("while translating a node Caused by: Condition failed: `a > 1`"), "");
}

TEST(NeededNodes, LeaveOutOneThatOnlyHasToBeThere) {
  const auto fails = [](const Part& part) {
    return std::ranges::any_of(part.graph().node(), [&](const onnx::NodeProto& node) {
      return node.op_type() == "Abs" && part.maker_of(node.input(0)) >= 0 &&
             !part.is_output(node.output(0));
    });
  };
  const Part graph = graph_of("s = Sin(x)  a = Abs(s)  y = Exp(a)");
  EXPECT_EQ(needs_of(graph, needed_nodes(graph, {settle, fails})), std::set<std::string>{"Abs"});
}

}  // namespace
}  // namespace parity
