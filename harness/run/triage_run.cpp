#include "run/triage_run.h"

#include "cases/write_case.h"
#include "core/progress.h"
#include "external/own_process.h"
#include "run/evaluator.h"
#include "run/stage.h"
#include "triage/shrink_data.h"

namespace parity {
namespace {

class Findings final : public JobListener {
 public:
  void on_start(size_t /*backend*/, const Result& so_far) override { stage.start(so_far); }
  void on_verdict(size_t /*backend*/, const Result& standing) override {
    stage.look_into(standing);
  }
  void on_finish(size_t /*backend*/, const Result& finished) override { result = finished; }
  void on_cuts(const std::vector<Cut>& found) override { cuts = found; }

  Stage stage;
  Result result;
  std::vector<Cut> cuts;
};

// The tolerance that the cut was judged by, so that a correct backend passes the case. A case has
// one for all its outputs.
std::optional<Tolerance> tolerance_of(const Cut& cut) {
  const Accuracy& accuracy = cut.rules.accuracy;
  if (accuracy.is_computed) return std::nullopt;
  if ((accuracy.custom && !accuracy.float64_relative) || accuracy.is_exact) return accuracy.custom;
  std::optional<Tolerance> widest;
  HostValue::of_sequence(cut.want).for_each_tensor([&](const HostTensor& want) {
    if (!is_float(want.type())) return;
    const Tolerance own = Allowance(accuracy, want, cut.rules.storage.of(want.type())).tolerance();
    if (!widest || own.absolute > widest->absolute) widest = own;
  });
  return widest == Tolerance() ? std::nullopt : widest;
}

bool fits_protobuf(const Cut& cut) {
  bool fits = true;
  const auto check = [&](const HostTensor& x) {
    fits &= x.size() * byte_width(x.type()) < INT32_MAX;
  };
  for (const Feed& feed : cut.feeds) feed.value.for_each_tensor(check);
  HostValue::of_sequence(cut.want).for_each_tensor(check);
  return fits;
}

}  // namespace

Report run_triage(Plan& plan, const fs::path& repro,
                  const std::function<void(const std::string&)>& on_progress) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(repro));
  require<UsageError>(!(plan.cases.front().path.string() + "/").starts_with(folder.string() + "/"),
                      "the minimal case would replace the one given: choose another --out");
  plan.depth = Depth::Triage;
  plan.start = [&plan, start = plan.start](const BackendSpec& spec) {
    return in_own_process([=] { return start(spec); }, plan.timeout);
  };
  Evaluator evaluator(plan);
  Findings found;
  listen_to_progress([&](const std::string& text) { on_progress(found.stage.label(text)); });
  evaluator.evaluate({0, {0}}, found);
  listen_to_progress({});

  Result& result = found.result;
  Backend& reference = evaluator.reference();
  remove_case(folder);
  plan.depth = Depth::Verdict;
  plan.cases.push_back({"repro", folder});
  const auto write_if_it_fails = [&](const Cut& cut) {
    if (!fits_protobuf(cut)) return false;
    write_case(folder, *cut.model.proto, {"", cut.feeds, cut.want}, tolerance_of(cut),
               cut.rules.accuracy.is_computed);
    Findings again;
    evaluator.evaluate({.case_index = 1, .backends = {0}, .checks_parity = plan.reference == 0},
                       again);
    if (has_symptom(again.result, result)) return true;
    remove_case(folder);
    return false;
  };
  for (const Cut& cut : found.cuts) {
    const std::optional<Cut> smaller = result.verdict == Verdict::Timeout
                                           ? std::nullopt
                                           : shrink_data(cut, evaluator.backend(0), reference);
    if ((smaller && write_if_it_fails(*smaller)) || write_if_it_fails(cut)) {
      result.repro = repro.string();
      break;
    }
  }
  if (result.repro.empty() && !result.ran_well() && result.verdict != Verdict::Invalid) {
    result.warnings.emplace_back(found.cuts.empty()
                                     ? "no minimal case: nothing says what its outputs should be"
                                     : "no minimal case: the failure did not come back");
  }

  const BackendReport& backend = evaluator.backends().front();
  plan.backends.front().expectations.judge(result, backend.info.device.name);
  return {
      .backends = {backend}, .reference = plan.backends[plan.reference].spec, .results = {result}};
}

}  // namespace parity
