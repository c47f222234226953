#include "cases/feature_trace.h"

#include <algorithm>

#include "cpu/cpu.h"
#include "graph/graph.h"
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

// More columns than this are not followed.
constexpr size_t kMostColumns = size_t{1} << 22;

// A numeric attribute of any form. Empty where the node has none of these.
std::vector<double> numbers_of(const onnx::NodeProto& node,
                               std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const onnx::AttributeProto* attribute = find_attribute(node, name);
    if (attribute == nullptr) continue;
    if (attribute->has_f()) return {attribute->f()};
    if (attribute->has_i()) return {static_cast<double>(attribute->i())};
    if (attribute->has_t() && attribute->t().data_type() != onnx::TensorProto::STRING)
      return decode_tensor(attribute->t(), {}).values<double>();
    if (!attribute->ints().empty()) return {attribute->ints().begin(), attribute->ints().end()};
    if (!attribute->floats().empty())
      return {attribute->floats().begin(), attribute->floats().end()};
  }
  return {};
}

double number_of(const onnx::NodeProto& node, std::initializer_list<const char*> names,
                 double fallback) {
  const std::vector<double> numbers = numbers_of(node, names);
  return numbers.empty() ? fallback : numbers.front();
}

std::vector<std::string> words_of(const onnx::NodeProto& node) {
  for (const char* name :
       {"cats_strings", "keys_strings", "classes_strings", "pool_strings", "keys_tensor"}) {
    const onnx::AttributeProto* attribute = find_attribute(node, name);
    if (attribute == nullptr) continue;
    const auto& words = attribute->has_t() ? attribute->t().string_data() : attribute->strings();
    return {words.begin(), words.end()};
  }
  return {};
}

ml::Forest forest_of(const Model& model, const onnx::NodeProto& proto) {
  const auto alone = std::make_shared<onnx::ModelProto>();
  *alone->mutable_opset_import() = model.proto->opset_import();
  *alone->mutable_graph()->add_node() = proto;
  const std::shared_ptr<const Graph> graph = lower_model({alone, model.folder});
  const Node& node = graph->nodes.front();
  const std::unique_ptr<Primitives> unused = make_cpu_primitives();
  Workspace workspace(*unused);
  const Values no_inputs;
  Call call(workspace, node.version, no_inputs, node.outputs, node.attributes);
  if (proto.op_type() == "TreeEnsemble") return ml::read_indexed_forest(call);
  return ml::read_numbered_forest(call,
                                  proto.op_type().ends_with("Regressor") ? "target" : "class");
}

void add_landmark(const Column& column, double value) {
  const double own = column.in_input_units(value);
  if (column.feature != nullptr && std::abs(own) < kLargestLandmark)
    column.feature->landmarks.push_back(own);
}

void add_categories(const Column& column, const std::vector<double>& values) {
  if (column.feature == nullptr) return;
  for (const double value : values) {
    if (std::isfinite(value)) column.feature->categories.push_back(column.in_input_units(value));
  }
}

// The columns' values go on into arithmetic that is not followed.
void leave(const Columns& columns) {
  for (const Column& column : columns) {
    if (column.feature != nullptr && !column.is_imputed) column.feature->spreads_nan = true;
  }
}

// Applies Add, Sub, Mul or Div, with one constant for each column or one for all.
Columns shifted(Columns columns, std::string_view op, const std::vector<double>& constants) {
  for (size_t i = 0; i < columns.size() && !constants.empty(); ++i) {
    Column& column = columns[i];
    const double constant = constants[i % constants.size()];
    if (op == "Add" || op == "Sub") {
      column.offset += op == "Add" ? constant : -constant;
    } else {
      column.scale *= op == "Mul" ? constant : 1 / constant;
      column.offset *= op == "Mul" ? constant : 1 / constant;
    }
    if (!std::isnormal(column.scale) || !std::isfinite(column.offset)) {
      leave({column});
      column = {};
    }
    if (column.feature == nullptr) continue;
    column.feature->centre = column.in_input_units(0);
    column.feature->spread = 1 / std::abs(column.scale);
  }
  return columns;
}

Columns picked(const Columns& columns, const std::vector<double>& positions) {
  Columns result;
  for (const double position : positions) {
    const bool is_known = position >= 0 && position < static_cast<double>(columns.size());
    result.push_back(is_known ? columns[static_cast<size_t>(position)] : Column());
  }
  return result;
}

Columns unknown_columns(double count) {
  return Columns(static_cast<size_t>(std::clamp<double>(count, 0, kMostColumns)));
}

class FeatureTracer {
 public:
  FeatureTracer(const Model& model, std::map<std::string, Columns> inputs)
      : model_(model), values_(std::move(inputs)) {}

  std::vector<TracedForest> run() && {
    const onnx::GraphProto& graph = model_.proto->graph();
    for (const onnx::NodeProto& node : graph.node()) {
      if (node.input().empty() || node.output().empty()) continue;
      try {
        values_[node.output(0)] = follow(node);
      } catch (const Error&) {
        leave_inputs_of(node);  // The run will say what is wrong with the node.
      }
    }
    for (const auto& output : graph.output()) leave(values_[output.name()]);
    return std::move(forests_);
  }

