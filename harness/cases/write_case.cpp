#include "cases/write_case.h"

#include <onnx/defs/printer.h>

#include "cases/proto_data.h"
#include "cases/tolerance_file.h"
#include "model/subgraphs.h"

namespace parity {
namespace {

constexpr size_t kLargestPrintedBytes = 1024;

std::string text_form(onnx::ModelProto model) {
  spell_out_defaults(model);  // ONNX's printer leaves them out.
  onnx::GraphProto& graph = *model.mutable_graph();
  google::protobuf::RepeatedPtrField<onnx::TensorProto> small;
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    if (tensor.ByteSizeLong() <= kLargestPrintedBytes) {
      small.Add(std::move(tensor));
      continue;
    }
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(tensor.name());
    auto& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(tensor.data_type());
    for (const int64_t size : tensor.dims()) type.mutable_shape()->add_dim()->set_dim_value(size);
  }
  graph.mutable_initializer()->Swap(&small);
  return onnx::ProtoToString(model) + "\n";
}

}  // namespace

void write_case(const fs::path& folder, const onnx::ModelProto& model, const DataSet& data,
                const std::optional<Tolerance>& tolerance, bool is_computed) {
  require(model.ByteSizeLong() <= INT32_MAX, "the model is past protobuf's limit of 2 GB");
  remove_case(folder);
  write_file(folder / "model.onnx", model.SerializeAsString());
  write_file(folder / "model.onnxtxt", text_form(model));
  write_data_set(folder / "test_data_set_0", data, model.graph());
  write_tolerance(folder, tolerance, is_computed);
}

void remove_case(const fs::path& folder) {
  for (const char* name : {"model.onnx", "model.onnxtxt", "data.json", "test_data_set_0"}) {
    fs::remove_all(folder / name);
  }
  if (fs::exists(folder) && fs::is_empty(folder)) fs::remove(folder);
}

}  // namespace parity
