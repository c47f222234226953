#include <onnx/defs/schema.h>

#include <cmath>

#include "draw/graphs/mutations.h"
#include "draw/graphs/patterns.h"
#include "draw/graphs/respell.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// Ops that take the same inputs, and that one rewrite often treats alike.
const std::vector<Names> kSiblings{
    {"Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "Pow", "PRelu"},
    {"Add", "Sub"},
    {"Mul", "Div"},
    {"Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "HardSwish", "Elu", "Selu", "Softplus",
     "Softsign", "ThresholdedRelu", "Erf", "Gelu", "Abs", "Neg", "Identity"},
    {"Sqrt", "Exp", "Log", "Reciprocal", "Floor", "Ceil", "Round", "Sign"},
    {"ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL1", "ReduceL2",
     "ReduceSumSquare", "ReduceLogSumExp"},
    {"Softmax", "LogSoftmax", "Hardmax"},
    {"MaxPool", "AveragePool", "LpPool"},
    {"GlobalMaxPool", "GlobalAveragePool"},
    {"Conv", "ConvTranspose"},
    {"MatMul", "Gemm"},
    {"ArgMax", "ArgMin"},
    {"Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal"},
    {"And", "Or", "Xor"},
    {"Squeeze", "Unsqueeze"},
    {"Reshape", "Expand", "Tile"},
};

int any_position(const Part& draft, Random& random) {
  return static_cast<int>(random.between(0, draft.size() - 1));
}

int any_input(const onnx::NodeProto& node, Random& random) {
  require<Unfit>(node.input_size() > 0, "the node has no inputs");
  return static_cast<int>(random.between(0, node.input_size() - 1));
}

std::string any_intermediate(const Part& draft, Random& random) {
  Names names = draft.computed_names(draft.size());
  std::erase_if(names, [&](const std::string& name) { return draft.is_output(name); });
  return pick_one(random, names);
}

void change_any_attribute(Part& draft, Random& random) {
  change_attribute(draft, draft.node(any_position(draft, random)), random);
}

void swap_operands(Part& draft, Random& random) {
  onnx::NodeProto& node = draft.node(any_position(draft, random));
  const int second = any_input(node, random);
  require<Unfit>(second > 0 && node.input(second) != node.input(second - 1), "nothing changed");
  node.mutable_input()->SwapElements(second - 1, second);
}

void change_op(Part& draft, Random& random) {
  onnx::NodeProto& node = draft.node(any_position(draft, random));
  std::vector<Names> families = kSiblings;
  std::erase_if(families, [&](Names& ops) { return std::erase(ops, node.op_type()) == 0; });
  node.set_op_type(random.pick(pick_one(random, families)));
  const onnx::OpSchema* schema = find_schema(node, opsets_of(draft.proto()));
  require<Unfit>(schema != nullptr, "the opset has no ", node.op_type());
  erase_items(*node.mutable_attribute(), [&](const onnx::AttributeProto& attribute) {
    return !schema->attributes().contains(attribute.name());
  });
}

// A matcher may not check that two branches start from the same value.
void rewire(Part& draft, Random& random) {
  const int position = any_position(draft, random);
  const int input = any_input(draft.node(position), random);
  const std::string old = draft.node(position).input(input);
  const HostTensor x = draft.tensor(old);
  Names others = draft.computed_names(position);
  for (const std::string& name : draft.source_names()) others.push_back(name);
  std::erase_if(
      others, [&](const std::string& name) { return name == old || !draft.are_alike(name, old); });
  const bool is_new = is_float(x.type()) && (others.empty() || random.chance(0.3));
  draft.node(position).set_input(
      input,
      is_new ? draft.add_fed(draw_values(random, x.type(), x.shape())) : pick_one(random, others));
}

void omit_input(Part& draft, Random& random) {
  onnx::NodeProto& node = draft.node(any_position(draft, random));
  const int input = any_input(node, random);
  const onnx::OpSchema* schema = find_schema(node, opsets_of(draft.proto()));
  require<Unfit>(schema != nullptr && input < std::ssize(schema->inputs()) &&
                     schema->inputs()[input].GetOption() == onnx::OpSchema::Optional,
                 "the input is needed");
  node.set_input(input, "");
  if (input == node.input_size() - 1 && random.chance()) node.mutable_input()->RemoveLast();
}

void expose_intermediate(Part& draft, Random& random) {
  draft.expose(any_intermediate(draft, random));
}

void use_twice(Part& draft, Random& random) {
  const std::string name = random.chance(0.7) ? any_intermediate(draft, random)
                                              : pick_one(random, draft.constant_names());
  const char* op = random.pick({"Neg", "Abs", "Identity", "Transpose"});
  draft.expose(draft.insert_node(draft.size(), op, {name}).output(0));
}

// Two nodes that differ in one attribute are no common subexpression.
void add_twin(Part& draft, Random& random) {
  onnx::NodeProto twin = draft.node(any_position(draft, random));
  if (random.chance(0.7)) change_attribute(draft, twin, random);
  twin.clear_name();
  for (std::string& name : *twin.mutable_output()) name = draft.fresh_name();
  draft.expose(draft.insert_node(draft.size(), "Identity", {twin.output(0)}).output(0));
  draft.insert_node(draft.size() - 1, "", {}) = twin;
}

// `make` adds nodes from a position on, and returns the name that later nodes read instead.
void interpose(Part& draft, const std::string& name,
               const std::function<std::string(int position)>& make) {
  const int position = draft.maker_of(name) + 1;
  const int old_size = draft.size();
  const std::string other = make(position);
  draft.redirect(name, other, position + draft.size() - old_size);
}

void insert_op(Part& draft, Random& random) {
  const std::string name =
      pick_one(random, random.chance(0.7) ? draft.computed_names(draft.size()) : draft.fed_names());
  const HostTensor x = draft.tensor(name);
  const std::string op = random.pick({"Identity", "Neg", "Relu", "Dropout", "Cast", "Transpose"});
  interpose(draft, name, [&](int position) {
    onnx::NodeProto& first = draft.insert_node(position, op, {name});
    if (op != "Cast" && op != "Transpose") return first.output(0);
    change_attribute(draft, first, random);
    onnx::NodeProto& back = draft.insert_node(position + 1, op, {first.output(0)});
    if (op == "Cast") {
      set_attribute(back, "to", static_cast<int64_t>(x.type()));
      return back.output(0);
    }
    const auto& order = first.attribute(0).ints();
    Ints inverse(order.size());
    for (int axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = axis;
    set_attribute(back, "perm", inverse);
    return back.output(0);
  });
}

void skip_node(Part& draft, Random& random) {
  const int position = any_position(draft, random);
  draft.bypass(position, any_input(draft.node(position), random));
}

// As a quantiser does it: a QuantizeLinear and a DequantizeLinear on each float around one node.
void quantize_node(Part& draft, Random& random) {
  const onnx::NodeProto node = draft.node(any_position(draft, random));
  const DType type = random.pick({DType::UInt8, DType::Int8});
  std::set<std::string> names(node.input().begin(), node.input().end());
  names.insert(node.output(0));
  names.erase("");
  std::erase_if(names, [&](const std::string& name) {
    return draft.tensor(name).type() != DType::Float32 || draft.tensor(name).size() < 2;
  });
  require<Unfit>(!names.empty(), "the node has no floats");
  const bool shares_scale = random.chance(0.4);
  Names parameters;
  for (const std::string& name : names) {
    double largest = 0.01;
    for (const double value : draft.tensor(name).values<double>())
      largest = std::max(largest, std::abs(value));
    const double middle = type == DType::UInt8 ? 128 : 0;
    const double zero = middle + random.pick({0.0, 0.0, -9.0, 20.0, -128.0});
    if (parameters.empty() || !shares_scale) {
      parameters = {draft.add_constant(tensor_of(DType::Float32, {}, {largest / 120})),
                    draft.add_constant(tensor_of(type, {}, {zero}))};
    }
    interpose(draft, name, [&](int position) {
      std::string last = name;
      for (const char* op : {"QuantizeLinear", "DequantizeLinear"})
        last = draft.insert_node(position++, op, {last, parameters[0], parameters[1]}).output(0);
      return last;
    });
  }
}

void change_opset(Part& draft, Random& random) {
  respell(draft, random.pick({9, 10, 11, 11, 12, 13, 13, 14, 16, 17, 18, 18, 19, 20, 21, 22, 23}));
}

}  // namespace

Mutations node_mutations() {
  return {{"another attribute", 14, change_any_attribute},
          {"swapped operands", 6, swap_operands},
          {"another op", 6, change_op},
          {"another operand", 4, rewire},
          {"an omitted input", 3, omit_input},
          {"an intermediate that is an output", 5, expose_intermediate},
          {"a value that is used twice", 4, use_twice},
          {"a twin node", 2, add_twin},
          {"one more node", 4, insert_op},
          {"one node less", 2, skip_node},
          {"a quantised node", 3, quantize_node},
          {"another opset", 6, change_opset}};
}

}  // namespace parity
