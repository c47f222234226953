#include "commands/compare/forced_run.h"

#include <bit>
#include "commands/compare/blame.h"
#include "judge/conversion.h"
#include "judge/numbers.h"

namespace parity::conversion {
namespace {

// Of the tensors of A that could be a twin, this many are tried.
constexpr size_t kMostTwins = 8;

// A look at a tensor costs as much as it lies behind a suspect, and few that far line up again. So
// past the first stretch the looks thin out, and the time stays linear.
bool is_worth_a_look(size_t depth) {
  constexpr size_t kFirstStretch = 128;
  constexpr size_t kLooksInARow = 8;
  return depth < kFirstStretch || depth - std::bit_floor(depth) < kLooksInARow;
}

bool is_settled(const Layer& layer) { return layer.result.state <= LayerState::Rounding; }

bool is_slight(const Layer& layer, const Imitation& imitation) {
  if (!layer.own.is_tensor()) return false;
  const DType held = imitation.held_type(layer.own.tensor().type());
  return is_float(held) && bit_width(held) == 16 && layer.error() <= two_last_places(held);
}

bool is_altered(const Layer& layer) {
  if (!layer.is_twin || !layer.own.is_tensor() || !layer.want.is_tensor() ||
      !is_float(layer.own.tensor().type())) {
    return false;
  }
  const double angle = std::acos(layer.result.own.cosine);
  return angle > kMostTurnOfTwin * two_last_places(layer.own.tensor().type());
}

}  // namespace

const Layer* ForcedRun::find(const std::string& tensor) const {
  const auto found = positions.find(tensor);
  return found != positions.end() ? &layers[found->second] : nullptr;
}

ForcedRun ForcedRunner::run(const Choices& choices) {
  choices_ = choices;
  run_ = {};
  held_.clear();
  after_suspect_.clear();
  counterparts_.start_over();
  for (const auto& [name, value] : subject_.feeds_of_b) held_[name] = {value};
  try {
    subject_.b.run(subject_.feeds_of_b, [&](const Sighting& seen) { return visit(seen); });
  } catch (const Error& error) {
    run_.failure = error.what();
  }
  return std::move(run_);
}

std::optional<HostTensor> ForcedRunner::visit(const Sighting& seen) {
  if (!subject_.b.is_variable(seen.name)) return std::nullopt;
  ++run_.tensors;
  size_t depth = 0;
  for (const std::string& name : subject_.b.variables_of(seen.node)) {
    if (const auto found = after_suspect_.find(name); found != after_suspect_.end())
      depth = std::max(depth, found->second + 1);
  }
  const bool is_output = subject_.ports.contains(seen.name);
  if (!is_output && !is_worth_a_look(depth)) {
    after_suspect_[seen.name] = depth;
    return std::nullopt;
  }
  const HostValue real = seen.sample.real();
  std::optional<Layer> layer = by_name_or_structure(seen, real);
  if (!is_output && !(layer && is_settled(*layer))) {
    if (std::optional<Layer> nearer = by_value(seen, real, layer)) layer = std::move(nearer);
  }
  const bool is_first = depth == 0;
  if (!layer && is_first) layer = by_kin(seen, real);
  if (!layer && is_first) layer = by_place(seen, real);
  if (!layer && is_first) layer = by_guess(seen, real);
  if (layer && (is_believed(*layer) || is_output) && !choices_.banned.contains(seen.name))
    return add(seen, std::move(*layer));
  if (layer && is_first)
    run_.suspects.push_back(
        {seen.name, layer->error(), is_slight(*layer, subject_.b.imitation()), is_altered(*layer)});
  if (layer || !is_first) after_suspect_[seen.name] = depth;
  // A node whose main output is lined up is no part of later layers, whatever else it makes.
  if (!layer && !seen.sample.encoding && held_.contains(seen.node.outputs[0]))
    held_[seen.name] = seen.sample;
  return std::nullopt;
}

std::optional<Layer> ForcedRunner::by_name_or_structure(const Sighting& seen,
                                                        const HostValue& real) {
  Names twins = counterparts_.twins(seen, real);
  const auto port = subject_.ports.find(seen.name);
  const bool is_output = port != subject_.ports.end();
  if (is_output && !subject_.values_of_a.contains(port->second)) return std::nullopt;
  const std::string named = is_output ? port->second : counterparts_.by_name(seen, real);
  const bool is_named_twin = std::ranges::count(twins, named) > 0;

  std::optional<Layer> best;
  const auto consider = [&](const std::string& name, MatchedBy matched_by, bool is_twin) {
    if (name.empty() || (best && best->result.own.is_exact())) return;
    Layer layer = states_.measure(seen, real, name, matched_by);
    layer.is_twin = is_twin;
    if (!best || layer.error() < std::min(best->error(), kUnrelatedError)) best = std::move(layer);
  };
  if (is_named_twin || is_output) {
    consider(named, named == seen.name ? MatchedBy::Name : MatchedBy::Structure, is_named_twin);
  } else {
    twins.resize(std::min(twins.size(), kMostTwins));
    consider(counterparts_.passed_on(seen, real), MatchedBy::Structure, false);
    for (const std::string& twin : twins) consider(twin, MatchedBy::Structure, true);
    consider(named, MatchedBy::Name, false);
  }
  if (best) states_.settle(*best);
  return best;
}

std::optional<Layer> ForcedRunner::by_value(const Sighting& seen, const HostValue& real,
                                            const std::optional<Layer>& expected) {
  // A node may have taken in those after it. If it matches anything else, that is the fault.
  const bool is_placed =
      expected && ((expected->is_twin && expected->result.matched_by == MatchedBy::Name) ||
                   counterparts_.is_claimed(expected->result.counterpart));
  const std::string name =
      counterparts_.by_value(real, is_placed ? expected->result.counterpart : "");
  if (name.empty() || (expected && counterparts_.is_claimed(name))) return std::nullopt;
  Layer layer = states_.measure(seen, real, name, MatchedBy::Value);
  if (layer.error() > kUnrelatedError || (expected && !(layer.error() < expected->error() / 2)))
    return std::nullopt;
  states_.settle(layer);
  const bool has_enough = real.tensor().size() >= kFewestTellingElements;
  const bool is_telling = is_settled(layer) ? layer.error() < kMostErrorByValue
                                            : has_enough && (!layer.is_fault() || expected);
  return is_telling ? std::optional(std::move(layer)) : std::nullopt;
}

// An op with quantised weights, such as MatMulNBits, whose result is near nothing in A.
std::optional<Layer> ForcedRunner::by_kin(const Sighting& seen, const HostValue& real) {
  if (!subject_.b.is_quantized(seen.node) || seen.sample.encoding || is_converter(seen.node))
    return std::nullopt;
  for (const std::string& name : counterparts_.kin(seen, real)) {
    if (counterparts_.is_claimed(name)) break;
    Layer layer = states_.measure(seen, real, name, MatchedBy::Structure);
    if (!layer.want.is_tensor() || layer.want.tensor().size() != real.tensor().size()) continue;
    states_.settle(layer);
    return layer;
  }
  return std::nullopt;
}

// Another op, or a wrong scale, where nothing but the place and the pattern is left to go by.
std::optional<Layer> ForcedRunner::by_place(const Sighting& seen, const HostValue& real) {
  if (!real.is_tensor() || real.tensor().size() < kFewestTellingElements || is_converter(seen.node))
    return std::nullopt;
  std::optional<Layer> best;
  for (const std::string& name : counterparts_.in_same_place(real, inputs_behind(seen.name))) {
    Layer layer = states_.measure(seen, real, name, MatchedBy::Structure);
    const double least = best ? std::abs(best->result.own.cosine) : kLeastCosineByPlace;
    if (std::abs(layer.result.own.cosine) > least && layer.error() < kMostErrorByPlace)
      best = std::move(layer);
  }
  if (best) states_.settle(*best);
  return best && best->is_fault() ? best : std::nullopt;
}

Names ForcedRunner::inputs_behind(const std::string& tensor) const {
  return subject_.b.inputs_of(
      subject_.b.makers_of(tensor, [&](const std::string& name) { return held_.contains(name); }));
}

std::optional<Layer> ForcedRunner::by_guess(const Sighting& seen, const HostValue& real) {
  if (!real.is_tensor() || real.tensor().size() < kFewestTellingElements || is_converter(seen.node))
    return std::nullopt;
  const bool is_accepted = choices_.accepted.contains(seen.name);
  if (!is_accepted) {
    run_.guesses.push_back(seen.name);
    return std::nullopt;
  }
  const std::string name = counterparts_.by_readers(seen, real, inputs_behind(seen.name));
  if (name.empty()) return std::nullopt;
  Layer layer = states_.measure(seen, real, name, MatchedBy::Structure);
  states_.settle(layer);
  return layer;
}

bool ForcedRunner::is_believed(const Layer& layer) {
  if (!layer.is_fault()) return true;
  for (const std::string& name : layer.inputs_in_b) {
    if (counterparts_.of(name) == nullptr || *counterparts_.of(name) != layer.result.counterpart ||
        is_converter(*subject_.b.maker(layer.result.tensor))) {
      continue;
    }
    const Layer* earlier = run_.find(name);
    if (earlier != nullptr && earlier->result.matched_by == MatchedBy::Value)
      run_.premature.insert(name);
  }
  const auto is_in_doubt = [&](const std::string& name) { return after_suspect_.contains(name); };
  if (std::ranges::any_of(subject_.b.variables_of(*subject_.b.maker(layer.result.tensor)),
                          is_in_doubt))
    return false;
  return layer.result.dtype_fault || choices_.accepts_all_suspects ||
         choices_.accepted.contains(layer.result.tensor);
}

std::optional<HostTensor> ForcedRunner::add(const Sighting& seen, Layer layer) {
  if (!is_settled(layer) && !layer.result.dtype_fault)
    assign_blame(subject_, counterparts_, seen.inputs, layer);
  counterparts_.pair(seen.name, layer.result.counterpart);
  Sample& held = held_[seen.name] = seen.sample;
  const Sample& theirs = subject_.values_of_a.at(layer.result.counterpart);
  std::optional<HostTensor> forced;
  if (held.value.is_tensor() && theirs.value.is_tensor() && are_comparable(layer.own, layer.want)) {
    const HostTensor& own = held.value.tensor();
    // In its wide storage it stays unrounded, so that the next layer inherits no error at all.
    forced = theirs.value.tensor();
    if (!(layer.is_twin && forced->type() == own.type())) forced = theirs.real().tensor();
    if (forced->size() == own.size() && !(layer.is_twin && layer.is_fault()))
      forced = forced->with_shape(own.shape());
    forced = held.encoding && is_float(forced->type()) ? held.encoding->encoded(*forced)
                                                       : forced->with_type(own.type());
    held.value = *forced;
  }
  run_.positions[seen.name] = run_.layers.size();
  run_.layers.push_back(std::move(layer));
  return forced;
}

}  // namespace parity::conversion
