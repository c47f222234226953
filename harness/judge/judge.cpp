#include "judge/judge.h"

#include <algorithm>

#include <cstring>
#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "graph/proto_names.h"
#include "judge/bounds/random_elements.h"
#include "judge/open_inputs.h"
#include "judge/randomness.h"
#include "judge/rough_rule.h"
#include "judge/trial.h"
#include "model/facts.h"
#include "model/traits.h"

namespace parity {
namespace {

const CpuAccess kFreeAccess;

// These give the bits of a float a meaning, which a wider one would change.
bool needs_own_types(const onnx::ModelProto& model) {
  const ModelFacts facts = facts_of(model);
  const auto is_coarse = [&](DType type) {
    return is_float(type) && bit_width(type) < 16 && facts.has_type(std::string(name_of(type)));
  };
  return facts.has_op("BitCast") || facts.has_type("string") ||
         std::ranges::any_of(all_dtypes(), is_coarse);
}

HostTensor rounded_to_own_type(const HostTensor& wide) {
  if (!is_float(wide.type()) || wide.storage() != DType::Float64 || wide.type() == DType::Float64)
    return wide;
  HostTensor rounded(wide.type(), DType::Float32, wide.shape());
  std::ranges::transform(
      wide.elements<double>(), rounded.elements<float>().begin(),
      [type = wide.type()](double value) {
        return static_cast<float>(type == DType::Float32 ? value : round_to_float(value, type));
      });
  return rounded;
}

bool is_single_step(const onnx::GraphProto& graph) {
  return graph.node_size() == 1 && traits_of(graph.node(0)).is_one_primitive;
}

}  // namespace

Judge::Judge(Part subject, const CpuAccess* access)
    : subject_(std::move(subject)),
      access_(access != nullptr ? access : &kFreeAccess),
      only_moves_data_(only_moves_data(*subject_.model.proto)),
      outputs_(output_rules(subject_.model, subject_.feeds, &training_)) {}

Judgement Judge::decide(const HostValues& got, const HostValues& want, const Terms& terms) {
  return Trial(*this, got, want, terms).run();
}

Judgement Judge::decide(const HostValues& got, const Terms& terms) {
  Judgement judgement = Trial(*this, got, truth(), terms).run_against_truth();
  if (judgement.values_match()) return judgement;
  if (auto excused = decide_on_open_inputs(got, terms)) return *std::move(excused);
  if (terms.is_cpu) return judgement;
  // Where the model's own types overflow on the way, what they give is a right answer too.
  const HostValues narrow = run_on_cpu(false);
  if (Trial(*this, narrow, truth(), terms).run_against_truth().values_match()) return judgement;
  Judgement second = Trial(*this, got, narrow, terms).run_against_truth();
  return second.values_match() ? second : judgement;
}

std::optional<Judgement> Judge::decide_on_open_inputs(const HostValues& got, const Terms& terms) {
  if (got.size() != truth().size()) return std::nullopt;
  const auto run = [&](const Feeds& feeds) -> HostValues {
    try {
      return Judge({subject_.model, feeds}, access_).truth();
    } catch (const Error&) {
      return truth();  // A stand-in that the model refuses shows nothing.
    }
  };
  const auto answer =
      answer_for_open_inputs(subject_.feeds, terms.traced_inputs, got, truth(), run);
  if (!answer) return std::nullopt;
  Judgement judgement = Trial(*this, got, answer->want, terms).run_against_truth();
  judgement.has_excused_elements |= answer->follows_nan;
  return judgement.values_match() ? std::optional(judgement) : std::nullopt;
}

Judgement Judge::decide_form(const HostValues& got, const HostValues* want, const Terms& terms) {
  return Trial(*this, got, got, terms).run_on_form(want);
}

HostValues Judge::run_on_cpu(bool is_wide) const {
  require(access_->is_safe, "cpu crashed or hung");
  access_->on_run();
  InterpretedBackend cpu(make_cpu_primitives({.poison = false}), make_cpu_primitives());
  HostValues values =
      cpu.interpret(subject_.model, is_wide ? Precision::Float64 : Precision::Declared)
          ->run(subject_.feeds)
          .values;
  for (HostValue& value : values) value = in_own_types(value.map(rounded_to_own_type));
  return values;
}

const HostValues& Judge::truth() {
  if (!truth_) truth_ = run_on_cpu(!only_moves_data_ && !needs_own_types(*subject_.model.proto));
  return *truth_;
}

bool Judge::has_random_outputs() const {
  return std::ranges::any_of(
      outputs_, [](const OutputRule& rule) { return rule.knowable != Knowable::Everything; });
}

bool Judge::narrows_float64(const Terms& terms) const {
  return terms.backend.storage.narrows(DType::Float64) &&
         facts_of(subject_.proto()).has_type(std::string(name_of(DType::Float64)));
}

const std::vector<OutputRule>& Judge::outputs() {
  if (has_random_outputs() && access_->is_safe &&
      !std::exchange(has_sought_certain_elements_, true)) {
    access_->on_run();
    find_certain_elements(subject_.model, subject_.feeds, outputs_);
  }
  return outputs_;
}

bounds::Arithmetic Judge::arithmetic_for(const Terms& terms) const {
  const auto narrows = [](const Side& side) { return side.storage.narrows(DType::Float64); };
  const Claim claim = either(terms.backend.precision, terms.reference.precision);
  return {.precision = claim.work,
          .sums_in_float16 = claim.sums_in_float16,
          .wgsl_functions = claim.wgsl_functions,
          .narrows_float64 = narrows(terms.backend) || narrows(terms.reference),
          .has_rounded_sources = terms.conversion.has_value(),
          .flushes_narrow_floats = terms.conversion && terms.conversion->flushes_subnormals,
          .traced_inputs = terms.traced_inputs,
          .recomputes_inputs = terms.recomputes_inputs,
          .regroups = !terms.traced_inputs.empty() || terms.conversion ||
                      !is_single_step(subject_.graph())};
}

const ModelBounds* Judge::bounds(const Terms& terms) { return bounds_under(arithmetic_for(terms)); }

const ModelBounds* Judge::bounds_under(const bounds::Arithmetic& arithmetic, bool is_final) {
  if (arithmetic.narrows_float64) {
    bounds::Arithmetic wide = arithmetic;
    wide.narrows_float64 = false;
    const ModelBounds* found = bounds_under(wide, is_final);
    if (found == nullptr || !found->has_float64) return found;
  }
  Estimate& estimate = estimates_[arithmetic];
  if (!estimate.is_final && (is_final || !estimate.bounds)) {
    try {
      require(access_->is_safe, "it crashed or hung");
      if (!estimate.search) {
        estimate.search = std::make_unique<BoundsSearch>(subject_.model, subject_.feeds, arithmetic,
                                                         access_->on_run);
      }
      estimate.bounds = is_final ? estimate.search->finish() : estimate.search->first_look();
      estimate.is_final = is_final;
    } catch (const Unsupported& lack) {
      lack_of_bounds_ = {Remark::Kind::FixedRule, "", lack.what()};
      estimate = {.is_final = true};
    } catch (const std::bad_alloc&) {
      lack_of_bounds_ = {Remark::Kind::NoBounds, "", "out of memory"};
      estimate = {.is_final = true};
    } catch (const std::exception& error) {
      lack_of_bounds_ = {Remark::Kind::NoBounds, "", error.what()};
      estimate = {.is_final = true};
    }
    if (estimate.is_final) estimate.search.reset();
  }
  return estimate.bounds ? &*estimate.bounds : nullptr;
}

std::vector<bool> Judge::wrong_elements(size_t output, const HostValue& got, const HostValue& want,
                                        const Terms& terms) {
  OutputRule rule = outputs().at(output);
  if (rule.knowable != Knowable::Everything) return {};
  const ModelBounds* found = terms.accuracy.is_computed ? bounds(terms) : nullptr;
  if (found != nullptr) rule.bounds = found->outputs[output];
  Accuracy accuracy = terms.accuracy;
  accuracy.is_exact = only_moves_data_;
  return parity::wrong_elements(got, want, rule, accuracy);
}

std::optional<Reservation> Judge::why_insensitive(const std::vector<HostValues>& sets,
                                                  const Terms& terms) const {
  int64_t elements = 0;
  for (const HostValues& values : sets)
    HostValue::of_sequence(values).for_each_tensor(
        [&](const HostTensor& x) { elements += x.size(); });
  if (elements == 0) return {{Doubt::Insensitive, {Remark::Kind::Empty}}};
  const Rules rough{outputs_, {.share_of_size = kShareOfTypicalSize}};
  const auto is_as_first = [&](const HostValues& other) {
    return compare_outputs(sets.front(), other, rough).values_match();
  };
  if (sets.size() == 1 || has_random_outputs() ||
      !std::all_of(sets.begin() + 1, sets.end(), is_as_first))
    return std::nullopt;
  return {{Doubt::Insensitive, {Remark::Kind::SameForTwoSeeds, "", source_of_wanted(terms)}}};
}

bool is_small(const Judgement& judgement) {
  const auto is_small_difference = [](const Difference& difference) {
    return difference.cause == Cause::StorageDtype ||
           (difference.cause == Cause::Value && difference.type && is_float(*difference.type));
  };
  return std::ranges::all_of(judgement.differences, is_small_difference) && judgement.bits &&
         judgement.bits->count >= kFewestTellingBits;
}

bool are_identical(const HostValues& a, const HostValues& b) {
  const auto are_same = [](const HostTensor& x, const HostTensor& y) {
    if (x.shape() != y.shape() || x.type() != y.type()) return false;
    if (x.storage() == DType::String || y.storage() == DType::String)
      return x.storage() == y.storage() && x.strings() == y.strings();
    const HostTensor left = x.stored_as(x.type());
    const HostTensor right = y.stored_as(y.type());
    return x.size() == 0 ||
           std::memcmp(left.bytes().data(), right.bytes().data(), left.bytes().size()) == 0;
  };
  return all_tensor_pairs(HostValue::of_sequence(a), HostValue::of_sequence(b), are_same);
}

double largest_gap(const HostValue& a, const HostValue& b) { return closeness(a, b).largest_error; }

}  // namespace parity
