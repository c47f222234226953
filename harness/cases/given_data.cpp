#include "cases/given_data.h"

#include <onnx/onnx_pb.h>
#include <re2/re2.h>

#include <algorithm>

#include "cases/proto_data.h"
#include "cases/safetensors.h"
#include "cases/signature.h"
#include "core/suggestion.h"

namespace parity {
namespace {

bool holds_named_tensors(const fs::path& path) {
  return path.extension() == ".npz" || path.extension() == ".safetensors";
}

NamedArrays read_named_tensors(const fs::path& path) {
  NamedArrays arrays = path.extension() == ".npz" ? read_npz(path) : read_safetensors(path);
  require(!arrays.empty(), "it holds no tensors");
  return arrays;
}

template <class Action>
auto naming_choice(const std::string& choice, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail<UsageError>("--input ", choice, ": ", error.what());
  }
}

std::optional<Range> parse_range(const std::string& text) {
  static const RE2 pattern(
      R"((-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)\.\.(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?))");
  Range range{};
  if (!RE2::FullMatch(text, pattern, &range.low, &range.high)) return std::nullopt;
  require(range.low <= range.high, "the range ends before it starts");
  return range;
}

HostValue read_one(const fs::path& path, const onnx::ValueInfoProto& port) {
  if (holds_named_tensors(path)) {
    const NamedArrays arrays = read_named_tensors(path);
    require(arrays.size() == 1 || arrays.contains(port.name()), "it holds ", arrays.size(),
            " tensors, and none has that name");
    return arrays.size() == 1 ? arrays.begin()->second : arrays.at(port.name());
  }
  require(path.extension() == ".npy" || path.extension() == ".pb",
          "this is not a .npy, .npz, .safetensors or .pb file, or a range such as 0..9");
  // Protobuf would take it for an empty sequence or optional.
  require(!fs::is_regular_file(path) || fs::file_size(path) > 0, "the file is empty");
  return read_value(path, port.type()).value;
}

// An input or an output of a graph.
struct NamedPort {
  const onnx::ValueInfoProto* info;
  std::optional<size_t> output;

  bool is_set_in(const DataSet& data) const {
    return output ? data.given_outputs.contains(*output)
                  : std::ranges::count(data.inputs, info->name(), &Feed::name) > 0;
  }

  void set(const HostValue& value, DataSet& data) const {
    if (!output) {
      check_value(str('"', info->name(), '"'), value, info->type());
      std::erase_if(data.inputs, [&](const Feed& feed) { return feed.name == info->name(); });
      data.inputs.push_back({info->name(), value});
      return;
    }
    // Declared output shapes are often stale, but another type would be blamed on the backend.
    onnx::TypeProto type = info->type();
    if (type.has_tensor_type()) type.mutable_tensor_type()->clear_shape();
    if (!type.has_tensor_type() || type.tensor_type().elem_type() != 0)
      check_value(str("output \"", info->name(), '"'), value, type);
    data.given_outputs[*output] = value;
  }
};

// By its own name, or else as input_N or output_N.
std::optional<NamedPort> port_named(const onnx::GraphProto& graph, const std::string& name) {
  for (const auto& input : graph.input()) {
    if (input.name() == name) return {{&input}};
  }
  for (int i = 0; i < graph.output_size(); ++i) {
    if (graph.output(i).name() == name) return {{&graph.output(i), i}};
  }
  static const RE2 numbered(R"((in|out)put_(\d+))");
  std::string side;
  int position = 0;
  if (!RE2::FullMatch(name, numbered, &side, &position)) return std::nullopt;
  const auto inputs = required_inputs(graph);
  if (side == "in" && position < std::ssize(inputs)) return {{inputs[position]}};
  if (side == "out" && position < graph.output_size()) return {{&graph.output(position), position}};
  return std::nullopt;
}

void add_file(const fs::path& path, const onnx::GraphProto& graph,
              std::vector<DataSet>& data_sets) {
  std::vector<std::pair<NamedPort, HostTensor>> tensors;
  for (const auto& [name, tensor] : read_named_tensors(path)) {
    if (const auto port = port_named(graph, name)) tensors.emplace_back(*port, tensor);
  }
  if (tensors.empty()) return;
  if (std::ranges::any_of(
          tensors, [&](const auto& given) { return given.first.is_set_in(data_sets.back()); }))
    data_sets.emplace_back();
  if (data_sets.back().name.empty()) data_sets.back().name = path.string();
  for (const auto& [port, tensor] : tensors) {
    require(!port.is_set_in(data_sets.back()), "it gives \"", port.info->name(), "\" twice");
    port.set(tensor, data_sets.back());
  }
}

}  // namespace

