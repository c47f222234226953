#include "commands/compare/repair.h"

#include <onnx/version_converter/convert.h>

#include <deque>
#include "graph/proto_names.h"
#include "graph/tensor_proto.h"

namespace parity::conversion {
namespace {

// QuantizeLinear and DequantizeLinear have an axis from this opset on.
constexpr int kFirstOpsetWithAxis = 13;

// A value of the repaired model that stands for a tensor of A.
struct Form {
  std::string name;
  const Sample* sample;
};

class Repairer {
 public:
  Repairer(const Subject& subject, const std::vector<Layer>& layers,
           const std::vector<const Layer*>& kept)
      : subject_(subject), kept_(kept.begin(), kept.end()), part_{subject.b.model()} {
    for (const Layer& layer : layers) layers_[layer.result.tensor] = &layer;
    for (const auto& [name, value] : subject.feeds_of_b)
      forms_.try_emplace(subject.ports.at(name), Form{name, &feeds_.emplace_back(Sample{value})});
  }

  onnx::ModelProto run() && {
    NodeList old;
    old.Swap(part_.graph().mutable_node());
    for (onnx::NodeProto& node : old) {
      const int position = part_.size();
      *part_.graph().add_node() = node;
      for (int i = 0; i < node.output_size(); ++i) {
        const auto layer = layers_.find(node.output(i));
        if (layer != layers_.end() && replace(*layer->second))
          part_.node(position).set_output(i, fresh_name(node.output(i)));
      }
    }
    keep_what_is_read();
    return std::move(part_.proto());
  }

 private:
  std::string fresh_name(const std::string& stem) { return str(stem, "_kept_", ++names_); }

  onnx::NodeProto& append(const std::string& op, const Names& inputs) {
    onnx::NodeProto& node = *part_.graph().add_node();
    node.set_op_type(op);
    node.set_name(fresh_name(op));
    node.mutable_input()->Add(inputs.begin(), inputs.end());
    node.add_output(node.name());
    return node;
  }

  static void set(onnx::NodeProto& node, const char* name, int64_t value) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(value);
  }

  std::string constant(DType type, const Shape& shape, const std::vector<double>& values) {
    const std::string name = fresh_name("constant");
    part_.set_constant(name, HostTensor::of(type, shape, values).stored_as(type));
    return name;
  }

  std::string recode(const char* op, const std::string& input, const Sample& codes) {
    const auto& [type, scales, zeros, stride] = codes.encoding.value();
    const Shape shape = scales.size() == 1 ? Shape{} : Shape{std::ssize(scales)};
    onnx::NodeProto& node =
        append(op, {input, constant(DType::Float32, shape, scales), constant(type, shape, zeros)});
    const Shape& whole = codes.value.tensor().shape();
    for (int64_t axis = 0;
         !shape.empty() && part_.opset() >= kFirstOpsetWithAxis && axis < std::ssize(whole);
         ++axis) {
      if (whole[axis] == shape[0] && element_count(sub_shape(whole, axis + 1)) == stride)
        set(node, "axis", axis);
    }
    return node.output(0);
  }

  // The same numbers, held as `like` is.
  std::string converted(const Form& form, const Sample& like) {
    if (!form.sample->value.is_tensor() || !like.value.is_tensor()) return form.name;
    const HostTensor& from = form.sample->value.tensor();
    const HostTensor& to = like.value.tensor();
    std::string name =
        form.sample->encoding ? recode("DequantizeLinear", form.name, *form.sample) : form.name;
    if (from.shape() != to.shape() && from.size() == to.size()) {
      // The longest axis is the likeliest to follow the inputs.
      std::vector<double> sizes(to.shape().begin(), to.shape().end());
      if (!sizes.empty()) *std::ranges::max_element(sizes) = -1;
      name =
          append("Reshape", {name, constant(DType::Int64, {std::ssize(sizes)}, sizes)}).output(0);
    }
    const DType wanted = like.encoding ? DType::Float32 : to.type();
    if ((form.sample->encoding ? DType::Float32 : from.type()) != wanted) {
      onnx::NodeProto& cast = append("Cast", {name});
      set(cast, "to", static_cast<int64_t>(wanted));
      name = cast.output(0);
    }
    return like.encoding ? recode("QuantizeLinear", name, like) : name;
  }

