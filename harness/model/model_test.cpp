#include <gmock/gmock.h>

#include "cases/model_file.h"
#include "model/reduce.h"

namespace parity {
namespace {

using testing::ElementsAre;

Part part_of(const std::string& graph) {
  return {parse_model(R"(<ir_version: 9, opset_import: ["": 18]> g )" + graph),
          {{"x", HostTensor::of<float>(DType::Float32, {2}, {1, -2})}}};
}

const char* const kBranching = R"((float[2] x) => (float[2] y) <float[2] w = {10, 20}> {
  a = Neg(x)  b = Mul(a, w)  c = Abs(a)  y = Add(b, c) })";

Names names_of(const Nodes& nodes) {
  Names names;
  for (const Node* node : nodes) names.push_back(node->outputs[0]);
  return names;
}

TEST(Part, AnEditLeavesItsCopiesAlone) {
  const Part original = part_of(kBranching);
  Part edited = original;
  edited.expose("a");
  EXPECT_THAT(edited.output_names(), ElementsAre("y", "a"));
  EXPECT_THAT(original.output_names(), ElementsAre("y"));
}

TEST(Exposing, SharesTheWeightsAndOutlivesTheModel) {
  std::optional<Part> original = part_of(kBranching);
  Part copied = *original;
  copied.expose("a");
  const Part traced{exposing(original->model, {copied.graph().output(1)}), original->feeds};
  EXPECT_EQ(&traced.graph().initializer(0), &original->model.proto->graph().initializer(0));
  EXPECT_THAT(original->output_names(), ElementsAre("y"));
  original.reset();
  EXPECT_EQ(traced.proto().SerializeAsString(), copied.proto().SerializeAsString());
}

TEST(Walker, GoesOnWithAValueThatIsPutIn) {
  const Part part = part_of(kBranching);
  const HostValues outputs =
      Walker(part).walk(part.feeds, [](const Site& site, const Values& inputs, Values& results) {
        if (site.node.ref.op == "Neg") results[0] = inputs[0];
      });
  EXPECT_THAT(outputs[0].tensor().values<float>(), ElementsAre(11, -38));
}

TEST(Walker, FindsThePieceBehindANode) {
  const Walker walker(part_of(kBranching));
  const Nodes piece =
      walker.nodes_behind(*walker.maker("y"), [](const std::string& name) { return name == "a"; });
  EXPECT_THAT(names_of(piece), ElementsAre("b", "c", "y"));
  EXPECT_THAT(walker.inputs_of(piece), ElementsAre("a"));
  EXPECT_THAT(walker.weights_of(piece), ElementsAre("w"));
}

TEST(Walker, CutsOutNodesThatKeepTheirNames) {
  const Part whole = part_of(kBranching);
  const HostValue x = whole.feeds[0].value;
  const Walker walker(whole);
  const Part cut = walker.cut({walker.maker("b")}, {x}, {{"b", x}});
  EXPECT_EQ(cut.graph().node(0).name(), "1");
  EXPECT_THAT(cut.constant_names(), ElementsAre("w"));
  EXPECT_THAT(Walker(cut).walk(cut.feeds)[0].tensor().values<float>(), ElementsAre(10, -40));
}

TEST(Reducer, KeepsTheNodeAndTheElementThatFail) {
  const Settle settle = [](Part& part) { run_and_record(part); };
  const Reduction reduction{
      settle, [](const Part& part) {
        return std::ranges::any_of(part.graph().node(), [&](const onnx::NodeProto& node) {
          return node.op_type() == "Abs" &&
                 std::ranges::min(part.tensor(node.input(0)).values<float>()) < 0;
        });
      }};
  Part part = part_of(kBranching);
  settle(part);
  const Part smallest = reduce_data(reduce_nodes(part, reduction), reduction);
  EXPECT_EQ(smallest.size(), 1);
  EXPECT_THAT(smallest.feeds.at(0).value.tensor().values<float>(), ElementsAre(-1));
}

}  // namespace
}  // namespace parity
