#include "triage/cut.h"

#include <algorithm>

#include "bounds/bounds.h"
#include "cases/randomness.h"
#include "cases/right_answers.h"
#include "cases/traits.h"
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"
#include "triage/failure.h"

namespace parity {
namespace {

// From this IR version on, an initializer need not be an input too.
constexpr int64_t kLeastIrVersion = 4;
// Further weights are fed, so that a model stays within protobuf's limit of 2 GB.
constexpr int64_t kMostStoredBytes = int64_t{1} << 30;

// Without `has_sizes` only the rank is declared, which leaves a wrong shape for us to find.
void declare(const HostValue& value, bool has_sizes, onnx::TypeProto& type) {
  switch (value.which()) {
    case ValueKind::Nothing:
      fail<Unsupported>("an empty optional does not show its type");
    case ValueKind::Sequence:
      require<Unsupported>(!value.sequence().empty(), "an empty sequence does not show its type");
      return declare(value.sequence().front(), false,
                     *type.mutable_sequence_type()->mutable_elem_type());
    case ValueKind::Map:
      type.mutable_map_type()->set_key_type(static_cast<int>(value.entries().keys.type()));
      return type.mutable_map_type()->mutable_value_type()->mutable_tensor_type()->set_elem_type(
          static_cast<int>(value.entries().values.type()));
    case ValueKind::Tensor:
      auto& tensor = *type.mutable_tensor_type();
      tensor.set_elem_type(static_cast<int>(value.tensor().type()));
      auto& shape = *tensor.mutable_shape();
      for (const int64_t size : value.tensor().shape()) {
        auto& dim = *shape.add_dim();
        if (has_sizes) dim.set_dim_value(size);
      }
  }
}

void add_port(const onnx::GraphProto& whole, const std::string& name, const HostValue& value,
              bool has_sizes, onnx::ValueInfoProto& port) {
  port.set_name(name);
  // A value cannot say that it is an optional, and the model's own ports can.
  for (const auto* ports : {&whole.input(), &whole.output()}) {
    const auto own = std::ranges::find(*ports, name, &onnx::ValueInfoProto::name);
    if (own == ports->end() || own->type().has_tensor_type() || !own->has_type()) continue;
    *port.mutable_type() = own->type();
    return;
  }
  declare(value, has_sizes, *port.mutable_type());
}

void copy_header(const onnx::ModelProto& whole, onnx::ModelProto& part) {
  part.set_ir_version(std::max(whole.ir_version(), kLeastIrVersion));
  Opsets opsets;
  for (const auto& function : whole.functions())
    opsets = opsets_of(function.opset_import(), opsets);
  for (const auto& [domain, version] : opsets_of(whole)) opsets[domain] = version;
  for (const auto& [domain, version] : opsets) {
    auto& entry = *part.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(version);
  }
  const bool may_call = std::ranges::any_of(part.graph().node(), [&](const auto& node) {
    return find_function(whole, node) != nullptr || !subgraphs_of(node).empty();
  });
  if (may_call) *part.mutable_functions() = whole.functions();
}

// A fixed rule stands in where `cpu` cannot run the part.
Rules with_own_bounds(const Cut& cut) {
  const bounds::Arithmetic arithmetic = arithmetic_of(cut.rules);
  try {
    return with_bounds(cut.rules, compute_bounds(cut.model, cut.feeds, arithmetic));
  } catch (const Unsupported&) {
    Rules fixed = cut.rules;
    fixed.accuracy.share_of_size = share_of_size_for(*cut.model.proto, arithmetic.precision);
    return fixed;
  }
}

// A model of the nodes, with no outputs yet. What it must be fed is added to `feeds`.
std::shared_ptr<onnx::ModelProto> model_of(const Model& whole,
                                           const std::vector<const onnx::NodeProto*>& nodes,
                                           const std::vector<CutInput>& inputs, Feeds& feeds) {
  auto proto = std::make_shared<onnx::ModelProto>();
  onnx::GraphProto& graph = *proto->mutable_graph();
  graph.set_name("cut");
  for (const onnx::NodeProto* node : nodes) *graph.add_node() = *node;
  copy_header(*whole.proto, *proto);

  int64_t room = kMostStoredBytes;
  for (const auto& [name, value, is_constant] : inputs) {
    if (is_constant && value.is_tensor() && std::ssize(value.tensor().bytes()) <= room) {
      room -= std::ssize(value.tensor().bytes());
      graph.add_initializer()->set_name(name);
      encode_tensor(value.tensor(), *graph.mutable_initializer()->rbegin());
      continue;
    }
    add_port(whole.proto->graph(), name, value, true, *graph.add_input());
    feeds.push_back({name, in_own_types(value)});
  }
  return proto;
}

}  // namespace

Cut make_cut(const Model& whole, const std::vector<const onnx::NodeProto*>& nodes,
             const std::vector<CutInput>& inputs, const Feeds& outputs, const Rules& rules) {
  Cut cut{.rules = rules};
  const auto proto = model_of(whole, nodes, inputs, cut.feeds);
  cut.model = {proto, whole.folder};
  onnx::GraphProto& graph = *proto->mutable_graph();
  for (const auto& [name, value] : outputs) {
    add_port(whole.proto->graph(), name, value, false, *graph.add_output());
    cut.want.push_back(value);
  }

  cut.rules.outputs = output_rules(cut.model, {{"", cut.feeds}});
  cut.rules.accuracy.is_stored = false;
  cut.rules.accuracy.is_exact = only_moves_data(*proto);
  cut.rules.accuracy.share_of_size =
      nodes.size() > 1 ? share_of_size_for(*proto, WorkingPrecision::F32) : kShareOfTypicalSize;
  return cut;
}

bool is_used(const Node& node, size_t output) {
  const std::string& name = node.outputs[output];
  return !name.empty() && std::ranges::count(node.last_uses, name) == 0;
}

std::vector<HostValue> run_alone(Backend& backend, const Model& whole, const Node& node,
                                 const std::vector<CutInput>& inputs) {
  Feeds feeds;
  const auto proto = model_of(whole, {node.proto}, inputs, feeds);
  std::vector<size_t> used;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!is_used(node, i)) continue;
    used.push_back(i);
    proto->mutable_graph()->add_output()->set_name(node.outputs[i]);
  }
  std::vector<HostValue> outputs(node.outputs.size());
  if (used.empty()) return outputs;
  const std::vector<HostValue> values = backend.prepare({proto, whole.folder})->run(feeds).values;
  require(values.size() == used.size(), "the reference gave too few outputs");
  for (size_t i = 0; i < used.size(); ++i) outputs[used[i]] = in_own_types(values[i]);
  return outputs;
}