  void copy_from_a(const Layer& layer) {
    const std::string& result = layer.result.counterpart;
    std::map<std::string, std::string> names{{"", ""}};
    HostValues inputs;
    for (const std::string& input : layer.inputs_in_a) {
      const Sample& original = subject_.values_of_a.at(input);
      names[input] = converted(forms_.at(input), original);
      inputs.push_back(original.value);
    }
    onnx::ModelProto piece =
        subject_.a.cut(layer.in_a, inputs, {{result, subject_.values_of_a.at(result).value}})
            .proto();
    if (Part{subject_.a.model()}.opset() != part_.opset())
      piece = onnx::version_conversion::ConvertVersion(piece, part_.opset());
    const Opsets known = opsets_of(part_.proto());
    for (const auto& [domain, version] : opsets_of(piece)) {
      if (!known.contains(domain)) part_.import_domain(domain, version);
    }
    const auto renamed = [&](const std::string& name) {
      return names.contains(name) ? names.at(name) : names[name] = fresh_name(name);
    };
    rename_values(*piece.mutable_graph(), renamed);
    for (onnx::NodeProto& node : *piece.mutable_graph()->mutable_node())
      node.set_name(fresh_name(node.name()));
    part_.graph().mutable_node()->MergeFrom(piece.graph().node());
    part_.graph().mutable_initializer()->MergeFrom(piece.graph().initializer());
    forms_.insert_or_assign(result, Form{renamed(result), &subject_.values_of_a.at(result)});
  }

  // Returns whether the layer's tensor now comes from elsewhere.
  bool replace(const Layer& layer) {
    const auto& [tensor, counterpart] = std::tie(layer.result.tensor, layer.result.counterpart);
    // The scale of these codes follows the data, so they are of no use without their node.
    const bool has_own_scale =
        layer.sample.encoding && subject_.b.maker(tensor)->outputs.size() > 1;
    if (has_own_scale) return false;
    if (!kept_.contains(&layer) || !layer.sample.value.is_tensor()) {
      forms_.try_emplace(counterpart, Form{tensor, &layer.sample});
      return false;
    }
    if (!layer.in_a.empty()) copy_from_a(layer);
    append("Identity", {converted(forms_.at(counterpart), layer.sample)}).set_output(0, tensor);
    return true;
  }

  void keep_what_is_read() {
    onnx::GraphProto& graph = part_.graph();
    const Names outputs = part_.output_names();
    std::set<std::string> read(outputs.begin(), outputs.end());
    erase_items(*graph.mutable_node(), [&](const onnx::NodeProto& node) {
      const bool is_read = std::ranges::any_of(node.output(), [&](const std::string& name) {
        return !name.empty() && read.contains(name);
      });
      if (is_read) read.merge(names_read_by(node));
      return !is_read;
    });
    const std::set<std::string> weights = initializer_names(graph);
    erase_items(*graph.mutable_input(), [&](const auto& port) {
      return weights.contains(port.name()) && !read.contains(port.name());
    });
    erase_items(*graph.mutable_initializer(),
                [&](const auto& weight) { return !read.contains(weight.name()); });
    for (onnx::TensorProto& weight : *graph.mutable_initializer()) {
      if (weight.data_location() != onnx::TensorProto::EXTERNAL) continue;
      const std::string name = weight.name();
      const HostTensor value =
          decode_tensor(weight, subject_.b.model().folder, subject_.b.model().proto);
      weight.Clear();
      encode_tensor(value, weight);
      weight.set_name(name);
    }
    graph.clear_value_info();
  }

  const Subject& subject_;
  std::set<const Layer*> kept_;
  Part part_;
  std::unordered_map<std::string, const Layer*> layers_;
  std::unordered_map<std::string, Form> forms_;  // The first, and so the most precise, of each.
  std::deque<Sample> feeds_;
  int names_ = 0;
};

}  // namespace

onnx::ModelProto repaired_model(const Subject& subject, const std::vector<Layer>& layers,
                                const std::vector<const Layer*>& kept) {
  return Repairer(subject, layers, kept).run();
}

}  // namespace parity::conversion
