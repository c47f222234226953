#include "cases/npz_data.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <set>

#include "cases/model_file.h"
#include "cases/npz.h"
#include "cases/signature.h"

namespace parity {
namespace {

using Ports = std::vector<const onnx::ValueInfoProto*>;

HostTensor row_of(const HostTensor& stack, int64_t row) {
  const Shape shape = sub_shape(stack.shape(), 1);
  const int64_t size = element_count(shape);
  if (stack.type() == DType::String) {
    const auto first = stack.strings().begin() + row * size;
    return HostTensor::of_strings(shape, {first, first + size});
  }
  std::byte* first = stack.bytes().data() + row * size * byte_width(stack.storage());
  return {stack.type(), stack.storage(), shape, {stack.shared_bytes(), first}};
}

class Archive {
 public:
  explicit Archive(const fs::path& path) : arrays_(read_npz(path)) {}

  // One tensor for each port: by name, from a stack, or by number. `role` is input or output.
  std::vector<HostValue> values(const Ports& ports, const std::string& role) {
    const auto has_name = [&](const auto* port) { return arrays_.contains(port->name()); };
    const bool is_by_name = !ports.empty() && std::ranges::all_of(ports, has_name);
    if (!is_by_name && arrays_.contains(role + "s")) return rows(role + "s", std::ssize(ports));
    const bool is_by_number = !is_by_name && arrays_.contains(role + "_0");
    std::vector<HostValue> found;
    for (const onnx::ValueInfoProto* port : ports) {
      found.emplace_back(use(is_by_number ? str(role, "_", found.size()) : port->name()));
    }
    return found;
  }

  const HostTensor& use(const std::string& name) {
    require<Invalid>(arrays_.contains(name), "it has no array \"", name, "\"");
    used_.insert(name);
    return arrays_.at(name);
  }

  bool is_unused(const std::string& name) const {
    return arrays_.contains(name) && !used_.contains(name);
  }

  // An array that nothing reads may be an expected output under a mistyped name.
  void check_all_used() const {
    for (const auto& [name, array] : arrays_) {
      require<Invalid>(used_.contains(name), "\"", name, "\" is no input or output of the model");
    }
  }

 private:
  std::vector<HostValue> rows(const std::string& name, int64_t count) {
    const HostTensor& stack = use(name);
    require<Invalid>(!stack.shape().empty() && stack.shape().front() == count, "\"", name,
                     "\" has shape ", stack.shape(), ", and the model has ", count, " ", name);
    std::vector<HostValue> found;
    found.reserve(count);
    for (int64_t row = 0; row < count; ++row) found.emplace_back(row_of(stack, row));
    return found;
  }

  NamedArrays arrays_;
  std::set<std::string> used_;
};

}  // namespace

DataSet read_npz_data(const fs::path& path, const onnx::GraphProto& graph) {
  return naming_file(path.filename(), [&] {
    Archive archive(path);
    DataSet data{.name = path.filename().string()};
    const Ports inputs = required_inputs(graph);
    for (HostValue& value : archive.values(inputs, "input")) {
      data.inputs.push_back({inputs[data.inputs.size()]->name(), std::move(value)});
    }
    data.expected =
        archive.values({graph.output().pointer_begin(), graph.output().pointer_end()}, "output");
    // What is left may replace initializers.
    for (const auto& input : graph.input()) {
      if (!archive.is_unused(input.name())) continue;
      data.inputs.push_back({input.name(), archive.use(input.name())});
    }
    archive.check_all_used();
    return data;
  });
}

}  // namespace parity
