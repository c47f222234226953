#include "diagnosis/by_profile.h"

#include <iomanip>

#include <climits>
#include "core/float_format.h"
#include "judge/numbers.h"
#include "model/facts.h"

namespace parity {
namespace {

// No probe finds a flush above float16's least normal number.
constexpr double kLargestFlushed = 0x1p-14;

// What takes a backend from its claim to one that fits, in a few words.
std::string coarsest_trait(const Profile& profile, const Claim& fitting, const Claim& claimed) {
  if (fitting.work <= claimed.work && (claimed.sums_in_float16 || !fitting.sums_in_float16))
    return "its elementary functions are coarse, as a shader's may be";
  if (fitting.work <= claimed.work || (fitting.sums_in_float16 && !claimed.sums_in_float16 &&
                                       fitting.work == WorkingPrecision::F16))
    return "it accumulates its sums in float16";
  const auto& [results, least, product, convolution, product_sums, reduction_sums] =
      profile.float32;
  if (results && results->bits <= float_format(DType::Float32).mantissa_bits)
    return str("its float32 results keep ", results->bits, " bits");
  return str("its products keep ",
             std::min(product ? product->bits : INT_MAX, convolution ? convolution->bits : INT_MAX),
             " bits of each operand");
}

// `want`, with zeros where the backend has one for a value below the limit.
HostValues flushed_like(const HostValues& got, HostValues want,
                        const std::function<double(DType)>& limit_of) {
  for (size_t i = 0; i < want.size(); ++i) {
    if (!want[i].is_tensor() || !has_same_form(got[i], want[i]) ||
        !is_float(want[i].tensor().type()))
      continue;
    const HostTensor wanted = want[i].tensor();
    const HostTensor& own = got[i].tensor();
    const double limit = limit_of(wanted.type());
    want[i] = with_elements_of(own, wanted, [&](int64_t position) {
      return own.at(position).as<double>() == 0 &&
             std::abs(wanted.at(position).as<double>()) < limit;
    });
  }
  return want;
}

double largest_integer(const Judge& judge, const HostValues& want) {
  HostValues all = want;
  for (const Feed& feed : judge.subject().feeds) all.push_back(feed.value);
  double largest = 0;
  HostValue::of_sequence(all).for_each_tensor([&](const HostTensor& x) {
    for (int64_t i = 0; x.type() == DType::Int64 && i < x.size(); ++i)
      largest = std::max(largest, std::abs(x.at(i).as<double>()));
  });
  return largest;
}

bool may_suit_winograd(const Part& part) {
  return facts_of(part.proto()).has_op("Conv") && part.size() == 1;
}

}  // namespace

std::string explain_by_profile(const Bench& bench, Judge& judge, const HostValues& got,
                               const HostValues& want, const Terms& terms) {
  const auto profile = [&]() -> const Profile& {
    std::optional<Profile>& known = bench.running.profile;
    return known ? *known : known.emplace(measure_profile(bench.backend(), bench.on_session));
  };
  const auto matches = [&](const HostValues& wanted, const Claim& claim) {
    Terms own = claim == terms.backend.precision ? terms : terms.computed();
    own.backend.precision = claim;
    return judge.decide(got, wanted, own).values_match();
  };
  const Claim& claimed = terms.backend.precision;
  const Judgement judgement = judge.decide(got, want, terms);
  if (judgement.cause() != Cause::Value || got.size() != want.size()) return "";
  const char* const source = ", as `backends --profile` shows, and that explains it";

  if (!is_float(judgement.differences.front().type.value_or(DType::Bool))) {
    const double largest = largest_integer(judge, want);
    if (largest < 0x1p24 || largest < std::ldexp(1.0, profile().int64_bits.value_or(64) - 1) ||
        profile().int64_bits == 64)
      return "";
    return str("its int64 values keep ", *profile().int64_bits, " bits", source);
  }
  if (matches(flushed_like(got, want, [](DType) { return kLargestFlushed; }), claimed)) {
    const auto limit_of = [&](DType type) {
      return type == DType::Float32 || type == DType::Float16 ? profile().flushes_below(type) : 0;
    };
    if (matches(flushed_like(got, want, limit_of), claimed))
      return str("its results below ", std::setprecision(2),
                 limit_of(*judgement.differences.front().type), " become zero", source);
  }
  const bool may_be_rounding =
      matches(want, {std::max(claimed.work, WorkingPrecision::F16), true, true}) ||
      matches(want, {WorkingPrecision::BF16, true});
  if (!may_be_rounding) return "";
  // One trait at a time, to find the one that this result needs.
  const Claim measured = profile().claim();
  for (const Claim& trait :
       {Claim(measured.work), Claim(WorkingPrecision::F32, measured.sums_in_float16),
        Claim(WorkingPrecision::F32, false, measured.wgsl_functions), measured}) {
    const Claim fitting = either(claimed, trait);
    if (fitting != claimed && matches(want, fitting))
      return str(coarsest_trait(profile(), fitting, claimed), source,
                 "; if that is meant, give --precision ", name_of(either(claimed, measured)));
  }
  if (profile().uses_winograd == true && may_suit_winograd(judge.subject()) &&
      matches(want, WorkingPrecision::TF32))
    return "it convolves by a transform such as Winograd's, as `backends --profile` shows, and its "
           "tiles are larger than the bounds allow for";
  return "";
}

}  // namespace parity
