#include "triage/shrink.h"

#include <algorithm>

#include "graph/proto_names.h"
#include "graph/tensor_proto.h"
#include "triage/rounding.h"

namespace parity {
namespace {

using Nodes = std::vector<const onnx::NodeProto*>;

// Keeps the main graph's values of the given names.
class Collector final : public Observer {
 public:
  Collector(const Feeds& feeds, std::set<std::string> names)
      : feeds_(feeds), missing_(std::move(names)) {}

  void on_source(const std::string& name, Value& value) override {
    if (!has_run_a_node_) keep(name, value, std::ranges::count(feeds_, name, &Feed::name) == 0);
  }

  void after_node(const Site& site, const Values& /*inputs*/, Values& outputs) override {
    has_run_a_node_ = true;
    for (size_t i = 0; site.outer == nullptr && i < outputs.size(); ++i) {
      keep(site.node.outputs[i], outputs[i], site.node.traits().is_constant);
    }
  }

  std::map<std::string, CutInput> values;

 private:
  void keep(const std::string& name, const Value& value, bool is_constant) {
    if (missing_.erase(name) > 0) values[name] = {name, snapshot(value), is_constant};
  }

  const Feeds& feeds_;
  std::set<std::string> missing_;
  bool has_run_a_node_ = false;
};

// The nodes alone, fed with the reference's values. They return what none of them reads, and any
// of the graph's outputs: returning more could stop a runtime from fusing them.
Cut cut_out(const RunToDiagnose& run, Interpreter& observed, const Nodes& nodes) {
  std::set<std::string> reads;
  std::set<std::string> makes;
  for (const onnx::NodeProto* node : nodes) {
    reads.merge(names_read_by(*node));
    makes.insert(node->output().begin(), node->output().end());
  }
  makes.erase("");
  std::set<std::string> inputs = reads;
  std::erase_if(inputs, [&](const std::string& name) { return makes.contains(name); });
  std::erase_if(makes, [&](const std::string& name) {
    return reads.contains(name) &&
           std::ranges::count(observed.graph().outputs, name, &Port::name) == 0;
  });

  std::set<std::string> names = inputs;
  names.insert(makes.begin(), makes.end());
  Collector collector(run.feeds, names);
  observed.run(run.feeds, &collector);
  std::vector<CutInput> fed;
  fed.reserve(inputs.size());
  for (const std::string& name : inputs) fed.push_back(collector.values.at(name));
  Feeds results;
  for (const std::string& name : makes) results.push_back({name, collector.values.at(name).value});

  Cut cut = make_cut(run.model, nodes, fed, results, run.rules);
  if (run.reference != nullptr) cut.want = run.reference->prepare(cut.model)->run(cut.feeds).values;
  return cut;
}

}  // namespace

Cut prune(const RunToDiagnose& run) {
  const onnx::GraphProto& proto = run.model.proto->graph();
  const auto wrong =
      run.got != nullptr ? first_wrong_output(*run.got, *run.want, run.rules) : std::nullopt;
  Feeds outputs;
  std::set<std::string> needed;
  for (int i = 0; i < proto.output_size(); ++i) {
    const std::string& name = proto.output(i).name();
    if (wrong.value_or(i) == i && needed.insert(name).second)
      outputs.push_back({name, run.want->at(i)});
  }
  const Nodes nodes = ancestors(proto, {}, needed);

  std::vector<CutInput> inputs;
  for (const auto& [name, value] : run.feeds) {
    if (needed.erase(name) > 0) inputs.push_back({name, value, false});
  }
  for (const auto& [name, tensor] : decode_initializers(proto, run.model.folder, run.model.proto)) {
    if (needed.contains(name)) inputs.push_back({name, tensor, true});
  }
  Cut cut = make_cut(run.model, nodes, inputs, outputs, run.rules);
  cut.rules.accuracy = run.rules.accuracy;
  return cut;
}

std::optional<FailingPart> shrink(const RunToDiagnose& run, const Result& whole) {
  const std::unique_ptr<Interpreter> observed = run.observable();
  Nodes kept;
  std::map<const onnx::NodeProto*, NodeRef> refs;
  for (const Node& node : observed->graph().nodes) {
    if (node.reaches_output && !node.traits().is_constant) kept.push_back(node.proto);
    refs[node.proto] = node.ref;
  }

  std::optional<FailingPart> smallest;
  const auto fails = [&](const Nodes& nodes) {
    if (nodes.empty()) return false;
    run.on_part();
    try {
      Cut cut = cut_out(run, *observed, nodes);
      Result result = try_cut(run.backend, cut).result;
      if (!has_symptom(result, whole)) return false;
      smallest = {refs.at(nodes.back()), std::move(cut), std::move(result)};
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  if (!fails(kept)) return std::nullopt;

  // Takes out ever shorter runs of nodes, from the end so that the first fault is the one left.
  for (int64_t length = ceil_div(std::ssize(kept), 2);; length = ceil_div(length, 2)) {
    for (int64_t end = std::ssize(kept); end > 0; end -= length) {
      Nodes fewer = kept;
      fewer.erase(fewer.begin() + std::max<int64_t>(end - length, 0), fewer.begin() + end);
      if (fails(fewer)) kept = std::move(fewer);
    }
    if (length == 1) return smallest;
  }
}

}  // namespace parity