 private:
  Columns follow(const onnx::NodeProto& node) {
    const std::string& op = node.op_type();
    const Columns& x = values_[node.input(0)];
    const std::vector<double> constants =
        node.input_size() > 1 ? constant(node.input(1)) : std::vector<double>();
    if (traits_of(node).data >= DataFlow::Relabelled || op == "Cast" || op == "DictVectorizer" ||
        op == "StringNormalizer")
      return passed_on(node, x);
    if (op == "Concat" || op == "FeatureVectorizer") return joined(node);
    if (op == "Scaler")
      return shifted(shifted(x, "Sub", numbers_of(node, {"offset"})), "Mul",
                     numbers_of(node, {"scale"}));
    if ((op == "Add" || op == "Sub" || op == "Mul" || op == "Div") && !constants.empty())
      return shifted(x, op, constants);
    if (op == "ArrayFeatureExtractor" || (op == "Gather" && number_of(node, {"axis"}, 0) != 0))
      return picked(x, constants);
    if (op == "Imputer") return imputed(node, x);
    if (op == "Tokenizer" || op == "StringSplit") return tokenised(x);
    if (op.starts_with("TreeEnsemble")) return read_by_trees(node, x);
    note_landmarks(node, x, constants);
    note_categories(node, x);
    leave_inputs_of(node);
    return unknown_columns(width_after(node, x));
  }

  std::vector<double> constant(const std::string& name) const {
    const auto& weights = model_.proto->graph().initializer();
    const auto weight = std::ranges::find(weights, name, &onnx::TensorProto::name);
    if (weight == weights.end() || weight->data_type() == onnx::TensorProto::STRING) return {};
    return decode_tensor(*weight, model_.folder, model_.proto).values<double>();
  }

  void leave_inputs_of(const onnx::NodeProto& node) {
    for (const std::string& name : names_read_by(node)) leave(values_[name]);
  }

  static Columns passed_on(const onnx::NodeProto& node, const Columns& x) {
    const auto to = static_cast<int64_t>(number_of(node, {"to"}, onnx::TensorProto::FLOAT));
    if (!is_float(dtype_from_onnx(to))) leave(x);
    return x;
  }

  Columns joined(const onnx::NodeProto& node) {
    Columns all;
    for (const std::string& name : node.input()) {
      if (all.size() < kMostColumns)
        all.insert(all.end(), values_[name].begin(), values_[name].end());
    }
    return all;
  }

  static Columns imputed(const onnx::NodeProto& node, Columns x) {
    const double missing = number_of(node, {"replaced_value_float", "replaced_value_int64"}, 0);
    for (Column& column : x) {
      if (column.feature != nullptr) column.feature->missing = column.in_input_units(missing);
      column.is_imputed |= std::isnan(missing);
    }
    return x;
  }

  static Columns tokenised(const Columns& x) {
    for (const Column& column : x) {
      if (column.feature != nullptr) column.feature->is_sentence = true;
    }
    return x;
  }

  Columns read_by_trees(const onnx::NodeProto& node, const Columns& x) {
    const ml::Forest& forest =
        forests_.emplace_back(TracedForest{forest_of(model_, node), x}).forest;
    for (int64_t i = 0; i < std::ssize(forest.nodes); ++i) {
      const ml::TreeNode& branch = forest.nodes[i];
      if (branch.test == ml::Test::Leaf || branch.feature >= std::ssize(x)) continue;
      const Column& column = x[branch.feature];
      if (branch.test == ml::Test::Member) {
        add_categories(column, forest.members.at(i));
      } else if (branch.test >= ml::Test::Equal) {
        add_categories(column, {branch.split});
      } else {
        add_landmark(column, branch.split);
      }
      if (branch.missing_is_true && column.feature != nullptr && !column.feature->missing)
        column.feature->missing = NAN;
    }
    return unknown_columns(number_of(node, {"n_targets"}, 1));
  }

  // Thresholds, and the points that distances are measured from, one after another.
  static void note_landmarks(const onnx::NodeProto& node, const Columns& x,
                             const std::vector<double>& constants) {
    const std::string& op = node.op_type();
    const bool meets_constants =
        op.starts_with("Less") || op.starts_with("Greater") || op == "Scan" || op == "CDist";
    const std::vector<double> marks =
        meets_constants ? constants : numbers_of(node, {"threshold", "support_vectors"});
    if (marks.empty() || x.empty()) return;
    for (size_t i = 0; i < std::max(marks.size(), x.size()); ++i)
      add_landmark(x[i % x.size()], marks[i % marks.size()]);
  }

  static void note_categories(const onnx::NodeProto& node, const Columns& x) {
    const std::vector<std::string> words = words_of(node);
    std::vector<double> numbers = numbers_of(
        node, {"cats_int64s", "keys_int64s", "keys_floats", "keys_tensor", "pool_int64s"});
    // The first LabelEncoder also takes the positions of its words.
    for (size_t i = 0; find_attribute(node, "classes_strings") != nullptr && i < words.size(); ++i)
      numbers.push_back(static_cast<double>(i));
    for (const Column& column : x) {
      if (column.feature == nullptr) continue;
      add_categories(column, numbers);
      column.feature->words.insert(column.feature->words.end(), words.begin(), words.end());
      column.feature->refuses_unknown |= number_of(node, {"zeros"}, 1) == 0;
    }
  }

  // Most other ops of a pipeline work on each column by itself.
  static double width_after(const onnx::NodeProto& node, const Columns& x) {
    const auto width = static_cast<double>(x.size());
    if (node.op_type() == "OneHotEncoder")
      return width *
             static_cast<double>(words_of(node).size() + numbers_of(node, {"cats_int64s"}).size());
    const std::vector<double> places = numbers_of(node, {"ngram_indexes"});
    return places.empty() ? width : std::ranges::max(places) + 1;
  }

  const Model& model_;
  std::map<std::string, Columns> values_;
  std::vector<TracedForest> forests_;
};

}  // namespace

std::vector<TracedForest> trace_features(const Model& model,
                                         std::map<std::string, Columns> inputs) {
  return FeatureTracer(model, std::move(inputs)).run();
}

}  // namespace parity
