#include "commands/compare/compare_models.h"

#include "commands/compare/backend_comparison.h"
#include "commands/compare/conversion_candidate.h"
#include "commands/run/evaluator.h"
#include "commands/run/fallback.h"
#include "commands/run/generation.h"
#include "commands/run/variations.h"
#include "execution/failure.h"
#include "graph/external_data.h"
#include "model/facts.h"
#include "model/traits.h"
#include "report/telling.h"

namespace parity::conversion {
namespace {

// Adds the sizes that B fixes to the choices.
ModelPair load_pair(const Request& request, InputChoices& choices) {
  ModelPair pair{.thresholds = request.thresholds,
                 .top_k = request.top_k,
                 .least_top_label = request.least_top_label};
  // Limits on tokens or labels say what is close enough, so outputs that have no threshold need
  // only be finite.
  constexpr double kAnySqnr = -1000;
  if (request.token_limits.any() || request.least_top_label)
    pair.thresholds.push_back({Measure::Sqnr, "", kAnySqnr});
  std::vector<std::string> warnings;
  const char* which = "B";
  try {
    pair.b = load_model(request.b, &warnings);
    which = "A";
    const bool is_one_model = request.a.path == request.b.path;
    if (!is_one_model) adopt_fixed_dims(load_model(request.a), pair.b, choices);
    pair.a = load_case(request.a, choices);
    if (is_one_model) pair.b = pair.a.model;
    if (!is_one_model)
      pair.a.warnings.insert(pair.a.warnings.end(), warnings.begin(), warnings.end());
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail<UsageError>("model ", which, ", ", (*which == 'A' ? request.a : request.b).id, ": ",
                     error.what());
  }
  pair.ports = match_ports(pair.a.model, pair.a.data_sets.front().inputs, pair.b);
  const DataSet& first = pair.a.data_sets.front();
  if (first.expected || !first.given_outputs.empty())
    pair.a.warnings.emplace_back(
        "the stored outputs are not used: B is held against what A computes");
  return pair;
}

class Comparer {
 public:
  Comparer(const Plan& plan, const Request& request)
      : plan_(plan),
        request_(request),
        choices_(plan.inputs),
        pair_(load_pair(request, choices_)),
        evaluator_(plan),
        explorer_(pair_.a, choices_, {[this]() -> Backend& { return helper(); }}, [] {}) {
    for (const DataSet& data : pair_.a.data_sets)
      pair_.feeds_of_b.push_back(feeds_for(pair_.b, pair_.ports, data.inputs));
    if (!plan.varies_inputs || pair_.b.proto == pair_.a.model.proto) return;
    Rival rival{pair_.b,
                [this](const Feeds& feeds) { return feeds_for(pair_.b, pair_.ports, feeds); }};
    for (const PortPair& port : pair_.ports.inputs) rival.input_names[port.in_a] = port.in_b;
    explorer_.add_rival(std::move(rival));
  }

  std::optional<onnx::ModelProto> repaired;  // For the first backend.

  Report run() {
    Result common = blank_result(request_.b, "");
    common.verdict = Verdict::Pass;
    common.node_count = node_count(*pair_.b.proto);
    common.model = facts_of(*pair_.b.proto);
    common.warnings = pair_.a.warnings;
    common.warnings.insert(common.warnings.end(), pair_.ports.warnings.begin(),
                           pair_.ports.warnings.end());
    common.comparison = {
        .baseline = request_.a.is_bundled ? request_.a.id : request_.a.path.string(),
        .top_k = pair_.top_k};
    try {
      const auto [reference, outputs] =
          outputs_on(evaluator_.running(plan_.reference), true, common);
      for (const HostValues& values : outputs)
        wants_.push_back(pair_.paired(values, &PortPair::position_in_a));
      runs_of_a_.emplace(*reference, pair_.a.model, outputs);
    } catch (const std::exception& error) {
      set_unverified(
          Doubt::NoReference,
          str("A does not run on ", plan_.backends[plan_.reference].spec.name, ": ", error.what()),
          common);
    }
    Report report{.reference = plan_.backends[plan_.reference].spec};
    for (size_t i = 0; i < plan_.reported; ++i) {
      const BackendReport& backend = report.backends.emplace_back(evaluator_.running(i).report);
      Result& result = report.results.emplace_back(common);
      result.backend = backend.spec.name;
      const Clock::time_point start = Clock::now();
      pair_.repaired = i == 0 && request_.repair ? &repaired : nullptr;
      if (!wants_.empty()) compare_on(i, result);
      result.seconds = Seconds(Clock::now() - start).count();
      check_threshold_names(result);
      plan_.backends[i].expectations.judge(result, backend.info.device.name);
    }
    return report;
  }

