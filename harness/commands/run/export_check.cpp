#include "commands/run/export_check.h"

#include "cases/given_data.h"
#include "cases/seeded_inputs.h"
#include "diagnosis/departure.h"
#include "execution/failure.h"
#include "judge/elements/unpadded.h"
#include "judge/numbers.h"
#include "report/telling.h"

namespace parity {
namespace {

class ExportChecker {
 public:
  ExportChecker(const Case& test, Explorer& explorer, const WalkSetup& setup,
                const CpuAccess& access)
      : test_(test),
        explorer_(explorer),
        access_(access),
        walker_({test.model, first_.inputs}, setup) {}

  std::optional<Result> run() {
    Result found{.verdict = Verdict::Pass};
    record(judge_outputs(first_), found);
    if (choices_.inner_file) look_inside(found);
    for (const fs::path& file : choices_.extra_files) {
      if (found.ran_well()) judge_extra(file, found);
    }
    if (found.ran_well()) return std::nullopt;
    found.verdict = Verdict::Mismatch;
    found.cause = Cause::Export;
    return found;
  }

 private:
  // The model's own outputs stand in for those that are not given.
  static HostValues wanted(const DataSet& data, HostValues got) {
    if (data.expected) return *data.expected;
    for (const auto& [position, value] : data.given_outputs) got.at(position) = value;
    return got;
  }

  Judgement judge_outputs(const DataSet& data) {
    access_.on_run();
    HostValues got = walker_.walk(data.inputs);
    std::ranges::transform(got, got.begin(), in_own_types);
    const HostValues want = wanted(data, got);
    double error = 0;
    for (size_t i = 0; i < got.size(); ++i) {
      const std::string& name = walker_.graph().outputs[i].name;
      const Closeness own = Unpadded(got[i], want[i], data.padding.get(), name).closeness();
      error = std::max(error, own.relative_error());
    }
    if (error <= kGrowthThatRaisesDoubt * usual_error_) return {};
    Terms terms = terms_;
    terms.padding = data.padding;
    Judgement judgement = Judge({test_.model, data.inputs}, &access_).decide(got, want, terms);
    if (judgement.is_right() && std::isfinite(error)) usual_error_ = std::max(usual_error_, error);
    judgement.reservation.reset();
    return judgement;
  }

  void look_inside(Result& found) {
    Feeds recorded = given_inner_tensors(*choices_.inner_file);
    const std::vector<Port>& ports = walker_.graph().outputs;
    for (size_t i = 0; i < ports.size(); ++i) {
      if (first_.expected || first_.given_outputs.contains(i))
        recorded.push_back(
            {ports[i].name, first_.expected ? first_.expected->at(i) : first_.given_outputs.at(i)});
    }
    Terms terms = terms_;
    terms.padding = first_.padding;
    found.departure =
        find_departure(walker_, first_.inputs, recorded, found.ran_well(), terms, access_);
    if (!found.departure) return;
    const auto& [tensor, counterpart, nodes, skipped, nearness] = *found.departure;
    found.node = walker_.maker(counterpart)->ref;
    found.piece = nodes;
    const std::string place =
        str("the model first differs from its source at \"", tensor, "\", which ",
            label(*found.node), " makes: ", closeness_text(nearness, 0));
    found.ran_well() ? tell("the outputs do not show it, but " + place, found)
                     : add_why(place, found);
    found.verdict = Verdict::Mismatch;
  }

  void judge_extra(const fs::path& file, Result& found) {
    const onnx::GraphProto& graph = test_.model.proto->graph();
    DataSet data = given_data_sets(graph, {.files = {file}}).front();
    require<UsageError>(!data.given_outputs.empty(), "--extra ", file.string(),
                        ": it has no expected output");
    const Dims sizes = dims_in(graph, data);
    data.padding = InputRoles(graph, sizes, explorer_.uses()).padding_of(data.inputs);
    try {
      record(judge_outputs(data), found);
    } catch (const Unsupported&) {
      throw;
    } catch (const Error& error) {
      record_failure(error, found);
      tell("its source runs, and the model fails: " + found.message, found);
    }
    if (found.ran_well()) return;
    found.trigger = {.wrong = file.stem().string()};
    add_when(found.trigger->text(), found);
  }

  const Case& test_;
  Explorer& explorer_;
  const CpuAccess& access_;
  const InputChoices& choices_ = explorer_.choices();
  const DataSet& first_ = test_.data_sets.front();
  Walker walker_;
  Terms terms_{.accuracy = {.is_computed = true, .is_stored = true}, .has_drawn_inputs = true};
  double usual_error_ = 0;
};

}  // namespace

std::optional<Result> check_export(const Case& test, Explorer& explorer, const WalkSetup& setup,
                                   const CpuAccess& access) {
  try {
    return ExportChecker(test, explorer, setup, access).run();
  } catch (const std::exception& error) {
    Result doubt{.verdict = Verdict::Pass};
    set_unverified(Doubt::NoReference,
                   str("the model could not be held to its source: ", error.what()), doubt);
    return doubt;
  }
}

void take_export_fault(const Result& found, Result& result) {
  if (found.doubt) return set_unverified(*found.doubt, found.message, result);
  result.departure = found.departure;
  const bool blames_backend = !result.ran_well() && (result.verdict != Verdict::Mismatch ||
                                                     (result.node && result.node_count > 1));
  if (blames_backend) {
    add_why("the export is at fault too: " + found.message, result);
    return;
  }
  std::tie(result.verdict, result.cause, result.node, result.piece, result.trigger) =
      std::tie(found.verdict, found.cause, found.node, found.piece, found.trigger);
  retell(found, result);
  add_why("the fault is the export's", result);
  if (!found.differences.empty())
    std::tie(result.differences, result.error_ratio) =
        std::tie(found.differences, found.error_ratio);
  result.doubt.reset();
  result.resolution.reset();
}

}  // namespace parity
