#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/elements/closeness.h"
#include "report/tried.h"

// What `compare` found between a model A and its conversion B.
namespace parity {

enum class MatchedBy : uint8_t { Name, Structure, Value };

enum class LayerState : uint8_t {
  Exact,
  Rounding,
  Lossy,     // It is quantised, and its error is of a size that quantising explains.
  Harmless,  // It is past rounding, and does not reach the outputs.
  Fault,
};

enum class DtypeFault : uint8_t { Overflow, Underflow, Saturation, Index };

std::string_view name_of(MatchedBy matched_by);
std::string_view name_of(LayerState state);
std::string_view name_of(DtypeFault fault);

// A tensor of B that has a counterpart in A, with the nodes that make it from earlier layers.
struct LayerResult {
  NodeRef node;  // The one of those nodes that answers for its error.
  std::string tensor;
  std::string counterpart;
  MatchedBy matched_by = MatchedBy::Name;
  LayerState state = LayerState::Exact;
  std::optional<DtypeFault> dtype_fault;
  std::string note;

  Closeness own;                   // On A's values for its inputs.
  std::optional<Closeness> total;  // Empty if B's run failed before it.
  std::optional<double> inherited_sqnr;
  std::optional<double> effect_sqnr;  // Of A's outputs, with this layer's own error alone.
};

struct OutputResult {
  std::string name;
  std::string counterpart;
  Closeness closeness;             // The least over the data sets, of each measure.
  std::optional<Share> top_label;  // The rows of all data sets in which both pick the same one.
};

// Nodes to keep in higher precision, and what a run with them gave.
struct Proposal {
  std::vector<NodeRef> nodes;
  double sqnr = 0;
  bool is_minimal = true;  // False if the search was cut short.
};

// B with the proposal built in, as its backend ran it.
struct Repair {
  std::string path;
  bool works = false;
  std::string finding;
  int64_t bytes_before = 0;
  int64_t bytes = 0;
  double sqnr_before = 0;  // Of the worst output.
  double sqnr = 0;
};

struct ModelComparison {
  std::string baseline;  // A's path.
  std::string data_set;  // The one on which the layers were measured.
  std::string imitates;
  int top_k = 0;
  int64_t tensors = 0;  // Those that B computes from its inputs.
  std::vector<OutputResult> outputs;
  std::vector<LayerResult> layers;  // The worst first.
  std::optional<Proposal> proposal;
  std::optional<Repair> repair;
};

// "41.3 dB", or "exact".
std::string sqnr_text(double sqnr);
// "SQNR 41.3 dB, cosine 0.99996, top-5 98%".
std::string closeness_text(const Closeness& closeness, int top_k);

}  // namespace parity