 private:
  // Runs the nodes that `cpu` lacks.
  Backend& helper() {
    const RunningBackend& reference = evaluator_.running(plan_.reference);
    require<Unsupported>(plan_.may_replace_reference || !reference.runs_our_ops(),
                         "it lacks an op");
    return *(reference.runs_our_ops() ? evaluator_.panel().outsider() : reference).backend;
  }

  // With the backend that gave them.
  std::pair<const RunningBackend*, OutputSets> outputs_on(const RunningBackend& first, bool is_a,
                                                          Result& result) {
    const auto run_on = [&](const RunningBackend& own) {
      OutputSets outputs;
      const std::unique_ptr<Session> session = own.backend->prepare(is_a ? pair_.a.model : pair_.b);
      const int count = (is_a ? pair_.a.model : pair_.b).proto->graph().output_size();
      for (size_t set = 0; set < pair_.feeds_of_b.size(); ++set) {
        Outputs ran = session->run(is_a ? pair_.a.data_sets[set].inputs : pair_.feeds_of_b[set]);
        outputs.push_back(std::move(ran.values));
        if (!is_a) result.node_places = std::move(ran.places);
        if (result.node_places) place_ops(result);
        require(std::ssize(outputs.back()) >= count, "the backend gave too few outputs");
      }
      return std::pair(&own, outputs);
    };
    try {
      return run_on(first);
    } catch (const Unsupported& lack) {
      if (!plan_.may_replace_reference || !(is_a || request_.may_fall_back)) throw;
      result.warnings.push_back(str("cpu cannot run ", is_a ? "A" : "B", " (", lack.what(),
                                    "), so ONNX Runtime runs it, with no optimisation"));
    }
    const RunningBackend& outsider = evaluator_.panel().outsider();
    if (is_a) result.reference = outsider.report.spec.name;
    return run_on(outsider);
  }

  void compare_on(size_t index, Result& result) {
    const RunningBackend* own = &evaluator_.running(index);
    const RunningBackend& reference = evaluator_.running(plan_.reference);
    const Imitation imitation = imitation_in(own->report.spec.spec);
    result.comparison->imitates = imitation.description();
    const Result blank = result;
    OutputSets ran;
    try {
      std::tie(own, ran) = outputs_on(*own, false, result);
    } catch (const std::exception& error) {
      record_failure(error, result);
    }
    // The analysis runs B in this process, which a hang or a crash there would end.
    if (result.verdict != Verdict::Timeout && result.verdict != Verdict::Crash) {
      Terms terms{.accuracy = {.is_computed = true},
                  .backend = own->side(),
                  .reference = reference.side(),
                  .is_cpu = kernels_of(own->report.spec.spec) == "cpu"};
      const Bench bench{
          *own, terms, {[this]() -> Backend& { return helper(); }, imitation}, &evaluator_.panel()};
      terms.conversion = Conversion{.flushes_subnormals = imitation.flushes_subnormals};
      const size_t worst = compare_runs(pair_, wants_, ran, bench, terms, result);
      if (!ran.empty()) vary({pair_.a, ran, worst}, bench, terms, blank, result);
    }
    if (imitation != Imitation{})
      add_when(str("imitated ", imitation.description(), ", on no device"), result);
  }

  void vary(const FirstRuns& first, const Bench& bench, const Terms& terms, const Result& blank,
            Result& result) {
    ConversionCandidate candidate(pair_, *runs_of_a_, bench, terms, blank);
    const bool varies = plan_.varies_inputs && pair_.ports.lost_outputs.empty();
    // A static quantiser is made for the range of the data that it was calibrated on.
    const auto is_calibrated = [](const Model& model) {
      return facts_of(*model.proto).has_op("QuantizeLinear");
    };
    const bool allows_wild = !is_calibrated(pair_.b) || is_calibrated(pair_.a.model);
    try_variations(
        candidate, first,
        {&explorer_, varies, allows_wild, terms.backend.precision.work == WorkingPrecision::F16},
        result);
    if (pair_.ports.lost_outputs.empty()) generate(candidate, first, result);
    if (!varies || !result.ran_well()) return;
    if (const auto& frozen = explorer_.explore().frozen_dim) warn_once("in A, " + *frozen, result);
  }

