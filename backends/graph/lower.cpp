#include <onnx/defs/schema.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "graph/control_flow.h"
#include "graph/coverage.h"
#include "graph/function_body.h"
#include "graph/graph.h"
#include "graph/nesting.h"
#include "graph/ports.h"
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

// Works backwards from the outputs to find each value's last use, and the nodes that matter.
void mark_uses(Graph& graph) {
  std::unordered_set<std::string> used;
  for (const Port& output : graph.outputs) used.insert(output.name);
  used.erase("");
  std::unordered_set<std::string> wanted = used;
  for (Node& node : std::views::reverse(graph.nodes)) {
    std::set<std::string> reads = names_read_by(*node.proto);
    reads.insert(node.inputs.begin(), node.inputs.end());
    reads.erase("");
    for (const std::string& name : node.outputs) {
      node.reaches_output |= wanted.contains(name);
      if (!used.contains(name)) node.last_uses.push_back(name);
    }
    for (const std::string& name : reads) {
      if (used.insert(name).second) node.last_uses.push_back(name);
      if (node.reaches_output) wanted.insert(name);
    }
  }
}

// Tools write an empty list for an optional attribute that they do not set, and runtimes read it
// so.
bool stands_for_absence(const onnx::AttributeProto& attribute, const Node& node,
                        const onnx::OpSchema& schema) {
  using Kind = onnx::AttributeProto;
  const bool is_list = attribute.type() == Kind::INTS || attribute.type() == Kind::FLOATS ||
                       attribute.type() == Kind::STRINGS;
  const auto rule = schema.attributes().find(attribute.name());
  return is_list &&
         attribute.ints_size() + attribute.floats_size() + attribute.strings_size() == 0 &&
         schema.domain().empty() && !node.traits().is_constant &&
         rule != schema.attributes().end() && !rule->second.required &&
         !rule->second.default_value.has_type();
}

// All that a function body can depend on.
Ints types_and_ranks(const Values& inputs) {
  Ints key;
  for (const Value& input : inputs) {
    switch (input.which()) {
      case ValueKind::Nothing:
      case ValueKind::Sequence:
      case ValueKind::Map:
        key.insert(key.end(), {0, 0});
        break;
      case ValueKind::Tensor:
        key.push_back(static_cast<int>(input.tensor().type()));
        key.push_back(input.tensor().rank());
    }
  }
  return key;
}

// The setting in which one graph's names have meaning. Each nested graph gets a copy.
struct Lowering {
  Model model;
  Opsets opsets;
  std::shared_ptr<const void> source;
  OnMissingOp on_missing_op = OnMissingOp::Throw;
  std::string scope;  // Goes before the position of an unnamed node.
  bool is_in_model = true;
  int depth = 0;

  Lowering inside(const std::string& name) const {
    require<Invalid>(depth < kMaxGraphDepth, "subgraphs and functions nest past the limit of ",
                     kMaxGraphDepth);
    Lowering inner = *this;
    inner.scope = name + "/";
    ++inner.depth;
    return inner;
  }

  std::shared_ptr<const Graph> lower(const onnx::GraphProto& proto) const {
    auto graph = std::make_shared<Graph>(Graph{.source = source});
    for (const auto& input : proto.input()) graph->inputs.push_back(lower_port(input));
    for (const auto& output : proto.output()) graph->outputs.push_back(lower_port(output));
    graph->infer_outputs = [&proto, whole = model.proto,
                            opsets = opsets](const std::vector<Port>& known) {
      return infer_outputs(proto, *whole, opsets, known);
    };
    graph->initializers = decode_initializers(proto, model.folder, source);
    for (int i = 0; i < proto.node_size(); ++i) graph->nodes.push_back(lower_node(proto, i));
    mark_uses(*graph);
    return graph;
  }

  Node lower_node(const onnx::GraphProto& graph, int position) const {
    const onnx::NodeProto& proto = graph.node(position);
    Node node{.ref = node_ref(proto, position, scope),
              .inputs = {proto.input().begin(), proto.input().end()},
              .outputs = {proto.output().begin(), proto.output().end()},
              .is_in_model = is_in_model,
              .proto = &proto};
    try {
      resolve(node);
      if (node.ref.op == kGradientOp) attach_differentiated_part(node, graph);
    } catch (Error& error) {
      if (!error.node && is_in_model) error.node = node.ref;
      if (on_missing_op == OnMissingOp::Throw || dynamic_cast<Unsupported*>(&error) == nullptr)
        throw;
      node.lack = error.what();
    }
    return node;
  }

