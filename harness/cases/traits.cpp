#include "cases/traits.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>
#include <set>

#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using OpSet = std::set<std::string_view>;

// Backends may round to a 16-bit type after every node or only at the end, and both are right.
constexpr double kNarrowUlpsOfTypicalSize = 16;

// clang-format off
const OpSet kMovers{
    "BitCast", "Cast", "CastLike", "CenterCropPad", "Compress", "Concat", "ConcatFromSequence",
    "Constant", "ConstantOfShape", "DepthToSpace", "Expand", "EyeLike", "Flatten", "Gather",
    "GatherElements", "GatherND", "Identity", "If", "Loop", "NonZero", "OneHot", "Optional",
    "OptionalGetElement", "OptionalHasElement", "Pad", "Reshape", "ReverseSequence", "Scan",
    "Scatter", "ScatterElements", "ScatterND", "SequenceAt", "SequenceConstruct", "SequenceEmpty",
    "SequenceErase", "SequenceInsert", "SequenceLength", "SequenceMap", "Shape", "Size", "Slice",
    "SpaceToDepth", "Split", "SplitToSequence", "Squeeze", "TensorScatter", "Tile", "TopK",
    "Transpose", "Trilu", "Unique", "Unsqueeze", "Where"};

// ONNX fixes no generator for these, so a seed does not fix their values.
const OpSet kRandom{
    "Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform",
    "RandomUniformLike"};

// The shapes of their outputs depend on their inputs' values.
const OpSet kShapedByValues{"Compress", "If", "Loop", "NonMaxSuppression", "NonZero", "Unique"};
// clang-format on

// Looks inside subgraphs and the model's own functions too.
template <class Predicate>
bool holds(const onnx::ModelProto& model, const onnx::NodeProto& node, const Predicate& predicate) {
  const auto holds_any = [&](const Nodes& nodes) {
    return std::ranges::any_of(nodes,
                               [&](const auto& inner) { return holds(model, inner, predicate); });
  };
  if (const auto* function = find_function(model, node)) return holds_any(function->node());
  return predicate(node) || std::ranges::any_of(subgraphs_of(node), [&](const auto* graph) {
           return holds_any(graph->node());
         });
}

bool computes(const onnx::NodeProto& node) {
  const auto* reduction = find_attribute(node, "reduction");
  return !kMovers.contains(qualified_op(node)) ||
         (reduction != nullptr && reduction->s() != "none");
}

class RandomOps {
 public:
  RandomOps(const Model& model, const std::vector<DataSet>& data_sets)
      : model_(model), data_sets_(data_sets) {}

  bool operator()(const onnx::NodeProto& node) const {
    const std::string op = qualified_op(node);
    if (op != "Dropout") return kRandom.contains(op);
    if (opsets_of(*model_.proto)[""] < 7) {
      const auto* is_test = find_attribute(node, "is_test");
      const auto* ratio = find_attribute(node, "ratio");
      return (is_test == nullptr || is_test->i() == 0) && (ratio == nullptr || ratio->f() != 0);
    }
    // ONNX's own cases fix a seeded Dropout to NumPy's generator.
    const bool may_train = node.input_size() > 2 && !node.input(2).empty();
    return may_train && find_attribute(node, "seed") == nullptr && !is_zero(node.input(2)) &&
           !is_zero(node.input(1));
  }

 private:
  bool is_zero(const std::string& name) const {
    const auto holds_zero = [](const HostTensor& tensor) {
      return tensor.size() == 1 && tensor.at(0).as<double>() == 0;
    };
    const auto is_fed = [&](const DataSet& data) {
      return std::ranges::count(data.inputs, name, &Feed::name) > 0;
    };
    if (std::ranges::any_of(data_sets_, is_fed)) {
      return std::ranges::all_of(data_sets_, [&](const DataSet& data) {
        return is_fed(data) &&
               holds_zero(std::ranges::find(data.inputs, name, &Feed::name)->value.tensor());
      });
    }
    const onnx::TensorProto* constant = find_constant(model_.proto->graph(), name);
    return constant != nullptr && holds_zero(decode_tensor(*constant, model_.folder));
  }

