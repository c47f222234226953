// The part of a profile that says what its measurements come to.
#include <cmath>
#include <iomanip>

#include "core/float_format.h"
#include "execution/profile.h"

namespace parity {
namespace {

constexpr const char* kUnknown = "not measured";
// Eight last places, which is what the bounds allow.
constexpr int kBitsOfGoodFunction = 20;

int bits_of(DType type) { return float_format(type).mantissa_bits + 1; }

template <class T>
int bits_in(const std::optional<T>& width) {
  return width ? width->bits : bits_of(DType::Float32);
}

std::string width_text(const std::optional<Width>& width) {
  if (!width) return kUnknown;
  return str(width->bits, " bits", width->may_be_more ? " or more" : "",
             width->is_cut ? ", cut short" : "");
}

std::string sums_text(const std::optional<Accumulator>& sums) {
  return width_text(sums) + (sums && !sums->order.empty() ? ", added " + sums->order : "");
}

std::string choice_text(std::optional<bool> is_so, const char* yes, const char* no) {
  return !is_so ? kUnknown : *is_so ? yes : no;
}

DType held_type(DType type, WorkingPrecision work) {
  if (type != DType::Float32 || work < WorkingPrecision::F16) return type;
  return work == WorkingPrecision::F16 ? DType::Float16 : DType::BFloat16;
}

std::string small_values_text(const Profile& profile, DType type) {
  if (!(type == DType::Float32 ? profile.float32 : profile.float16).least_exponent) return kUnknown;
  const double limit = profile.flushes_below(type);
  const int least_normal = float_format(held_type(type, profile.claim().work)).min_exponent();
  if (limit == 0) return "subnormals are kept";
  return str(limit == std::ldexp(1.0, least_normal) ? "subnormals are flushed: " : "",
             "those below ", std::setprecision(2), limit, " become zero");
}

// What no claim allows. Every claim lets the subnormals of float32 be flushed.
std::vector<std::string> excesses(const Profile& profile) {
  std::vector<std::string> found;
  for (const DType type : {DType::Float32, DType::Float16}) {
    if (profile.flushes_below(type) > std::numeric_limits<float>::min())
      found.push_back(str("its flushing of small ", type, " values"));
    const std::optional<Width>& results =
        (type == DType::Float32 ? profile.float32 : profile.float16).results;
    if (results && results->is_cut) found.push_back(str("its cutting of ", type, " results"));
  }
  if (profile.saturates_int8 == true) found.emplace_back("its saturating int8 products");
  return found;
}

}  // namespace

Claim Profile::claim() const {
  const int operands =
      std::min(bits_in(float32.product_operands), bits_in(float32.convolution_operands));
  const int sums = std::min(bits_in(float32.product_sums), bits_in(float32.reduction_sums));
  const int half = bits_of(DType::Float16);
  Claim fitting(WorkingPrecision::F32, std::min({sums, bits_in(float16.product_sums),
                                                 bits_in(float16.reduction_sums)}) <= half);
  if (operands < bits_of(DType::Float32)) fitting.work = WorkingPrecision::TF32;
  if (bits_in(float32.results) < bits_of(DType::Float32) || sums <= half)
    fitting.work = WorkingPrecision::F16;
  if (std::min(operands, bits_in(float32.results)) < half) fitting.work = WorkingPrecision::BF16;
  fitting.wgsl_functions = fitting.work < WorkingPrecision::F16 &&
                           std::min(tanh_bits.value_or(kBitsOfGoodFunction),
                                    atan_bits.value_or(kBitsOfGoodFunction)) < kBitsOfGoodFunction;
  return fitting;
}

double Profile::flushes_below(DType type) const {
  const std::optional<int> least = (type == DType::Float32 ? float32 : float16).least_exponent;
  const FloatFormat& held = float_format(held_type(type, claim().work));
  return least && *least > held.min_exponent() - held.mantissa_bits ? std::ldexp(1.0, *least) : 0;
}

std::vector<std::pair<std::string, std::string>> profile_lines(const Profile& profile) {
  const std::vector<std::string> beyond = excesses(profile);
  const auto count_text = [](std::optional<int> bits, const char* before) {
    return bits ? str(before, *bits, " bits") : kUnknown;
  };
  return {
      {"float32 results", width_text(profile.float32.results)},
      {"float32 small values", small_values_text(profile, DType::Float32)},
      {"float32 MatMul operands", width_text(profile.float32.product_operands)},
      {"float32 Conv operands", width_text(profile.float32.convolution_operands)},
      {"float32 MatMul sums", sums_text(profile.float32.product_sums)},
      {"float32 ReduceSum sums", sums_text(profile.float32.reduction_sums)},
      {"float32 Sigmoid", count_text(profile.sigmoid_bits, "right to ")},
      {"float32 Tanh", count_text(profile.tanh_bits, "right to ")},
      {"float32 Atan", count_text(profile.atan_bits, "right to ")},
      {"float32 3x3 Conv", choice_text(profile.uses_winograd,
                                       "by a transform, as in Winograd's method", "by plain sums")},
      {"float16 results", width_text(profile.float16.results)},
      {"float16 small values", small_values_text(profile, DType::Float16)},
      {"float16 MatMul sums", sums_text(profile.float16.product_sums)},
      {"float16 ReduceSum sums", sums_text(profile.float16.reduction_sums)},
      {"float16 between nodes",
       choice_text(profile.keeps_float16_wide, "more bits are kept", "rounded to float16")},
      {"int8 products", choice_text(profile.saturates_int8, "pairs saturate at 16 bits", "exact")},
      {"int64", count_text(profile.int64_bits, "")},
      {"claim that fits",
       name_of(profile.claim()) +
           (beyond.empty() ? "" : ", though no claim allows " + joined(beyond, " or "))}};
}

}  // namespace parity