  void resolve(Node& node) const {
    const onnx::NodeProto& proto = *node.proto;
    if (const auto* function = find_function(*model.proto, proto)) {
      // A graph that is passed to the function reads the caller's values.
      if (const std::set<std::string> captured = names_captured_by(proto); !captured.empty()) {
        node.inputs.resize(std::max(proto.input_size(), function->input_size()));
        node.inputs.insert(node.inputs.end(), captured.begin(), captured.end());
      }
      return expand_on_use(node, is_in_model, [function, &proto, opsets = opsets](const Values&) {
        return instantiate(*function, proto, opsets);
      });
    }
    const std::string domain = domain_of(proto.domain());
    check_opset(domain, opsets.contains(domain) ? opsets.at(domain) : 0);
    const onnx::OpSchema* schema = find_schema(proto, opsets);
    if (!is_implemented(proto, schema)) {
      // Listing the others for each marked node would take quadratic time.
      require<Unsupported>(on_missing_op == OnMissingOp::Throw, "op ", node.ref.op, " is missing");
      fail<Unsupported>(describe_missing_ops(*model.proto, proto, opsets));
    }
    node.schema = schema;
    node.version = schema->since_version();
    node.op = find_op(node.ref.op);
    if (node.op != nullptr || find_control_flow(node.ref.op) != nullptr) {
      return lower_attributes(node, *schema);
    }
    expand_on_use(node, false, [schema, &proto, opsets = opsets](const Values& inputs) {
      return instantiate(*schema, proto, opsets, inputs);
    });
  }

  void expand_on_use(Node& node, bool body_is_in_model,
                     std::function<FunctionBody(const Values&)> build) const {
    Lowering inner = inside(node.ref.name);
    inner.is_in_model = body_is_in_model;
    node.body = [inner, build = std::move(build),
                 bodies = std::map<Ints, std::shared_ptr<const Graph>>()](
                    const Values& inputs) mutable -> const Graph& {
      auto& graph = bodies[types_and_ranks(inputs)];
      if (!graph) {
        const auto body = std::make_shared<const FunctionBody>(build(inputs));
        Lowering setting = inner;
        setting.opsets = body->opsets;
        setting.source = body;
        graph = setting.lower(body->graph);
      }
      return *graph;
    };
  }

  // Gradient names its graph where other control flow holds it. This gives it a `body` too.
  void attach_differentiated_part(Node& node, const onnx::GraphProto& graph) const {
    const DifferentiatedPart part = differentiated_part(graph, *node.proto);
    Lowering inner = inside("");
    inner.scope = scope;
    auto body = std::make_shared<Graph>(Graph{.outputs = {{part.output}}, .source = source});
    for (const std::string& name : part.inputs) body->inputs.push_back({name});
    node.inputs.insert(node.inputs.end(), part.inputs.begin() + std::ssize(node.inputs),
                       part.inputs.end());
    for (int i = 0; body->nodes.size() < part.nodes.size(); ++i) {
      if (&graph.node(i) == part.nodes[body->nodes.size()]) {
        body->nodes.push_back(inner.lower_node(graph, i));
      }
    }
    mark_uses(*body);
    node.attributes.push_back({"body", std::move(body)});
  }

  void lower_attributes(Node& node, const onnx::OpSchema& schema) const {
    for (const auto& attribute : node.proto->attribute()) {
      if (is_internal(attribute) || stands_for_absence(attribute, node, schema)) continue;
      node.attributes.push_back({attribute.name(), content_of(attribute, node)});
    }
    for (const auto& [name, attribute] : schema.attributes()) {
      if (attribute.default_value.has_type() &&
          std::ranges::count(node.attributes, name, &Attribute::name) == 0) {
        node.attributes.push_back({name, content_of(attribute.default_value, node), true});
      }
    }
  }

  Attribute::Content content_of(const onnx::AttributeProto& attribute, const Node& node) const {
    using Kind = onnx::AttributeProto;
    switch (attribute.type()) {
      case Kind::INT:
        return attribute.i();
      case Kind::FLOAT:
        return double{attribute.f()};
      case Kind::STRING:
        return attribute.s();
      case Kind::INTS:
        return Ints(attribute.ints().begin(), attribute.ints().end());
      case Kind::FLOATS:
        return std::vector<double>(attribute.floats().begin(), attribute.floats().end());
      case Kind::STRINGS:
        return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
      case Kind::TENSOR:
        return decode_tensor(attribute.t(), model.folder, source);
      case Kind::SPARSE_TENSOR:
        return decode_sparse_tensor(attribute.sparse_tensor(), model.folder);
      case Kind::GRAPH:
        return inside(node.ref.name + "/" + attribute.name()).lower(attribute.g());
      default:
        return std::monostate{};
    }
  }
};

}  // namespace

std::shared_ptr<const Graph> lower_model(const Model& model) {
  return lower_model(model, OnMissingOp::Throw);
}

std::shared_ptr<const Graph> lower_model(const Model& model, OnMissingOp on_missing_op) {
  if (on_missing_op == OnMissingOp::Throw) check_ir_version(*model.proto);
  return Lowering{model, opsets_of(*model.proto), model.proto, on_missing_op}.lower(
      model.proto->graph());
}

}  // namespace parity