  static const onnx::TensorProto* find_constant(const onnx::GraphProto& graph,
                                                const std::string& name) {
    for (const auto& tensor : graph.initializer()) {
      if (tensor.name() == name) return &tensor;
    }
    for (const auto& node : graph.node()) {
      const auto* value = find_attribute(node, "value");
      if (node.op_type() == "Constant" && node.output(0) == name && value != nullptr) {
        return &value->t();
      }
      for (const auto* inner : subgraphs_of(node)) {
        if (const auto* tensor = find_constant(*inner, name)) return tensor;
      }
    }
    return nullptr;
  }

  const Model& model_;
  const std::vector<DataSet>& data_sets_;
};

}  // namespace

bool only_moves_data(const onnx::ModelProto& model) {
  return std::ranges::none_of(model.graph().node(),
                              [&](const auto& node) { return holds(model, node, computes); });
}

double share_of_size_for(const onnx::ModelProto& model) {
  const onnx::GraphProto& graph = model.graph();
  double share = kShareOfTypicalSize;
  const auto note = [&](int64_t number) {
    for (const DType type : {DType::Float16, DType::BFloat16}) {
      if (number != static_cast<int>(type)) continue;
      share = std::max(share, kNarrowUlpsOfTypicalSize * unit_in_last_place(1, type));
    }
  };
  for (const auto& input : graph.input()) note(input.type().tensor_type().elem_type());
  for (const auto& tensor : graph.initializer()) note(tensor.data_type());
  for (const auto& node : graph.node()) {
    if (const auto* to = find_attribute(node, "to")) note(to->i());
  }
  return share;
}

std::vector<OutputRule> output_rules(const Model& model, const std::vector<DataSet>& data_sets) {
  const RandomOps is_random(model, data_sets);
  std::map<std::string, Knowable> limits;
  const auto limit_of = [&](const std::string& name) {
    return limits.contains(name) ? limits.at(name) : Knowable::Everything;
  };
  for (const auto& node : model.proto->graph().node()) {
    Knowable limit = Knowable::Everything;
    if (!limits.empty()) {
      for (const std::string& name : names_read_by(node)) limit = std::max(limit, limit_of(name));
    }
    if (node.op_type() == "Shape" || node.op_type() == "Size") {
      limit = limit == Knowable::Type ? Knowable::ShapeAndType : Knowable::Everything;
    } else if (limit != Knowable::Everything && kShapedByValues.contains(node.op_type())) {
      limit = Knowable::Type;
    }
    if (holds(*model.proto, node, is_random)) limit = std::max(limit, Knowable::ShapeAndType);
    if (limit == Knowable::Everything) continue;
    for (const auto& name : node.output()) limits[name] = limit;
  }
  std::vector<OutputRule> rules;
  for (const auto& output : model.proto->graph().output()) {
    rules.push_back({output.name(), limit_of(output.name())});
  }
  return rules;
}

std::vector<OpUse> ops_sure_to_run(const onnx::ModelProto& model) {
  std::set<std::string> needed;
  for (const auto& output : model.graph().output()) needed.insert(output.name());
  const Opsets opsets = opsets_of(model);
  std::set<OpUse> ops;
  for (const onnx::NodeProto* node : ancestors(model.graph(), {}, needed)) {
    if (find_function(model, *node) != nullptr) continue;
    const onnx::OpSchema* schema = find_schema(*node, opsets);
    ops.insert({qualified_op(*node), schema != nullptr ? schema->since_version() : 0});
  }
  return {ops.begin(), ops.end()};
}

int64_t node_count(const onnx::ModelProto& model) { return model.graph().node_size(); }

std::optional<NodeRef> sole_node(const onnx::ModelProto& model) {
  const Nodes& nodes = model.graph().node();
  std::optional<NodeRef> found;
  for (int i = 0; i < nodes.size(); ++i) {
    if (nodes[i].op_type() == "Constant" && nodes.size() > 1) continue;
    if (found || !subgraphs_of(nodes[i]).empty() || find_function(model, nodes[i]) != nullptr) {
      return std::nullopt;
    }
    found = node_ref(nodes[i], i);
  }
  return found;
}

}  // namespace parity
