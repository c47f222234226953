#include <iomanip>
#include <sstream>

#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"

namespace parity {
namespace {

constexpr size_t kShownOutputs = 6;
constexpr size_t kShownLayers = 5;
constexpr size_t kShownKeptNodes = 12;

// With enough digits to show how far it is from 1.
std::string cosine_text(double cosine) {
  const double nines = cosine < 1 ? -std::log10(1 - cosine) : 0;
  return str(std::setprecision(std::clamp(static_cast<int>(nines) + 2, 3, 10)), cosine);
}

std::string layer_line(const LayerResult& layer) {
  const auto cell = [](const std::string& text) { return str(std::left, std::setw(11), text); };
  const auto measure = [&](std::optional<double> sqnr) {
    return cell(sqnr ? sqnr_text(*sqnr) : "-");
  };
  const std::string_view state = layer.dtype_fault && layer.state != LayerState::Harmless
                                     ? name_of(*layer.dtype_fault)
                                     : name_of(layer.state);
  return str(cell(std::string(state)), measure(layer.own.sqnr), measure(layer.inherited_sqnr),
             measure(layer.effect_sqnr), layer.node.name, " (", layer.node.op, ")");
}

std::string proposal_text(const Proposal& proposal) {
  std::vector<std::string> names;
  names.reserve(proposal.nodes.size());
  for (const NodeRef& node : proposal.nodes) names.push_back(node.name);
  if (names.size() > kShownKeptNodes) {
    names.resize(kShownKeptNodes);
    names.back() = str("and ", proposal.nodes.size() - kShownKeptNodes + 1, " more in report.json");
  }
  return str("keep ", counted(proposal.nodes.size(), "node"),
             " in higher precision: ", joined(names, ", "), "; run so, the outputs are ",
             proposal.sqnr == INFINITY ? "" : "at ", sqnr_text(proposal.sqnr),
             proposal.is_minimal ? "" : "; the search was cut short, so fewer may do");
}

std::string label_text(const std::optional<Share>& rows) {
  return rows && rows->total > 1
             ? str("; the same top label in ", rows->reached, " of ", rows->total, " rows")
             : "";
}

std::string repair_text(const Repair& repair) {
  if (repair.bytes == 0) return repair.finding;
  const auto size = [](int64_t bytes) {
    return str(std::setprecision(4), static_cast<double>(bytes) / 1e6, " MB");
  };
  return str(repair.path, repair.works ? " passes" : " does not pass",
             " on this backend: ", sqnr_text(repair.sqnr), " and ", size(repair.bytes), ", from ",
             sqnr_text(repair.sqnr_before), " and ", size(repair.bytes_before),
             repair.works ? "" : "; " + repair.finding);
}

}  // namespace

std::string sqnr_text(double sqnr) {
  if (std::isinf(sqnr)) return sqnr > 0 ? "exact" : "-inf dB";
  return str(std::fixed, std::setprecision(1), sqnr, " dB");
}

std::string closeness_text(const Closeness& closeness, int top_k) {
  if (closeness.is_exact()) return "exact";
  std::string text =
      str("SQNR ", sqnr_text(closeness.sqnr), ", cosine ", cosine_text(closeness.cosine));
  if (closeness.top_k)
    text += str(", top-", top_k, " ", std::floor(*closeness.top_k * 1000) / 10, "%");
  return text;
}

std::string comparison_summary(const Result& result) {
  const ModelComparison& comparison = result.comparison.value();
  std::ostringstream out;
  const auto line = [&](const char* label, const std::string& text) {
    out << summary_line(label, text);
  };
  line("compared", str(result.case_id, " on ", result.backend, " with ", comparison.baseline));
  line("verdict", verdict_text(result));
  if (result.node) line("node", str(result.node->name, " (", result.node->op, ")"));
  out << finding_summary(result);

  std::vector<OutputResult> outputs = comparison.outputs;
  std::ranges::stable_sort(outputs, {}, [](const auto& output) { return output.closeness.sqnr; });
  for (size_t i = 0; i < std::min(outputs.size(), kShownOutputs); ++i)
    line("output", outputs[i].name + ": " + closeness_text(outputs[i].closeness, comparison.top_k) +
                       label_text(outputs[i].top_label));
  if (outputs.size() > kShownOutputs)
    line("", str("and ", outputs.size() - kShownOutputs, " more that are closer"));

  if (result.generation) line("steps", divergence_text(*result.generation));

  if (comparison.tensors > 0)
    line("lined up",
         str(comparison.layers.size(), " of B's ", counted(comparison.tensors, "tensor"),
             std::cmp_less(comparison.layers.size(), comparison.tensors)
                 ? "; the others count towards the next one that is"
                 : ""));
  for (size_t i = 0; i < std::min(comparison.layers.size(), kShownLayers); ++i) {
    if (result.verdict == Verdict::Pass && comparison.layers[i].state < LayerState::Lossy) break;
    if (comparison.layers[i].state == LayerState::Exact) break;
    if (i == 0) line("ranking", "state      own        inherited  effect     node");
    line("", layer_line(comparison.layers[i]));
  }
  if (comparison.proposal) line("proposal", proposal_text(*comparison.proposal));
  if (comparison.repair) line("repair", repair_text(*comparison.repair));
  line("fallback", fallback_text(result));
  out << tried_summary(result);
  for (const std::string& warning : result.warnings) line("warning", warning);
  line(result.standing == Standing::KnownFailure ? "known" : "note", result.reason);
  return out.str();
}

}  // namespace parity