bool is_data_file(const std::string& text) {
  std::error_code absent;
  return holds_named_tensors(text) &&
         (text.find('=') == std::string::npos || fs::exists(text, absent));
}

std::vector<DataSet> given_data_sets(const onnx::GraphProto& graph, const InputChoices& choices) {
  std::vector<DataSet> data_sets(1);
  for (const fs::path& path : choices.files)
    naming_choice(path.string(), [&] { add_file(path, graph, data_sets); });
  for (const auto& [name, source] : choices.inputs) {
    const auto port = port_named(graph, name);
    if (!port) continue;
    naming_choice(str(name, '=', source), [&] {
      if (!parse_range(source)) {
        const HostValue value = read_one(source, *port->info);
        for (DataSet& data : data_sets) port->set(value, data);
        return;
      }
      require(!port->output, "an output cannot be drawn from a range");
      require(std::ranges::none_of(data_sets,
                                   [&](const DataSet& data) { return port->is_set_in(data); }),
              "a file gives that input too");
    });
  }
  return data_sets;
}

std::map<std::string, Range> given_ranges(const onnx::GraphProto& graph,
                                          const InputChoices& choices) {
  std::map<std::string, Range> ranges;
  for (const auto& [name, source] : choices.inputs) {
    const auto port = port_named(graph, name);
    if (const auto range = port ? parse_range(source) : std::nullopt)
      ranges[port->info->name()] = *range;
  }
  return ranges;
}

Feeds given_inner_tensors(const fs::path& file) {
  Feeds tensors;
  const auto take = [&](const auto& arrays) {
    for (const auto& [name, tensor] : arrays) tensors.push_back({name, tensor});
  };
  try {
    require(holds_named_tensors(file), "this is not a .npz or .safetensors file");
    file.extension() == ".npz" ? take(read_npz_in_order(file)) : take(read_safetensors(file));
    require(!tensors.empty(), "it holds no tensors");
  } catch (const Error& error) {
    fail<UsageError>("--inner ", file.string(), ": ", error.what());
  }
  return tensors;
}

void check_given_names(const std::vector<Model>& models, const InputChoices& choices) {
  std::set<std::string> inputs;
  std::set<std::string> outputs;
  for (const Model& model : models) {
    for (const auto& input : model.proto->graph().input()) inputs.insert(input.name());
    for (const auto& output : model.proto->graph().output()) outputs.insert(output.name());
  }
  const auto check = [&](const std::string& where, const std::string& name) {
    const auto has_it = [&](const Model& model) {
      return port_named(model.proto->graph(), name).has_value();
    };
    if (std::ranges::any_of(models, has_it)) return;
    std::vector<std::string> ports(inputs.begin(), inputs.end());
    ports.insert(ports.end(), outputs.begin(), outputs.end());
    fail<UsageError>("--input ", where, name, ": no bare model has that name",
                     did_you_mean(name, ports, "."), " ", listing(inputs),
                     outputs.empty() ? "" : ". Of outputs: ", comma_separated(outputs));
  };
  for (const auto& [name, source] : choices.inputs) check("", name);
  for (const fs::path& path : choices.files) {
    for (const auto& [name, tensor] :
         naming_choice(path.string(), [&] { return read_named_tensors(path); }))
      check(path.string() + ": ", name);
  }
}

bool adopt_given_outputs(std::vector<DataSet>& data_sets, const onnx::GraphProto& graph) {
  const auto is_whole = [&](const DataSet& data) {
    return std::ssize(data.given_outputs) == graph.output_size();
  };
  if (!std::ranges::all_of(data_sets, is_whole)) return false;
  for (DataSet& data : data_sets) {
    data.expected.emplace();
    for (const auto& [position, value] : std::exchange(data.given_outputs, {}))
      data.expected->push_back(value);
  }
  return true;
}

}  // namespace parity
