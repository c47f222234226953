#include "commands/compare/ports.h"

#include "cases/signature.h"
#include "graph/proto_names.h"

namespace parity::conversion {
namespace {

struct Matching {
  std::vector<PortPair> pairs;
  Names only_in_a;
  Names only_in_b;
};

Matching match_names(const Names& in_a, const Names& in_b) {
  std::vector<size_t> spare;
  for (size_t j = 0; j < in_b.size(); ++j) {
    if (std::ranges::count(in_a, in_b[j]) == 0) spare.push_back(j);
  }
  Matching matching;
  auto next = spare.begin();
  for (size_t i = 0; i < in_a.size(); ++i) {
    size_t j = std::ranges::find(in_b, in_a[i]) - in_b.begin();
    if (j == in_b.size() && next != spare.end()) j = *next++;
    if (j == in_b.size()) {
      matching.only_in_a.push_back(in_a[i]);
    } else {
      matching.pairs.push_back({in_a[i], in_b[j], i, j});
    }
  }
  for (; next != spare.end(); ++next) matching.only_in_b.push_back(in_b[*next]);
  return matching;
}

Names required_names(const Model& model) {
  Names names;
  for (const auto* input : required_inputs(model.proto->graph())) names.push_back(input->name());
  return names;
}

Names output_names(const Model& model) {
  Names names;
  for (const auto& output : model.proto->graph().output()) names.push_back(output.name());
  return names;
}

const onnx::ValueInfoProto* find_input(const Model& model, const std::string& name) {
  const auto& inputs = model.proto->graph().input();
  const auto found = std::ranges::find(inputs, name, &onnx::ValueInfoProto::name);
  return found != inputs.end() ? &*found : nullptr;
}

}  // namespace

Ports match_ports(const Model& a, const Feeds& feeds, const Model& b) {
  Matching inputs = match_names(required_names(a), required_names(b));
  // A feed may also replace a default, in either model.
  for (const Feed& feed : feeds) {
    if (std::ranges::count(inputs.pairs, feed.name, &PortPair::in_a) > 0) continue;
    if (find_input(b, feed.name) != nullptr) {
      inputs.pairs.push_back({feed.name, feed.name});
      std::erase(inputs.only_in_a, feed.name);
      std::erase(inputs.only_in_b, feed.name);
    } else if (std::ranges::count(inputs.only_in_a, feed.name) == 0) {
      inputs.only_in_a.push_back(feed.name);
    }
  }
  if (!inputs.only_in_b.empty()) {
    fail<UsageError>("B needs an input \"", inputs.only_in_b.front(),
                     "\", and A has none to match it, by name or by position");
  }
  const Matching outputs = match_names(output_names(a), output_names(b));
  Ports ports{inputs.pairs, outputs.pairs, outputs.only_in_a};
  for (const std::string& name : inputs.only_in_a)
    ports.warnings.push_back(str("B has no input for A's \"", name, "\""));
  for (const std::string& name : outputs.only_in_b)
    ports.warnings.push_back(str("A has no output for B's \"", name, "\", so it is not compared"));
  return ports;
}

void adopt_fixed_dims(const Model& a, const Model& b, InputChoices& choices) {
  for (const PortPair& pair : match_names(required_names(a), required_names(b)).pairs) {
    const auto& loose = find_input(a, pair.in_a)->type().tensor_type().shape();
    const auto& fixed = find_input(b, pair.in_b)->type().tensor_type().shape();
    for (int i = 0; loose.dim_size() == fixed.dim_size() && i < loose.dim_size(); ++i) {
      if (!loose.dim(i).dim_param().empty() && fixed.dim(i).dim_value() > 0)
        choices.dims.try_emplace(loose.dim(i).dim_param(), fixed.dim(i).dim_value());
    }
  }
}

Feeds feeds_for(const Model& b, const Ports& ports, const Feeds& feeds) {
  Feeds converted;
  for (const PortPair& pair : ports.inputs) {
    HostValue value = std::ranges::find(feeds, pair.in_a, &Feed::name)->value;
    const onnx::TypeProto& type = find_input(b, pair.in_b)->type();
    try {
      if (value.is_tensor() && type.has_tensor_type()) {
        const DType own = dtype_from_onnx(type.tensor_type().elem_type());
        const HostTensor& x = value.tensor();
        require(is_float(own) || !is_float(x.type()), "A takes ", x.type(), ", and B takes ", own);
        value = x.stored_as(own).with_type(own);
      }
      check_value("it", value, type);
    } catch (const Error& error) {
      fail<UsageError>("A's input \"", pair.in_a, "\" does not fit B's \"", pair.in_b,
                       "\": ", error.what());
    }
    converted.push_back({pair.in_b, std::move(value)});
  }
  return converted;
}

}  // namespace parity::conversion
