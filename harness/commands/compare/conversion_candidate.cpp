#include "commands/compare/conversion_candidate.h"

#include <re2/re2.h>
#include "commands/compare/backend_comparison.h"
#include "draw/inputs/rows.h"
#include "model/walker.h"
#include "report/telling.h"

namespace parity::conversion {
namespace {

// B's session, which takes A's feeds.
class ConvertingSession final : public Session {
 public:
  ConvertingSession(const ModelPair& pair, std::unique_ptr<Session> session)
      : pair_(pair), session_(std::move(session)) {}

  Outputs run(const Feeds& feeds) override {
    return session_->run(feeds_for(pair_.b, pair_.ports, feeds));
  }

 private:
  const ModelPair& pair_;
  std::unique_ptr<Session> session_;
};

bool has_layer(const Result& result, const std::function<bool(const LayerResult&)>& holds) {
  return std::ranges::any_of(result.comparison->layers, holds);
}

// Why a failed comparison is no fault of B's. Empty if it is one.
std::string excuse_for(const Result& result, const Variation& set, bool has_thresholds) {
  if (result.verdict != Verdict::Mismatch || result.cause == Cause::Shape) return "";
  const auto misfits = [](const LayerResult& layer) { return layer.dtype_fault.has_value(); };
  const auto is_lossy = [](const LayerResult& layer) {
    return layer.state >= LayerState::Lossy && layer.state != LayerState::Harmless;
  };
  // A few small values can lose nearly all to a quantiser that is sound.
  const auto is_fault = [](const LayerResult& layer) {
    static const RE2 quantised("Quant|QLinear|Integer|NBits");
    const bool has_cause = !layer.note.empty() && !layer.dtype_fault;
    return layer.state == LayerState::Fault &&
           (has_cause || !RE2::PartialMatch(layer.node.op, quantised));
  };
  if (set.recipe.is_wild() && has_layer(result, misfits))
    return "a value leaves the range of B's types";
  if (result.cause == Cause::NonFinite || has_layer(result, is_fault)) return "";
  const bool may_lose = has_thresholds || set.recipe.is_wild() || has_layer(result, is_lossy);
  return may_lose ? "B loses more precision" : "";
}

}  // namespace

std::unique_ptr<Session> ConversionCandidate::open(const SharedBuffers& shared) {
  Model b = pair_.b;
  for (const auto& [input, output] : shared) {
    const auto from = std::ranges::find(pair_.ports.inputs, input, &PortPair::in_a);
    const auto to = std::ranges::find(pair_.ports.outputs, output, &PortPair::in_a);
    if (from != pair_.ports.inputs.end() && to != pair_.ports.outputs.end())
      b.shared_buffers[from->in_b] = to->in_b;
  }
  return std::make_unique<ConvertingSession>(pair_, bench_.backend().prepare(b));
}

void ConversionCandidate::forget(const Variation& set) {
  of_a_.forget(set);
  wants_.erase(&set);
  judges_.erase(&set);
}

const HostValues* ConversionCandidate::wanted(const Variation& set) {
  const HostValues* outputs = of_a_.outputs(set);
  if (outputs == nullptr) return nullptr;
  return &wants_.try_emplace(&set, pair_.paired(*outputs, &PortPair::position_in_a)).first->second;
}

HostValues ConversionCandidate::comparable(const HostValues& outputs) const {
  return pair_.paired(outputs, &PortPair::position_in_b);
}

Names ConversionCandidate::wanted_names() const {
  Names names;
  for (const PortPair& port : pair_.ports.outputs) names.push_back(port.in_a);
  return names;
}

// It is then a limit of the backend's, and not one that the conversion brought.
bool ConversionCandidate::is_refused_elsewhere(const Variation& set) {
  if (bench_.terms.is_cpu) return false;
  try {
    Walker({pair_.b, feeds_for(pair_.b, pair_.ports, set.data.inputs)}, bench_.walk)
        .walk(feeds_for(pair_.b, pair_.ports, set.data.inputs));
  } catch (const Error&) {
    return false;
  }
  return !bench_.run({pair_.a.model, set.data.inputs}).values;
}

Result ConversionCandidate::compare(const VariedRun& run, bool looks_inside) {
  const auto& [set, answer] = run;
  ModelPair pair = pair_;
  pair.least_top_label.reset();
  pair.repaired = nullptr;
  pair.a.data_sets = {
      {.name = set->data.name, .inputs = set->data.inputs, .padding = set->data.padding}};
  pair.feeds_of_b = {feeds_for(pair.b, pair.ports, set->data.inputs)};
  Result result = blank_;
  if (!answer.values) {
    const Result& failure = answer.failure;
    std::tie(result.verdict, result.message, result.node, result.signal, result.output) =
        std::tie(failure.verdict, failure.message, failure.node, failure.signal, failure.output);
  }
  // The analysis runs B in this process, which a hang or a crash there would end.
  if (result.verdict == Verdict::Timeout || result.verdict == Verdict::Crash ||
      (!answer.values && !looks_inside))
    return result;
  compare_runs(pair, {*wanted(*set)}, answer.values ? OutputSets{*answer.values} : OutputSets(),
               bench_, terms_, result);
  return result;
}

std::string ConversionCandidate::mixing_in(const VariedRun& run) {
  const onnx::GraphProto& graph = pair_.a.model.proto->graph();
  const Feeds& feeds = run.set->data.inputs;
  if (!run.answer.values || !run.set->probe.outputs) return "";
  for (const auto& [name, size] : run.set->recipe.dims) {
    const auto run_a = [&](const Feeds& own) {
      return Walker({pair_.a.model, own}, {bench_.walk.helper}).walk(own);
    };
    const auto run_b = [&](const Feeds& own) { return open({})->run(own).values; };
    if (mixes_rows(graph, name, feeds, *run.answer.values, run_b) &&
        !mixes_rows(graph, name, feeds, *run.set->probe.outputs, run_a))
      return str("B's rows along ", name, " change each other, and A keeps them apart");
  }
  return "";
}

Retrial ConversionCandidate::judge(const std::vector<VariedRun>& runs) {
  Result passed{.verdict = Verdict::Pass};
  for (const VariedRun& run : runs) {
    const Result result = compare(run, false);
    if (result.ran_well()) continue;
    const std::string excuse = excuse_for(result, *run.set, !pair_.thresholds.empty());
    if (excuse.empty()) {
      return {result, [this, run, result] {
                Result full = run.answer.values ? result : compare(run, true);
                add_why(mixing_in(run), full);
                return full;
              }};
    }
    if (!passed.tried)
      passed.tried = {
          .notes = {str("at ", run.set->data.name, ' ', excuse, ", which is no fault")}};
  }
  return {passed};
}

Judgement ConversionCandidate::judge_repeat(const Variation& set, const HostValues& later,
                                            const HostValues& good) {
  Judge& judge =
      judges_.try_emplace(&set, Part{pair_.b, feeds_for(pair_.b, pair_.ports, set.data.inputs)})
          .first->second;
  Terms terms = bench_.terms;
  terms.reference = terms.backend;
  terms.padding = set.data.padding;
  return judge.decide(later, good, terms);
}

}  // namespace parity::conversion