HostValue snapshot(const Value& value) {
  return value.map(
      [](const Tensor& x) { return x.host_copy() != nullptr ? *x.host_copy() : x.download(); });
}

HostValue in_own_types(const HostValue& value) {
  return value.map([](const HostTensor& x) { return x.stored_as(x.type()); });
}

Cut as_computed(Cut cut) {
  cut.rules.accuracy.is_computed = true;
  return cut;
}

Outcome judge(std::vector<HostValue> got, const Cut& cut) {
  const std::vector<HostValue> want = nearest_right_answer(cut.model, cut.feeds, got, cut.want);
  Comparison comparison = compare_outputs(got, want, cut.rules);
  // A result that is exactly right needs no bounds.
  if (cut.rules.accuracy.is_computed && needs_bounds(cut.rules) && comparison.worst_ratio > 0) {
    comparison = compare_outputs(got, want, with_own_bounds(cut));
  }
  Outcome outcome{{.verdict = Verdict::Pass, .error_ratio = comparison.worst_ratio},
                  std::move(got)};
  if (comparison.values_match()) return outcome;
  const Difference& first = comparison.differences.front();
  outcome.result.verdict = Verdict::Mismatch;
  outcome.result.cause = first.cause;
  outcome.result.message = first.message;
  if (!first.elements) outcome.result.error_ratio = INFINITY;
  return outcome;
}

Outcome try_cut(Backend& backend, const Cut& cut) {
  std::unique_ptr<Session> session;
  return try_cut(backend, cut, session);
}

Outcome try_cut(Backend& backend, const Cut& cut, std::unique_ptr<Session>& session) {
  try {
    if (!session) session = backend.prepare(cut.model);
    return judge(session->run(cut.feeds).values, cut);
  } catch (const std::exception& error) {
    session.reset();
    Outcome outcome;
    record_failure(error, outcome.result);
    return outcome;
  }
}

bool has_symptom(const Result& part, const Result& whole) {
  if (part.verdict != (whole.ran_well() ? Verdict::Mismatch : whole.verdict)) {
    // A value that overflows may be wrong long before anything fails on it.
    return whole.cause == Cause::Narrowing && part.verdict == Verdict::Mismatch;
  }
  // A runtime may use any type it likes for a value that it was never going to return.
  return (part.cause == Cause::Dtype) == (whole.cause == Cause::Dtype);
}

}  // namespace parity
