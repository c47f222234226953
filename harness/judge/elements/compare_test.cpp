#include "judge/elements/compare.h"

#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>
#include "report/sentences.h"

namespace parity {
namespace {

using testing::HasSubstr;

// A vector of logical `type`, stored as T.
template <class T>
HostTensor stored(DType type, const std::vector<T>& values) {
  return HostTensor::of(type, {std::ssize(values)}, values);
}
HostTensor f32(const std::vector<float>& values) { return stored(DType::Float32, values); }
HostTensor f64(const std::vector<double>& values) { return stored(DType::Float64, values); }
HostTensor i64(const Ints& values) { return stored(DType::Int64, values); }
HostTensor bools(const Ints& values) { return stored(DType::Bool, values).stored_as(DType::Bool); }

class Compare : public testing::Test {
 protected:
  Judgement compare(const HostValue& got, const HostValue& want) const {
    return compare_outputs({got}, {want}, rules);
  }
  std::optional<Cause> cause(const HostValue& got, const HostValue& want) const {
    const Judgement comparison = compare(got, want);
    return comparison.matches() ? std::nullopt
                                : std::optional(comparison.differences.front().cause);
  }
  bool matches(const HostValue& got, const HostValue& want) const { return !cause(got, want); }

  Rules rules{.outputs = {{"y"}}};
};

TEST_F(Compare, NanMatchesOnlyNan) {
  EXPECT_EQ(cause(f32({NAN}), f32({1})), Cause::NonFinite);
  EXPECT_EQ(cause(f32({1}), f32({NAN})), Cause::NonFinite);
  EXPECT_EQ(cause(f32({INFINITY}), f32({NAN})), Cause::NonFinite);
  EXPECT_TRUE(matches(f32({-NAN}), f32({NAN})));
}

TEST_F(Compare, AnInfinityMatchesOnlyItself) {
  EXPECT_FALSE(matches(f32({FLT_MAX}), f32({INFINITY})));
  EXPECT_FALSE(matches(f32({-INFINITY}), f32({INFINITY})));
  EXPECT_TRUE(matches(f32({INFINITY, 1}), f32({INFINITY, 1.0001F})));
}

TEST_F(Compare, RankZeroIsNotAVectorOfOne) {
  EXPECT_EQ(cause(f32({1}), f32({1}).with_shape({})), Cause::Shape);
  EXPECT_EQ(cause(f32({}).with_shape({0, 2}), f32({}).with_shape({2, 0})), Cause::Shape);
}

TEST_F(Compare, IntegersAreExact) {
  EXPECT_EQ(cause(i64({1001}), i64({1000})), Cause::Value);
  // These two are one double.
  EXPECT_EQ(cause(i64({INT64_MAX - 1}), i64({INT64_MAX})), Cause::Value);
}

TEST_F(Compare, AFloatIsNotAnInteger) {
  EXPECT_EQ(cause(f32({1000}), i64({1000})), Cause::Dtype);
  EXPECT_EQ(cause(stored<float>(DType::Int64, {1000}), i64({1000})), Cause::StorageDtype);
  rules.storage.set(DType::Int64, DType::Float32);
  EXPECT_EQ(cause(stored<float>(DType::Int64, {1000.5}), i64({1000})), Cause::Value);
}

TEST_F(Compare, StorageMustBeDeclared) {
  const HostTensor narrow = stored<int32_t>(DType::Int64, {7});
  EXPECT_EQ(cause(narrow, i64({7})), Cause::StorageDtype);
  rules.storage.set(DType::Int64, DType::Int32);
  EXPECT_TRUE(matches(narrow, i64({7})));
  EXPECT_EQ(cause(i64({7}), i64({7})), Cause::StorageDtype);
}

TEST_F(Compare, WantIsNeverNarrowed) {
  rules.storage.set(DType::Int64, DType::Int32);
  rules.storage.set(DType::UInt64, DType::Int64);
  rules.storage.set(DType::Float64, DType::Float32);
  EXPECT_FALSE(matches(stored<int32_t>(DType::Int64, {5}), i64({(int64_t{1} << 32) + 5})));
  EXPECT_FALSE(matches(stored<int32_t>(DType::Int64, {INT32_MAX}), i64({INT64_MAX})));
  EXPECT_FALSE(
      matches(stored<int64_t>(DType::UInt64, {-1}), stored<uint64_t>(DType::UInt64, {UINT64_MAX})));
  EXPECT_FALSE(matches(stored<float>(DType::Float64, {INFINITY}), f64({1e200})));
}

TEST_F(Compare, AStoredBoolIsZeroOrOne) {
  rules.storage.set(DType::Bool, DType::UInt32);
  EXPECT_TRUE(matches(stored<uint32_t>(DType::Bool, {1, 0}), bools({1, 0})));
  EXPECT_EQ(cause(stored<uint32_t>(DType::Bool, {UINT32_MAX, 0}), bools({1, 0})), Cause::Value);
}

TEST_F(Compare, StrictDtypesRejectDeclaredStorageButAWrongValueComesFirst) {
  rules.storage.set(DType::Int64, DType::Int32);
  rules.strict_dtypes = true;
  const HostTensor narrow = stored<int32_t>(DType::Int64, {7});
  EXPECT_THAT(sentence(compare(narrow, i64({7}))), HasSubstr("int64 stored as i32"));
  EXPECT_EQ(cause(narrow, i64({8})), Cause::Value);

  rules.outputs.push_back({"z"});
  const Judgement both = compare_outputs({narrow, f32({1})}, {i64({7}), f32({2})}, rules);
  EXPECT_EQ(both.differences.at(0).output, "z");
}

TEST_F(Compare, FloatsFollowOnnxsRule) {
  EXPECT_TRUE(matches(f32({1000.9F, 0.9e-7F}), f32({1000, 0})));
  EXPECT_FALSE(matches(f32({1001.1F}), f32({1000})));
  EXPECT_FALSE(matches(f32({1.1e-7F}), f32({0})));
}

TEST_F(Compare, SixteenBitTypesGetTwoUlp) {
  const auto bf16 = [](double value) {
    return stored<double>(DType::BFloat16, {value}).stored_as(DType::BFloat16);
  };
  EXPECT_TRUE(matches(bf16(130), bf16(128)));
  EXPECT_FALSE(matches(bf16(131), bf16(128)));
}

TEST_F(Compare, MovedDataIsExactToItsStorage) {
  rules.accuracy.is_exact = true;
  EXPECT_FALSE(matches(f32({std::nextafter(1.0F, 2.0F)}), f32({1})));
  EXPECT_FALSE(matches(f64({0.1F}), f64({0.1})));
  rules.storage.set(DType::Float64, DType::Float32);
  EXPECT_TRUE(matches(stored<float>(DType::Float64, {0.1F}), f64({0.1})));
  EXPECT_FALSE(matches(stored<float>(DType::Float64, {std::nextafter(0.1F, 1.0F)}), f64({0.1})));
}

TEST_F(Compare, TheFloat64RuleCatchesWorkDoneInF32) {
  rules.accuracy.float64_relative = 1e-9;
  EXPECT_FALSE(matches(f64({0.1F}), f64({0.1})));
  rules.storage.set(DType::Float64, DType::Float32);
  EXPECT_TRUE(matches(stored<float>(DType::Float64, {0.1F}), f64({0.1})));
}

TEST_F(Compare, TheAbsoluteTermCanFollowTheValuesButNotAMask) {
  rules.accuracy.share_of_size = kShareOfTypicalSize;
  EXPECT_TRUE(matches(f32({10, -10, 5e-4F}), f32({10, -10, 0})));
  EXPECT_FALSE(matches(f32({10, -10, 5e-3F}), f32({10, -10, 0})));
  EXPECT_FALSE(matches(f32({10, -10, 5e-3F, -1e9F}), f32({10, -10, 0, -1e9F})));
  EXPECT_FALSE(matches(f32({0.5, -1e4F, -1e4F}), f32({0, -1e4F, -1e4F})));
  EXPECT_FALSE(matches(f32({2e-12F}), f32({1e-12F})));
}

TEST_F(Compare, ReportsTheWorstElementAndTheCount) {
  const Judgement comparison =
      compare(f32({1, 2.5, 3, 8}).with_shape({2, 2}), f32({1, 2, 3, 4}).with_shape({2, 2}));
  const ElementErrors& errors = comparison.differences.at(0).elements.value();
  EXPECT_EQ(errors.wrong, 2);
  EXPECT_EQ(errors.worst.at(0).index, (Ints{1, 1}));
  EXPECT_EQ(errors.worst[0].absolute_error, 4);
  EXPECT_EQ(errors.worst[0].relative_error, 1);
  EXPECT_EQ(errors.worst[0].ulp_error, 1 << 23);
  EXPECT_THAT(sentence(comparison), HasSubstr("y[1, 1]: got 8, want 4"));
}

TEST_F(Compare, SeesTheLastElementOfALongTensor) {
  std::vector<float> values(5000, 1);
  const HostTensor want = f32(values);
  values.back() = 2;
  EXPECT_FALSE(matches(f32(values), want));
}

TEST_F(Compare, StringsSequencesAndOptionalsMustMatchInForm) {
  const auto text = [](const char* value) { return HostTensor::of_strings({}, {value}); };
  EXPECT_TRUE(matches(text("a"), text("a")));
  EXPECT_FALSE(matches(text("a"), text("A")));
  const HostValue pair = HostValue::of_sequence({f32({1}), f32({2})});
  EXPECT_EQ(cause(HostValue::of_sequence({f32({1})}), pair), Cause::Shape);
  EXPECT_EQ(cause(HostValue::of_sequence({f32({1}), f32({3})}), pair), Cause::Value);
  EXPECT_EQ(cause(HostValue(), f32({1})), Cause::Dtype);
  EXPECT_EQ(cause(HostValue::of_sequence({}), HostValue()), Cause::Dtype);
  EXPECT_FALSE(compare_outputs({}, {f32({1})}, rules).matches());
}

TEST_F(Compare, RandomOutputsStillNeedTheirShapeAndType) {
  rules.outputs[0].knowable = Knowable::ShapeAndType;
  EXPECT_TRUE(matches(f32({1}), f32({2})));
  EXPECT_EQ(cause(f32({1, 1}), f32({2})), Cause::Shape);
  EXPECT_EQ(cause(f64({1}), f32({2})), Cause::Dtype);
}

}  // namespace
}  // namespace parity
