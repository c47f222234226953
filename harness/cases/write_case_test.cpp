#include "cases/write_case.h"

#include <gmock/gmock.h>
#include <onnx/defs/parser.h>

namespace parity {
namespace {

TEST(WriteCase, TheTextFormKeepsWhatAFunctionHasByDefault) {
  onnx::ModelProto model;
  ASSERT_TRUE(onnx::OnnxParser::Parse(model, R"(
      <ir_version: 9, opset_import: ["": 18, "own": 1]>
      g (float[1] x) => (float[1] y) { t = own.Leak(x) y = own.Leak<a = 0.25>(t) }
      <domain: "own", opset_import: ["": 18]>
      Leak <a: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @a>(x) })")
                  .IsOK());
  const HostTensor x = HostTensor::of<float>(DType::Float32, {1}, {1});
  const fs::path folder = fs::path(testing::TempDir()) / "function_defaults";
  write_case(folder, model, {.inputs = {{"x", x}}, .expected = std::vector<HostValue>{x}});

  onnx::ModelProto text;
  ASSERT_TRUE(onnx::OnnxParser::Parse(text, read_file(folder / "model.onnxtxt").c_str()).IsOK());
  const auto slopes_of = [&](int node) {
    std::vector<float> slopes;
    for (const auto& attribute : text.graph().node(node).attribute())
      slopes.push_back(attribute.f());
    return slopes;
  };
  EXPECT_THAT(slopes_of(0), testing::ElementsAre(0.5));
  EXPECT_THAT(slopes_of(1), testing::ElementsAre(0.25));
  remove_case(folder);
}

}  // namespace
}  // namespace parity
