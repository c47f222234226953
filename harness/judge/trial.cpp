#include "judge/trial.h"

#include <algorithm>

#include "judge/bounds/drift_limits.h"
#include "judge/conversion.h"
#include "judge/elements/signed_zeros.h"
#include "judge/elements/unpadded.h"
#include "judge/gross_error.h"
#include "judge/known_rounding.h"
#include "judge/non_finite.h"
#include "judge/right_answers.h"
#include "judge/rough_rule.h"
#include "model/facts.h"
#include "model/traits.h"

namespace parity {
namespace {

bool is_of_values(const Difference& difference) { return difference.elements || difference.drift; }

// What bounds would come to for floats that are each rounded correctly. Empty if there are none.
std::optional<double> plain_resolution(const HostValues& values,
                                       const bounds::Arithmetic& arithmetic) {
  std::optional<double> coarsest;
  HostValue::of_sequence(values).for_each_tensor([&](const HostTensor& x) {
    if (!is_float(x.type()) || bit_width(x.type()) < 16 || x.size() == 0) return;
    const DType held = is_narrow_float(x.type()) ? x.type() : arithmetic.kept_format(x.type());
    coarsest =
        std::max(coarsest.value_or(0), kResolutionOfPlainlyRight * bounds::leaning_of_step(held));
  });
  return coarsest;
}

bool has_few_floats(const HostValues& values) {
  bool has_few = false;
  HostValue::of_sequence(values).for_each_tensor([&](const HostTensor& x) {
    has_few |= is_float(x.type()) && x.size() < kFewestPlainlyRight;
  });
  return has_few;
}

}  // namespace

Judge::Trial::Trial(Judge& judge, HostValues got, HostValues want, const Terms& terms)
    : judge_(judge),
      got_(std::move(got)),
      want_(std::move(want)),
      terms_(terms),
      rules_{judge.outputs(), terms.accuracy, terms.backend.storage, terms.strict_dtypes,
             terms.backend.precision.work} {
  rules_.accuracy.is_exact =
      judge.only_moves_data_ && !terms.conversion && !terms.has_inherited_error;
  if (terms.accuracy.is_computed) rules_.accuracy.share_of_size = kShareOfTypicalSize;
}

Judgement Judge::Trial::run() && {
  if (got_.size() != want_.size()) return compare_outputs(got_, want_, rules_);
  // A whole model's NaN at padding is left to the verdict on the node that makes it.
  RightAnswer nearest = nearest_right_answer(subject(), got_, std::move(want_),
                                             terms_.padding.get(), is_truth_ || terms_.conversion);
  want_ = std::move(nearest.want);
  for (size_t i = 0; i < want_.size(); ++i)
    rules_.outputs.at(i).at_padding = std::move(nearest.at_padding[i]);
  terms_.conversion ? compare_conversion(*terms_.conversion) : compare();
  if (lacks_bounds_) weigh_lack_of_bounds();
  if (!result_.values_match()) allow_open_orders();
  if (terms_.has_drawn_inputs) weigh_non_finite();
  check_draws();
  if (result_.values_match() && !terms_.conversion)
    std::ranges::copy(zeros_of_other_sign(got_, want_, rules_),
                      std::back_inserter(result_.remarks));
  if (terms_.allows_rewrites && !result_.matches()) find_margin();
  return std::move(result_);
}

Judgement Judge::Trial::run_against_truth() && {
  is_truth_ = true;
  if (got_.size() == want_.size())
    want_ = leaving_open(subject(), got_, std::move(want_), rules_.outputs);
  return std::move(*this).run();
}

Judgement Judge::Trial::run_on_form(const HostValues* want) && {
  rules_.accuracy.is_computed = false;
  result_ = compare_outputs(got_, got_, rules_);
  result_.bits.reset();
  check_draws();
  if (want == nullptr) return std::move(result_);
  for (size_t i = 0; i < got_.size(); ++i) {
    if (rules_.outputs[i].knowable != Knowable::Everything) continue;
    all_tensor_pairs(got_[i], want->at(i), [&](const HostTensor& x, const HostTensor& wanted) {
      if (x.shape() == wanted.shape()) result_.bits = fewer(result_.bits, correct_bits(x, wanted));
      return true;
    });
  }
  std::ranges::copy(zeros_of_other_sign(got_, *want, rules_), std::back_inserter(result_.remarks));
  want_ = *want;
  if (terms_.has_drawn_inputs) weigh_non_finite();
  return std::move(result_);
}

// What only moves data must be exact, unless the backend holds it in 16 bits, or may have gone on
// with more than the 16 that it showed.
bool Judge::Trial::needs_bounds() const {
  if (!terms_.accuracy.is_computed) return false;
  if (!rules_.accuracy.is_exact || judge_.arithmetic_for(terms_).precision >= WorkingPrecision::F16)
    return true;
  const auto may_have_more_bits = [&](const Feed& feed) {
    return terms_.traced_inputs.contains(feed.name) && feed.value.is_tensor() &&
           is_float(feed.value.tensor().type()) && bit_width(feed.value.tensor().type()) == 16;
  };
  return std::ranges::any_of(subject().feeds, may_have_more_bits) ||
         (is_truth_ && subject().size() > 1 &&
          share_of_size_for(subject().proto(), WorkingPrecision::F32) > kShareOfTypicalSize);
}

bool Judge::Trial::set_bounds(const ModelBounds* bounds) {
  for (size_t i = 0; i < rules_.outputs.size(); ++i)
    rules_.outputs[i].bounds = bounds != nullptr ? bounds->outputs.at(i) : nullptr;
  return bounds != nullptr;
}

void Judge::Trial::compare() {
  const bounds::Arithmetic arithmetic = judge_.arithmetic_for(terms_);
  const bool is_equal = terms_.trusts_equality && are_identical(got_, want_);
  const auto compare_plainly = [&] {
    set_bounds(nullptr);
    Rules plain = rules_;
    plain.accuracy.is_computed = false;
    result_ = compare_outputs(got_, want_, plain);
    if (terms_.accuracy.is_computed) result_.resolution = plain_resolution(want_, arithmetic);
  };
  // A few elements may all have cancelled, and only bounds can tell their resolution.
  const bool seeks_resolution = is_truth_ && !rules_.accuracy.is_exact && has_few_floats(want_);
  if (!needs_bounds() || (is_equal && !seeks_resolution)) return compare_plainly();

  const auto is_sharp = [&] {
    return result_.is_right() && result_.resolution <= kCoarsestResolution;
  };
  const auto compare_within = [&](const ModelBounds* bounds) {
    lacks_bounds_ = !set_bounds(bounds);
    result_ = compare_outputs(got_, want_, rules_);
    if (is_truth_ && !lacks_bounds_ && result_.is_right()) hold_to_known_rounding(*bounds);
  };
  if (const ModelBounds* first = is_truth_ ? judge_.bounds_under(arithmetic, false) : nullptr) {
    compare_within(first);
    if (is_sharp()) return;
  }
  if (is_equal) return compare_plainly();
  compare_within(judge_.bounds_under(arithmetic));
  if (!lacks_bounds_ && !is_truth_ && !terms_.allows_rewrites && result_.values_match() &&
      judge_.narrows_float64(terms_))
    limit_narrowing();
}

void Judge::Trial::hold_to_known_rounding(const ModelBounds& bounds) {
  if (bounds.coarse_factors.empty() || got_.size() != 1 || !got_[0].is_tensor()) return;
  const std::optional<DriftLimits>& limits = bounds.outputs[0]->tensor().drift;
  if (!limits) return;
  const std::vector<bool>& at_padding = rules_.outputs[0].at_padding;
  const Unpadded shown(got_[0], want_[0], at_padding);
  const HostTensor& got = shown.got.tensor();
  std::optional<WholeTensor> whole = compare_if_alike(got, shown.want.tensor(), *limits);
  if (!whole) {
    Judge rounded({subject().model, with_rounded_factors(subject().feeds, bounds.coarse_factors)},
                  judge_.access_);
    const HostTensor centre = Unpadded(got_[0], rounded.truth()[0], at_padding).want.tensor();
    whole = compare_if_alike(got, centre, *limits);
    if (!whole)
      whole = {excess_over_rounding(got, centre, shown.want.tensor(), *limits), result_.resolution};
  }
  result_.resolution = std::min(result_.resolution, whole->resolution);
  if (!whole->drift) return;
  result_.error_ratio = std::max(result_.error_ratio, whole->drift->ratio());
  result_.differences.insert(result_.differences.begin(), {.cause = Cause::Value,
                                                           .output = rules_.outputs[0].name,
                                                           .type = got.type(),
                                                           .storage = got.storage(),
                                                           .drift = whole->drift,
                                                           .aspect = Difference::Aspect::Drift,
                                                           .is_bounded = true});
}

// Holding float64 in f32 excuses no more than ONNX's fixed rule does. A model that loses more than
// that needed its float64.
void Judge::Trial::limit_narrowing() {
  Rules strict = rules_;
  strict.accuracy.is_computed = false;
  for (OutputRule& output : strict.outputs) output.bounds = nullptr;
  if (compare_outputs(got_, want_, strict).values_match()) return;
  bounds::Arithmetic wide = judge_.arithmetic_for(terms_);
  wide.narrows_float64 = false;
  if (!set_bounds(judge_.bounds_under(wide))) return;
  if (Judgement in_float64 = compare_outputs(got_, want_, rules_); !in_float64.values_match())
    result_ = std::move(in_float64);
}

void Judge::Trial::compare_conversion(const Conversion& conversion) {
  HostValues got = got_;
  HostValues want = want_;
  for (const size_t i : outputs_in_open_order(subject().graph())) {
    if (i >= conversion.thresholds.size() || conversion.thresholds[i].empty()) continue;
    got[i] = in_order(got[i]);
    want[i] = in_order(want[i]);
  }
  Judgement by_thresholds;
  std::vector<size_t> bounded;
  std::vector<Closeness> measures;
  for (size_t i = 0; i < want.size(); ++i) {
    OutputRule& rule = rules_.outputs[i];
    rule.name = conversion.names.at(i);
    std::tie(got_[i], want_[i]) = in_common_types(got[i], want[i]);
    const Closeness own = measures.emplace_back(
        Unpadded(got[i], want[i], rule.at_padding).closeness(conversion.top_k));
    // Another shape, or a NaN, is past every threshold. Bounds would allow an overflow that B's
    // types make, and here that is the fault to find.
    if (!are_comparable(got[i], want[i]) || std::isinf(own.largest_error)) continue;
    if (rule.knowable != Knowable::Everything) continue;
    const bool is_held = i < conversion.thresholds.size() &&
                         hold_to_thresholds(conversion.thresholds[i], rule.name, want[i], own,
                                            conversion.top_k, by_thresholds);
    if (is_held) {
      got_[i] = want_[i];
    } else if (!own.is_exact()) {
      bounded.push_back(i);
    }
  }
  if (!bounded.empty()) set_converted_bounds(conversion, bounded);
  result_ = compare_outputs(got_, want_, rules_);
  std::erase_if(result_.differences,
                [](const Difference& found) { return found.cause == Cause::StorageDtype; });
  for (Difference& found : result_.differences) {
    const auto rule = std::ranges::find(rules_.outputs, found.output, &OutputRule::name);
    if (found.cause != Cause::Value || rule == rules_.outputs.end()) continue;
    const size_t i = rule - rules_.outputs.begin();
    if (is_float(found.type.value())) found.closeness.emplace(measures[i]).top_k.reset();
  }
  if (bounded.empty()) result_.bits.reset();
  result_.resolution.reset();
  result_.error_ratio = std::max(result_.error_ratio, by_thresholds.error_ratio);
  result_.differences.insert(result_.differences.begin(), by_thresholds.differences.begin(),
                             by_thresholds.differences.end());
}

// B's own bounds would excuse any formula, however badly it rounds. So they count only as far as
// A's formulas would round in B's types.
void Judge::Trial::set_converted_bounds(const Conversion& conversion,
                                        const std::vector<size_t>& outputs) {
  const bounds::Arithmetic arithmetic = judge_.arithmetic_for(terms_);
  const ModelBounds* own = judge_.bounds_under(arithmetic);
  lacks_bounds_ = own == nullptr;
  if (lacks_bounds_) return;
  for (const size_t i : outputs) rules_.outputs[i].bounds = own->outputs[i];
  Judge* other = conversion.converted;
  if (other == nullptr) return;
  const ModelBounds* theirs = other->bounds_under(arithmetic);
  const ModelBounds* in_their_types =
      judge_.bounds_under(in_types_of(other->subject().proto(), arithmetic));
  lacks_bounds_ = theirs == nullptr || in_their_types == nullptr;
  if (theirs == nullptr) judge_.lack_of_bounds_ = other->lack_of_bounds_;
  for (const size_t i : outputs) {
    rules_.outputs[i].bounds = lacks_bounds_ ? nullptr
                                             : widened(*own->outputs[i], *theirs->outputs[i],
                                                       *in_their_types->outputs[i], want_[i]);
  }
}

// A fixed rule can stand in for an op that `cpu` lacks, whose resolution is then that rule's. It
// cannot for bounds that exist and could not be had.
void Judge::Trial::weigh_lack_of_bounds() {
  const Remark& lack = judge_.lack_of_bounds_.value();
  if (lack.kind == Remark::Kind::FixedRule) {
    result_.remarks.push_back(lack);
  } else {
    result_.reserve(Doubt::WideBounds, lack);
  }
  if (terms_.allows_rewrites) result_.margin = Margin::Doubtful;
  if (result_.values_match()) return;
  const Judge* other = terms_.conversion ? terms_.conversion->converted : nullptr;
  Rules rough = rules_;
  rough.accuracy.share_of_size =
      share_of_size_for((other != nullptr ? other->subject() : subject()).proto(),
                        judge_.arithmetic_for(terms_).precision);
  if (result_.cause() == Cause::Precision || !compare_outputs(got_, want_, rough).values_match())
    return;
  result_.reserve(Doubt::WideBounds,
                  {Remark::Kind::NarrowRounding, result_.differences.front().output});
  result_.differences.clear();
  result_.error_ratio = 0;
}

// What follows from an order that ONNX leaves open is right if it holds the same values. If it does
// not, it may still be right, and only the nodes can tell.
void Judge::Trial::allow_open_orders() {
  for (const size_t i : outputs_in_open_order(subject().graph())) {
    const std::string& name = rules_.outputs[i].name;
    const auto is_its = [&](const Difference& found) {
      return found.output == name && is_of_values(found);
    };
    if (std::erase_if(result_.differences, is_its) == 0) continue;
    Rules rough{{{name}}, rules_.accuracy};
    rough.accuracy.share_of_size = share_of_size_for(subject().proto(), rules_.precision);
    if (!compare_outputs({in_order(got_[i])}, {in_order(want_[i])}, rough).values_match())
      result_.reserve(Doubt::WideBounds, {Remark::Kind::OpenOrder, name});
    if (result_.values_match()) result_.error_ratio = 0;
  }
}

// Where made-up inputs overflow the wanted values, correct backends differ in how.
void Judge::Trial::weigh_non_finite() {
  bool is_lost = !result_.values_match() && !all_finite(want_) && !terms_.conversion;
  for (size_t i = 0; is_lost && i < want_.size(); ++i)
    is_lost = matches_where_finite(got_[i], want_[i], rules_.outputs[i], rules_.accuracy);
  if (is_truth_ && is_lost && drops_an_infinity(got_, want_)) return;
  if (is_lost)
    result_ = {.is_computed = result_.is_computed,
               .has_excused_elements = std::ranges::any_of(want_, holds_nan)};
  if (is_truth_ || (!is_lost && is_finite_or_masked(want_))) return;
  result_.reservation = {Doubt::NonFinite,
                         {is_lost ? Remark::Kind::DiffersWhereNotFinite : Remark::Kind::NotFinite,
                          "", source_of_wanted(terms_)}};
}

void Judge::Trial::check_draws() {
  for (const NodeRef& node : judge_.training_) {
    if (!is_truth_) result_.remarks.push_back({Remark::Kind::Training, node.name, node.op});
  }
  bool has_draws = false;
  for (size_t i = 0; i < got_.size(); ++i) {
    const OutputRule& rule = rules_.outputs[i];
    if (rule.knowable == Knowable::Everything) continue;
    has_draws = true;
    const auto check = [&](const HostValue& value, bool is_expected) {
      if (!result_.values_match() || !judge_.access_->is_safe) return;
      auto fault = judge_.draws_.find_fault(subject(), i, value, rule, judge_.access_->on_run);
      if (!fault) return;
      fault->is_in_expected = is_expected;
      result_.differences.insert(result_.differences.begin(), *std::move(fault));
    };
    check(got_[i], false);
    if (terms_.accuracy.is_stored) check(want_[i], true);
  }
  if (!has_draws || is_truth_) return;
  const auto dropout = std::ranges::find(judge_.training_, "Dropout", &NodeRef::op);
  // A lone Dropout is a test of that op. In a model, whoever gave outputs expects them compared.
  const bool was_to_compare =
      terms_.has_given_outputs ||
      (terms_.accuracy.is_stored && terms_.accuracy.is_computed && !sole_node(subject().proto()));
  if (was_to_compare && dropout != judge_.training_.end())
    result_.reserve(Doubt::Training, {Remark::Kind::Training, dropout->name, dropout->op});
  result_.reserve(Doubt::Random, {Remark::Kind::Random});
}

void Judge::Trial::find_margin() {
  if (lacks_bounds_) return;
  bounds::Arithmetic arithmetic = judge_.arithmetic_for(terms_);
  const Margin in_own_types = margin_of_error(subject(), got_, want_, rules_);
  // Many runtimes work out float64 in f32, or hold its constants so.
  arithmetic.narrows_float64 = true;
  if (needs_bounds() && !set_bounds(judge_.bounds_under(arithmetic))) return;
  result_.margin = margin_of_error(subject(), got_, want_, rules_);
  if (result_.margin == Margin::Doubtful && in_own_types != Margin::Doubtful)
    result_.margin = Margin::InFloat32;
}

}  // namespace parity
