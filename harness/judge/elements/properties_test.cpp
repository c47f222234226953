#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>

#include "judge/elements/compare.h"

// Each property holds the comparator against its rule, written out plainly. CTest fixes the seed.
namespace parity {
namespace {

// Both ends are included.
int64_t between(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

// Long enough, at times, to cross the chunks and vectors that the comparator works in.
int64_t any_length() { return between(0, 3) == 0 ? between(1, 5000) : between(1, 20); }

double any_number() { return std::ldexp(between(-99'999, 99'999), between(-50, 20)); }

double any_double() {
  return between(0, 7) == 0 ? *rc::gen::element<double>(NAN, INFINITY, -INFINITY, 0.0, -0.0)
                            : any_number();
}

template <class T>
HostTensor vector_of(DType type, const std::vector<T>& values) {
  return HostTensor::of(type, {std::ssize(values)}, values);
}

// The backend declares whatever storage `got` has.
Judgement compare(const HostTensor& got, const HostTensor& want, const Accuracy& accuracy = {}) {
  Rules rules{{{"y"}}, accuracy};
  rules.storage.set(got.type(), got.storage());
  return compare_outputs({got}, {want}, rules);
}

bool follows_onnx_rule(double got, double want) {
  if (std::isnan(want)) return std::isnan(got);
  return std::isinf(want) ? got == want : std::abs(got - want) <= 1e-7 + 1e-3 * std::abs(want);
}

RC_GTEST_PROP(CompareProperties, OneElementDecidesWhereverItLies, ()) {
  std::vector<double> wants(any_length(), any_double());
  std::vector<double> gots = wants;
  const int64_t place = between(0, std::ssize(wants) - 1);
  const double allowed = 1e-7 + 1e-3 * std::abs(wants[place]);
  const double near = wants[place] + allowed * *rc::gen::element(0.99, -0.99, 1.01, -1.01);
  gots[place] = between(0, 2) == 0 ? any_double() : near;

  const DType type = *rc::gen::element(DType::Float32, DType::Float64);
  const HostTensor got = vector_of(type, gots).stored_as(*rc::gen::element(type, DType::Float32));
  const HostTensor want = vector_of(type, wants).stored_as(type);
  const Judgement comparison = compare(got, want);
  RC_ASSERT(comparison.matches() ==
            follows_onnx_rule(got.at(place).as<double>(), want.at(place).as<double>()));
  if (comparison.matches()) return;
  RC_ASSERT(comparison.differences.front().elements->wrong == 1);
  RC_ASSERT(comparison.differences.front().elements->worst.front().index == Ints{place});
}

RC_GTEST_PROP(CompareProperties, EveryWrongElementIsCounted, ()) {
  std::vector<double> gots;
  std::vector<double> wants;
  std::vector<bool> is_wrong;
  for (int64_t i = between(0, 20); i > 0; --i) {
    wants.push_back(any_double());
    gots.push_back(between(0, 1) == 0 ? any_double() : wants.back() * 1.0005);
    is_wrong.push_back(!follows_onnx_rule(gots.back(), wants.back()));
  }
  const HostTensor got = vector_of(DType::Float64, gots);
  const HostTensor want = vector_of(DType::Float64, wants);
  RC_ASSERT(wrong_elements(got, want, Accuracy()) == is_wrong);
  RC_ASSERT(compare_elements(got, want, Accuracy()).wrong == std::ranges::count(is_wrong, true));
}

RC_GTEST_PROP(CompareProperties, IntegersMatchByValueAloneUnderAnyTolerance, ()) {
  // An offset of 2^32 vanishes in i32, and one of 1 vanishes from a large double.
  const int64_t base = *rc::gen::element<int64_t>(0, INT32_MIN, INT32_MAX, int64_t{1} << 60);
  const int64_t offset = *rc::gen::element<int64_t>(0, 1, -1, int64_t{1} << 32);
  const DType storage = *rc::gen::element(DType::Int64, DType::Int32);
  const HostTensor got = vector_of(DType::Int64, Ints(any_length(), base)).stored_as(storage);
  Ints wants = got.values<int64_t>();
  wants[between(0, std::ssize(wants) - 1)] += offset;
  const Accuracy loose{.custom = Tolerance{1e9, 1e9}};
  RC_ASSERT(compare(got, vector_of(DType::Int64, wants), loose).matches() == (offset == 0));
}

RC_GTEST_PROP(CompareProperties, ACaseThatOnlyMovesDataAllowsNoBitToChange, ()) {
  const std::vector<float> wants(any_length(), static_cast<float>(any_number()));
  std::vector<float> gots = wants;
  float& changed = gots[between(0, std::ssize(gots) - 1)];
  changed = std::bit_cast<float>(std::bit_cast<uint32_t>(changed) ^ (1U << between(0, 30)));
  RC_ASSERT_FALSE(
      compare(vector_of(DType::Float32, gots), vector_of(DType::Float32, wants), {.is_exact = true})
          .matches());
}

RC_GTEST_PROP(CompareProperties, RightValuesMatchInAnyWiderStorage, ()) {
  const DType type = all_dtypes()[between(0, std::ssize(all_dtypes()) - 1)];
  RC_PRE(type != DType::String);
  const HostTensor want = vector_of<double>(type, {any_double(), any_double(), 1}).stored_as(type);
  const DType wide = is_float(type)            ? DType::Float64
                     : is_signed_integer(type) ? DType::Int64
                                               : DType::UInt64;
  RC_ASSERT(compare(want.stored_as(wide), want, {.is_exact = true}).matches());
}

RC_GTEST_PROP(CompareProperties, TheSameElementsInAnotherShapeNeverMatch, ()) {
  const HostTensor want(DType::Float32, DType::Float32, Shape(between(0, 3), between(0, 2)));
  Shape shape = want.shape();
  shape.insert(shape.begin() + between(0, std::ssize(shape)), 1);
  const Judgement comparison = compare(want.with_shape(shape), want);
  RC_ASSERT_FALSE(comparison.matches());
  RC_ASSERT(comparison.differences.front().cause == Cause::Shape);
}

}  // namespace
}  // namespace parity
