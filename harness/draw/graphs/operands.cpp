#include "draw/graphs/operands.h"

#include <onnx/defs/schema.h>

#include <cmath>
#include "judge/elements/chunks.h"

namespace parity {
namespace {

// Ops whose later inputs have one rank.
struct RankRule {
  std::vector<std::string_view> ops;
  InputSet inputs;
  size_t rank;
};

const std::vector<RankRule> kRankRules{
    {{"Reshape",
      "Expand",
      "Tile",
      "Squeeze",
      "Unsqueeze",
      "Slice",
      "Split",
      "TopK",
      "Resize",
      "Upsample",
      "CenterCropPad",
      "Compress",
      "BatchNormalization",
      "InstanceNormalization",
      "GroupNormalization",
      "ReduceSum",
      "ReduceProd",
      "ReduceMin",
      "ReduceMax",
      "ReduceMean",
      "ReduceSumSquare",
      "ReduceL1",
      "ReduceL2",
      "ReduceLogSum",
      "ReduceLogSumExp"},
     {1, 2, 3, 4},
     1},
    {{"ConstantOfShape"}, {0}, 1},
    {{"Conv", "ConvTranspose", "OneHot"}, {2}, 1},
    {{"Pad"}, {1, 3}, 1},
    {{"Pad"}, {2}, 0},
    {{"Clip", "CumSum", "CumProd", "Trilu", "Dropout"}, {1, 2}, 0},
    {{"Range"}, {0, 1, 2}, 0},
    {{"Loop"}, {0, 1}, 0},
    {{"Gemm"}, {0, 1}, 2},
};

void check_ranks(const Operands& x) {
  for (const RankRule& rule : kRankRules) {
    if (std::ranges::count(rule.ops, x.node.ref.op) == 0) continue;
    for (int i = 0; i < std::ssize(x.inputs); ++i) {
      if (x.has(i) && rule.inputs.contains(i))
        x.require_that(x[i].shape().size() == rule.rank, "an input has the wrong rank");
    }
  }
}

// A later input must not make the result larger than the first.
void check_one_way_broadcast(const Operands& x) {
  for (size_t i = 1; i < x.inputs.size(); ++i) {
    if (x.has(i)) {
      x.require_that(broadcast_shapes(x[0].shape(), x[i].shape()) == x[0].shape(),
                     "it broadcasts one way only");
    }
  }
}

void check_quantization(const Operands& x) {
  const Shape& scale = x[1].shape();
  x.require_that(!x.has(2) || x[2].shape() == scale, "the zero point is unlike the scale");
  x.require_that(
      x[0].type() != DType::Int32 || x.is({"QuantizeLinear"}) || x.span(2).magnitude() == 0,
      "int32 has no zero point");
  if (scale.empty() || x.attribute("block_size").i() > 0) return;
  const int64_t axis = x.sets("axis") ? x.attribute("axis").i() : 1;
  x.require_that(x.node.schema->attributes().contains("axis") &&
                     scale == Shape{x[0].shape()[normalize_axis(axis, std::ssize(x[0].shape()))]},
                 "the scale does not fit its axis");
}

void check_axes(const Operands& x) {
  constexpr int kFirstVersionWithNegativeAxes = 11;
  const Ints axes = x.sets("axes") ? x.ints("axes") : Ints{x.attribute("axis").i()};
  x.require_that(x.node.version >= kFirstVersionWithNegativeAxes || axes.empty() ||
                     std::ranges::min(axes) >= 0,
                 "a negative axis in an early opset");
}

}  // namespace

Extremes extremes_of(const HostValue& value) {
  Extremes span{INFINITY, -INFINITY};
  value.for_each_tensor([&](const HostTensor& tensor) {
    if (tensor.type() == DType::String) return;
    for_each_chunk<double>(tensor, [&](int64_t /*start*/, std::span<const double> chunk) {
      Extremes own = span;
      for (const double x : chunk) {
        own.has_zero |= x == 0;
        if (std::isfinite(x)) {
          own.low = x < own.low ? x : own.low;
          own.high = x > own.high ? x : own.high;
        } else {
          (std::isnan(x) ? own.has_nan : own.has_infinity) = true;
        }
      }
      span = own;
    });
  });
  if (span.low > span.high) span.low = span.high = 0;
  return span;
}

void require_proper_forms(const Operands& x) {
  if (x.node.schema == nullptr) return;
  check_ranks(x);
  if (x.node.schema->domain().empty()) check_axes(x);
  if (x.is({"PRelu", "LayerNormalization", "RMSNormalization"})) check_one_way_broadcast(x);
  if (x.is({"QuantizeLinear", "DequantizeLinear"})) check_quantization(x);
  for (size_t i = 1; i < x.inputs.size(); ++i) {
    if (!x.has(i)) continue;
    if (x.is({"Max", "Min", "Sum", "Mean", "Concat"}))
      x.require_that(x[i].type() == x[0].type(), "its inputs differ in type");
    if (x.is({"Slice"})) x.require_that(x[i].shape() == x[1].shape(), "its lists differ in length");
    if (x.is({"BatchNormalization", "InstanceNormalization"}))
      x.require_that(x[0].shape().size() > 1 && x[i].size() == x[0].shape()[1],
                     "not one for each channel");
  }
  if (x.is({"Dropout"})) x.require_that(x.span(1).low >= 0 && x.span(1).high < 1, "no ratio");
  if (x.is({"GridSample"}) && x.sets("mode")) {
    constexpr int kFirstVersionOfAnyRank = 20;
    x.require_that(
        x.node.version < kFirstVersionOfAnyRank || !x.attribute("mode").s().starts_with("bi"),
        "the mode has another name in this opset");
  }
}

}  // namespace parity
