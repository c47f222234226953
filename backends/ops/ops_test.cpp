#include <gmock/gmock.h>

#include <complex>
#include <numbers>

#include "core/math.h"
#include "cpu/cpu.h"
#include "ops/registry.h"

// What ONNX's own cases leave out: bad inputs, old versions and rare attribute values.
namespace parity {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Lt;
using testing::Pointwise;
using Attributes = std::vector<Attribute>;
using Numbers = std::vector<double>;

class Ops : public testing::Test {
 protected:
  Tensor tensor(DType type, const Shape& shape, const Numbers& values) {
    return {workspace_, HostTensor::of(type, shape, values)};
  }
  Tensor f32(const Shape& shape, const Numbers& values) {
    return tensor(DType::Float32, shape, values);
  }
  Tensor i64(const Ints& values) { return int_table(workspace_, {std::ssize(values)}, values); }

  // There is no schema here, so `attributes` must spell out the defaults too.
  Values call(const char* op, int version, const Values& inputs, const Attributes& attributes = {},
              const std::vector<std::string>& outputs = {"y"}) {
    Call node(workspace_, version, inputs, outputs, attributes);
    Values results = (*find_op(op))(node);
    EXPECT_EQ(node.unread_attribute(), nullptr);
    return results;
  }
  Numbers run(const char* op, int version, const Values& inputs,
              const Attributes& attributes = {}) {
    return numbers(call(op, version, inputs, attributes).front());
  }
  std::string error(const char* op, int version, const Values& inputs,
                    const Attributes& attributes = {}) {
    try {
      call(op, version, inputs, attributes);
    } catch (const Error& thrown) {
      return thrown.what();
    }
    return "no error";
  }
  static Numbers numbers(const Value& value) { return read_floats(value.tensor().rounded()); }

