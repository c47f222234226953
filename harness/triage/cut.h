#pragma once

#include <optional>
#include <vector>

#include "compare/compare.h"
#include "graph/observer.h"
#include "report/report.h"

// Part of a model as a model of its own, which any backend can run.
namespace parity {

struct CutInput {
  std::string name;
  HostValue value;
  // It stays an initializer, since a runtime may treat weights differently from fed tensors.
  bool is_constant;
};

struct Cut {
  Model model;
  Feeds feeds;
  std::vector<HostValue> want;
  Rules rules;
};

// `outputs` name the values to return, and hold what they should be. `rules` are the whole model's.
Cut make_cut(const Model& whole, const std::vector<const onnx::NodeProto*>& nodes,
             const std::vector<CutInput>& inputs, const Feeds& outputs, const Rules& rules);

// What a backend gives for each of the node's outputs. It is nothing for one that no node reads.
std::vector<HostValue> run_alone(Backend& backend, const Model& whole, const Node& node,
                                 const std::vector<CutInput>& inputs);
// A runtime need not fill an output that nothing reads, such as a Dropout's mask.
bool is_used(const Node& node, size_t output);

// A value of an observed run.
HostValue snapshot(const Value& value);
// Each tensor stored as its own type, as a backend is fed.
HostValue in_own_types(const HostValue& value);

struct Outcome {
  Result result;  // Its verdict, cause, message and error ratio.
  std::vector<HostValue> got;
};

// The same cut, judged by computed bounds.
Cut as_computed(Cut cut);

// Storage differences are not the concern here. Bounds are computed afresh where the rules ask.
Outcome judge(std::vector<HostValue> got, const Cut& cut);
// Never throws.
Outcome try_cut(Backend& backend, const Cut& cut);
// The same, in a session that further runs of the cut's model share.
Outcome try_cut(Backend& backend, const Cut& cut, std::unique_ptr<Session>& session);

// Whether a part of a model fails in the way that the whole did.
bool has_symptom(const Result& part, const Result& whole);

}  // namespace parity