  void generate(ConversionCandidate& candidate, const FirstRuns& first, Result& result) {
    Divergence divergence(pair_.top_k);
    const OnLogits on_logits = std::bind_front(&Divergence::add, &divergence);
    try_generation(candidate, first, {explorer_, plan_.varies_inputs, on_logits}, result);
    std::vector<Threshold> thresholds = request_.thresholds;
    const std::optional<StepPorts> ports =
        result.generation ? find_step_ports(pair_.a, explorer_) : std::nullopt;
    std::erase_if(thresholds, [&](const Threshold& threshold) {
      return !threshold.name.empty() && !(ports && threshold.is_named({ports->logits}));
    });
    divergence.judge(request_.token_limits, thresholds, result);
  }

  // A mistyped name must not leave a check undone.
  void check_threshold_names(const Result& result) const {
    const ModelComparison& found = *result.comparison;
    for (const Threshold& threshold : pair_.thresholds) {
      const auto is_output = [&](const OutputResult& own) {
        return threshold.is_named({own.name, own.counterpart});
      };
      const auto is_layer = [&](const LayerResult& own) {
        return threshold.is_named({own.tensor, own.counterpart, own.node.name});
      };
      require<UsageError>(!result.ran_well() || found.outputs.empty() || threshold.name.empty() ||
                              std::ranges::any_of(found.outputs, is_output) ||
                              std::ranges::any_of(found.layers, is_layer),
                          threshold.flag(),
                          " names no output, and no tensor or node that is lined up");
    }
  }

  const Plan& plan_;
  const Request& request_;
  InputChoices choices_;
  ModelPair pair_;
  Evaluator evaluator_;
  Explorer explorer_;
  std::optional<ReferenceRuns> runs_of_a_;
  OutputSets wants_;
};

int64_t bytes_of(const CaseRef& ref) {
  const Model model = load_model(ref);
  onnx::ModelProto proto = *model.proto;
  uintmax_t bytes = proto.ByteSizeLong();
  for (const auto& [location, uses] : external_locations(proto))
    bytes += fs::file_size(model.folder / location);
  return static_cast<int64_t>(bytes);
}

double worst_sqnr(const Result& result) {
  const std::vector<OutputResult>& outputs = result.comparison.value().outputs;
  double worst = outputs.empty() ? -INFINITY : INFINITY;
  for (const OutputResult& output : outputs) worst = std::min(worst, output.closeness.sqnr);
  return worst;
}

// The file is compared as any other B would be.
Repair try_repair(Plan plan, Request request, const Result& before,
                  const std::optional<onnx::ModelProto>& repaired) {
  Repair repair{.path = request.repair->string()};
  repair.finding = before.ran_well() ? "B needs no repair, so none is written"
                                     : "higher precision does not mend B, so no repair is written";
  if (!repaired) return repair;
  require<UsageError>(repaired->ByteSizeLong() < INT_MAX,
                      "the repaired model would be over 2 GB, which one file cannot hold");
  write_file(*request.repair, repaired->SerializeAsString());
  repair.bytes_before = bytes_of(request.b);
  request.b = {repair.path, *std::exchange(request.repair, std::nullopt)};
  repair.bytes = bytes_of(request.b);
  plan.reported = 1;
  const Result after = Comparer(plan, request).run().results.front();
  repair.works = after.verdict == Verdict::Pass;
  repair.finding = after.message;
  repair.sqnr_before = worst_sqnr(before);
  repair.sqnr = worst_sqnr(after);
  return repair;
}

}  // namespace

Report compare_models(Plan& plan, const Request& request) {
  plan.start = in_own_processes(plan.start, plan.timeout);
  std::optional<Comparer> comparer(std::in_place, plan, request);
  Report report = comparer->run();
  std::optional<onnx::ModelProto> repaired = std::move(comparer->repaired);
  comparer.reset();
  if (request.repair)
    report.results.front().comparison->repair =
        try_repair(plan, request, report.results.front(), repaired);
  return report;
}

}  // namespace parity::conversion