  std::unique_ptr<Primitives> primitives_ = make_cpu_primitives();
  Workspace workspace_{*primitives_};
};

TEST_F(Ops, BadIndicesAreNamed) {
  const Tensor x = f32({3}, {1, 2, 3});
  const Attributes axis{{"axis", 0}};
  EXPECT_THAT(error("Gather", 13, {x, i64({3})}, axis), HasSubstr("index 3"));
  EXPECT_THAT(error("GatherElements", 13, {x, i64({-4})}, axis), HasSubstr("index -4"));
  EXPECT_THAT(error("GatherND", 13, {x, i64({7})}), HasSubstr("index 7"));
  EXPECT_THAT(error("ScatterND", 13, {x, i64({5}), f32({}, {0})}), HasSubstr("index 5"));
  EXPECT_THAT(error("Compress", 11, {x, tensor(DType::Bool, {4}, {0, 0, 0, 1})}),
              HasSubstr("position 3"));
  EXPECT_THAT(error("TopK", 11, {x, i64({4})}, axis), HasSubstr("k 4"));
  EXPECT_THAT(error("SequenceAt", 11, {Value::of_sequence({x}), i64({1})}),
              HasSubstr("position 1"));
  EXPECT_THAT(error("NegativeLogLikelihoodLoss", 13, {reshape(x, {1, 3}), i64({-1})},
                    {{"reduction", "sum"}}),
              HasSubstr("target class -1"));
}

TEST_F(Ops, ZeroDivisorsAreErrors) {
  const Tensor x = f32({1, 1, 2, 2}, {1, 2, 3, 4});
  EXPECT_THAT(error("Div", 14, {i64({1}), i64({0})}), HasSubstr("division by zero"));
  EXPECT_THAT(error("Range", 11, {i64({0}), i64({1}), i64({0})}), HasSubstr("delta"));
  EXPECT_THAT(error("Slice", 13, {x, i64({0}), i64({1}), i64({0}), i64({0})}), HasSubstr("step 0"));
  EXPECT_THAT(error("Conv", 22, {x, x}, {{"group", 0}}), HasSubstr("group must be positive"));
  EXPECT_THAT(error("Conv", 22, {x, x}, {{"strides", Ints{1, 0}}}), HasSubstr("strides [1, 0]"));
  EXPECT_THAT(error("DepthToSpace", 1, {x}, {{"blocksize", 0}}), HasSubstr("blocksize"));
  EXPECT_THAT(error("Reshape", 14, {f32({0}, {}), i64({0, -1})}), HasSubstr("to [0, -1]"));
}

TEST_F(Ops, HugeParametersDoNotOverflow) {
  const Tensor x = f32({3}, {1, 2, 3});
  const Tensor least = i64({INT64_MIN});
  const Tensor most = i64({INT64_MAX});
  EXPECT_THAT(run("Slice", 13, {x, least, most, i64({0}), most}), ElementsAre(1));
  EXPECT_THAT(run("Slice", 13, {x, most, least, i64({0}), least}), ElementsAre(3));
  EXPECT_THAT(run("Slice", 13, {x, most, least, i64({0}), i64({-1})}), ElementsAre(3, 2, 1));
  EXPECT_THAT(run("Trilu", 14, {reshape(x, {1, 3}), least}, {{"upper", 1}}), ElementsAre(1, 2, 3));
  EXPECT_EQ(run("Range", 11, {least, most, most}).size(), 3);
  EXPECT_THAT(error("Pad", 18, {x, i64({INT64_MAX, INT64_MAX})}, {{"mode", "edge"}}),
              HasSubstr("cannot pad"));
}

TEST_F(Ops, NegativePadsCropBeforePadding) {
  const Tensor x = f32({4}, {1, 2, 3, 4});
  EXPECT_THAT(run("Pad", 19, {x, i64({-1, 4})}, {{"mode", "reflect"}}),
              ElementsAre(2, 3, 4, 3, 2, 3, 4));
  EXPECT_THAT(run("Pad", 19, {x, i64({3, -2})}, {{"mode", "wrap"}}), ElementsAre(2, 1, 2, 1, 2));
  EXPECT_THAT(run("Pad", 19, {x, i64({-5, 3})}, {{"mode", "constant"}}), ElementsAre(0, 0));
}

TEST_F(Ops, OldAttributeFormsWork) {
  const Tensor x = f32({1, 1, 1, 2}, {1.5, 2});
  EXPECT_THAT(run("Cast", 1, {x}, {{"to", "INT32"}}), ElementsAre(1, 2));
  EXPECT_THAT(run("Tile", 1, {x, f32({}, {2}), f32({}, {3})}), ElementsAre(1.5, 2, 1.5, 2));
  EXPECT_THAT(
      run("Pad", 1, {flatten(x)}, {{"mode", "constant"}, {"paddings", Ints{1, 0}}, {"value", 9.0}}),
      ElementsAre(9, 1.5, 2));
  EXPECT_THAT(
      run("Upsample", 1, {x}, {{"mode", "nearest"}, {"height_scale", 1.0}, {"width_scale", 2.0}}),
      ElementsAre(1.5, 1.5, 2, 2));
  EXPECT_THAT(run("GlobalLpPool", 1, {x}, {{"p", 2.0}}), ElementsAre(2.5));
  EXPECT_THAT(run("Concat", 1, {f32({2, 1}, {1, 2}), f32({2, 1}, {3, 4})}),
              ElementsAre(1, 3, 2, 4));
}

TEST_F(Ops, IntegerMeanTruncatesTowardZeroWithoutOverflow) {
  EXPECT_THAT(run("ReduceMean", 18, {i64({4, -1})}), ElementsAre(1));
  EXPECT_THAT(run("ReduceMean", 18, {i64({-4, 1})}), ElementsAre(-1));
  EXPECT_THAT(run("ReduceMean", 18, {i64({INT64_MAX, INT64_MAX})}), ElementsAre(0x1p63));
}

TEST_F(Ops, MaxPoolIndicesNeverPointAtPadding) {
  const Values results = call("MaxPool", 12, {tensor(DType::UInt8, {1, 1, 2}, {0, 0})},
                              {{"kernel_shape", Ints{2}}, {"pads", Ints{1, 1}}}, {"y", "indices"});
  EXPECT_THAT(numbers(results[1]), ElementsAre(0, 0, 1));
}

TEST_F(Ops, SamePaddingAllowsForDilation) {
  EXPECT_THAT(run("Conv", 22, {f32({1, 1, 4}, {1, 2, 3, 4}), f32({1, 1, 2}, {1, 10})},
                  {{"group", 1}, {"auto_pad", "SAME_UPPER"}, {"dilations", Ints{3}}}),
              ElementsAre(30, 41, 2, 3));
}

TEST_F(Ops, OverlappingBlocksOfBoolsStayBools) {
  const Tensor blocks = tensor(DType::Bool, {1, 2, 2}, {1, 1, 1, 0});
  EXPECT_THAT(run("Col2Im", 18, {blocks, i64({1, 3}), i64({1, 2})}), ElementsAre(1, 1, 0));
}

TEST_F(Ops, ABoxOfNegativeWidthOverlapsNothing) {
  const Tensor boxes = f32({1, 2, 4}, {0, 0, 2, 2, 0, 0, -2, 2});
  EXPECT_THAT(run("NonMaxSuppression", 11, {boxes, f32({1, 1, 2}, {2, 1}), i64({2})},
                  {{"center_point_box", int64_t{1}}}),
              ElementsAre(0, 0, 0, 0, 0, 1));
}

TEST_F(Ops, NearestSamplesRoundBeforeTheyReflect) {
  // The point lies at pixel -1.5, which rounds to -2, the mirror image of pixel 1.
  EXPECT_THAT(run("GridSample", 20, {f32({1, 1, 4}, {10, 11, 12, 13}), f32({1, 1, 1}, {-1.5})},
                  {{"mode", "nearest"}, {"padding_mode", "reflection"}}),
              ElementsAre(11));
}

TEST_F(Ops, BitCastRoundTripsEveryNarrowFloatButNan) {
  for (const DType type : all_dtypes()) {
    const int width = bit_width(type);
    // No integer type has 6 bits.
    if (!is_narrow_float(type) || width == 6) continue;
    const DType bits_type = width == 16 ? DType::UInt16 : width == 8 ? DType::UInt8 : DType::UInt4;
    Numbers patterns;
    for (int bits = 0; bits < (1 << width); ++bits) {
      if (!std::isnan(decode_float(bits, type))) patterns.push_back(bits);
    }
    const Values floats = call("BitCast", 26, {tensor(bits_type, {std::ssize(patterns)}, patterns)},
                               {{"to", static_cast<int64_t>(type)}});
    EXPECT_EQ(run("BitCast", 26, floats, {{"to", static_cast<int64_t>(bits_type)}}), patterns)
        << type;
  }
}

// The lengths take the direct, the factored and the chirp path.
TEST_F(Ops, DftOfADelayedImpulseIsARotation) {
  for (const int64_t length : {12, 300, 131}) {
    Numbers impulse(length);
    impulse[7] = 1;
    Numbers expected;
    for (int64_t k = 0; k < length; ++k) {
      const std::complex<double> root = std::polar(1.0, -2 * std::numbers::pi * 7 * k / length);
      expected.insert(expected.end(), {root.real(), root.imag()});
    }
    EXPECT_THAT(run("DFT", 20, {tensor(DType::Float64, {1, length, 1}, impulse)}),
                Pointwise(DoubleNear(1e-12), expected))
        << length;
  }
}

TEST_F(Ops, RandomOpsFollowTheirDistributions) {
  const Attribute shape{"shape", Ints{10000}};
  const auto average = [](const Tensor& x) { return read_float(mean(x, all_axes(x))); };
  EXPECT_THAT(run("RandomUniform", 22, {}, {shape, {"low", 2.0}, {"high", 3.0}}),
              Each(AllOf(Ge(2), Lt(3))));

  const Tensor normal =
      call("RandomNormal", 22, {}, {shape, {"mean", 5.0}, {"scale", 2.0}})[0].tensor();
  EXPECT_NEAR(average(normal), 5, 0.1);
  EXPECT_NEAR(average((normal - 5) * (normal - 5)), 4, 0.3);

  const Tensor coins =
      call("Bernoulli", 22, {full(workspace_, {10000}, DType::Float32, 0.2)})[0].tensor();
  EXPECT_NEAR(average(coins), 0.2, 0.02);

  const Tensor classes = call("Multinomial", 22, {f32({1, 3}, {0, -INFINITY, std::log(3)})},
                              {{"sample_size", 10000}})[0]
                             .tensor();
  EXPECT_FALSE(any(equal(classes, 1)));
  EXPECT_NEAR(average(cast(equal(classes, 2), DType::Float32)), 0.75, 0.02);
}

TEST_F(Ops, UnseededNodesRepeatButDifferFromEachOther) {
  const auto draw = [&](const std::string& output) {
    return numbers(call("RandomUniform", 22, {}, {{"shape", Ints{4}}, {"low", 0.0}, {"high", 1.0}},
                        {output})[0]);
  };
  EXPECT_EQ(draw("a"), draw("a"));
  EXPECT_NE(draw("a"), draw("b"));
}

}  // namespace
}  // namespace parity
