#include "fuzz/mutate_model.h"

#include <onnx/defs/schema.h>

#include <array>
#include <cmath>
#include <random>

#include "core/shape.h"
#include "fuzz/support.h"
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

constexpr std::array<int64_t, 10> kExtremeIntegers{
    INT64_MIN, INT64_MIN + 1, INT64_MAX, INT64_MAX - 1,    int64_t{1} << 62,
    INT32_MIN, INT32_MAX,     65,        int64_t{1} << 32, int64_t{1} << 40};
constexpr std::array<float, 10> kExtremeFloats{NAN,   INFINITY, -INFINITY, 3e38F, -3e38F,
                                               1e19F, -1e19F,   1e-38F,    3e9F,  0.5F};

class Mutator {
 public:
  Mutator(onnx::ModelProto& model, unsigned seed) : model_(model), random_(seed) {}

  void edit(onnx::GraphProto& graph) {
    const int kind = below(20);
    if (kind == 0 && model_.opset_import_size() > 0) {
      return any(*model_.mutable_opset_import()).set_version(below(28));
    }
    if (kind == 1) return retype_all(graph);
    if (kind < 11 && graph.initializer_size() > 0) return edit(any(*graph.mutable_initializer()));
    if (graph.node_size() == 0) return;
    onnx::NodeProto& node = any(*graph.mutable_node());
    kind < 14 ? rewire(node, graph) : edit_attribute(node);
  }

 private:
  int below(int64_t bound) { return static_cast<int>(random_() % bound); }
  template <class List>
  auto any(List& list) -> decltype(*list.begin()) {
    return *std::next(list.begin(), below(list.size()));
  }
  int64_t integer() { return below(4) == 0 ? any(kExtremeIntegers) : below(12) - 4; }
  float real() { return below(2) == 0 ? any(kExtremeFloats) : static_cast<float>(below(9) - 3); }
  DType type() { return all_dtypes()[below(std::ssize(all_dtypes()))]; }

  // Drops, adds or changes one entry.
  template <class List, class T>
  void edit_list(List& list, T entry) {
    const int kind = below(4);
    if (list.empty() || kind == 0) return list.Add(std::move(entry));
    if (kind == 1) return list.RemoveLast();
    any(list) = std::move(entry);
  }

  // Makes the data fit the tensor's type and shape again.
  static void refill(onnx::TensorProto& tensor) {
    const int64_t count = element_count({tensor.dims().begin(), tensor.dims().end()});
    require(count < 4096, "the tensor is too large");
    const DType type = dtype_from_onnx(tensor.data_type());
    if (type != DType::String) {
      return tensor.mutable_raw_data()->resize(ceil_div(count * bit_width(type), 8));
    }
    while (tensor.string_data_size() < count) tensor.add_string_data("1");
    while (tensor.string_data_size() > count) tensor.mutable_string_data()->RemoveLast();
  }

  // Most ops need their operands to agree.
  void retype_all(onnx::GraphProto& graph) {
    if (graph.initializer_size() == 0) return;
    const int from = graph.initializer(0).data_type();
    const DType to = type();
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
      if (tensor.data_type() != from) continue;
      tensor.set_data_type(static_cast<int>(to));
      refill(tensor);
    }
  }

  void set_element(onnx::TensorProto& tensor) {
    const HostTensor old = decode_tensor(tensor, "");
    if (old.size() == 0) return;
    const auto replace = [&]<class T>(T value) {
      std::vector<T> values = old.values<T>();
      any(values) = value;
      encode_tensor(HostTensor::of(old.type(), old.shape(), values), tensor);
    };
    is_float(old.type()) ? replace(real()) : replace(integer());
  }

  void edit(onnx::TensorProto& tensor) {
    const int kind = below(8);
    if (kind < 4) return set_element(tensor);
    kind == 4 ? tensor.set_data_type(static_cast<int>(type()))
              : edit_list(*tensor.mutable_dims(), int64_t{below(5)});
    refill(tensor);
  }

  void rewire(onnx::NodeProto& node, onnx::GraphProto& graph) {
    const int kind = below(6);
    if (kind == 0) return node.add_output(str("spare", node.output_size()));
    if (kind == 1 || graph.initializer_size() == 0) {
      return edit_list(*node.mutable_input(), std::string());
    }
    onnx::TensorProto copy = any(graph.initializer());
    copy.set_name(str("copy", graph.initializer_size()));
    edit_list(*node.mutable_input(), std::string(copy.name()));
    *graph.add_initializer() = std::move(copy);
  }

  void edit_attribute(onnx::NodeProto& node) {
    const onnx::OpSchema* schema = find_schema(node, opsets_of(model_));
    if (schema != nullptr && !schema->attributes().empty()) {
      const auto& [name, declared] = any(schema->attributes());
      if (find_attribute(node, name) == nullptr) {
        onnx::AttributeProto& added = *node.add_attribute() = declared.default_value;
        added.set_name(name);
        added.set_type(declared.type);
        return edit(added);
      }
    }
    if (node.attribute_size() == 0) return;
    onnx::AttributeProto& attribute = any(*node.mutable_attribute());
    if (below(8) != 0) return edit(attribute);
    attribute.Swap(&*node.mutable_attribute()->rbegin());
    node.mutable_attribute()->RemoveLast();
  }

  void edit(onnx::AttributeProto& attribute) {
    switch (attribute.type()) {
      case onnx::AttributeProto::INT:
        return attribute.set_i(integer());
      case onnx::AttributeProto::FLOAT:
        return attribute.set_f(real());
      case onnx::AttributeProto::INTS:
        return edit_list(*attribute.mutable_ints(), integer());
      case onnx::AttributeProto::FLOATS:
        return edit_list(*attribute.mutable_floats(), real());
      case onnx::AttributeProto::STRINGS:
        return edit_list(*attribute.mutable_strings(), std::string("Tanh"));
      case onnx::AttributeProto::STRING:
        return edit_text(*attribute.mutable_s());
      case onnx::AttributeProto::TENSOR:
        return edit(*attribute.mutable_t());
      case onnx::AttributeProto::GRAPH:
        return edit(*attribute.mutable_g());
      default:
        return;
    }
  }

  // For Einsum's equations. The seeds hold each word that another attribute may be.
  void edit_text(std::string& text) {
    static constexpr std::array kPieces{"", "i", "j", ",", "...", "->", "."};
    text.replace(below(std::ssize(text) + 1), below(2), any(kPieces));
  }

  onnx::ModelProto& model_;
  std::mt19937 random_;
};

}  // namespace

void mutate_model(onnx::ModelProto& model, unsigned seed) {
  allowing_refusal([&] { Mutator(model, seed).edit(*model.mutable_graph()); });
}

}  // namespace parity
