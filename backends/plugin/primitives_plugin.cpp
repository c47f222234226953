#include "plugin/primitives_plugin.h"

#include <onnx/onnx_pb.h>

#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "plugin/c_values.h"

namespace parity {
namespace {

// Passes on the node at fault, and whether a failure means "unsupported".
void reporting_to(OnnxParityHost* host, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.node) host->blame_node(host, error.node->name.c_str(), error.node->op.c_str());
    if (dynamic_cast<const Unsupported*>(&error) == nullptr) throw;
    throw onnx_parity::Unsupported(error.what());
  }
}

}  // namespace

const char* library_version() { return ONNX_PARITY_VERSION; }

ExportedBackend::ExportedBackend(OnnxParityHost* host, PrimitivesFactory make) {
  const auto option = [&](const std::string& key) {
    const char* value = host->option(host, key.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
  };
  backend_ = std::make_unique<InterpretedBackend>(make(option), make_cpu_primitives());
  const auto [device, storage, claim_reason] = backend_->info();
  host->describe(host, device.name.c_str(), device.driver.c_str(), device.emulates_gpu);
  if (host->struct_size > offsetof(OnnxParityHost, accept_kind))
    host->accept_kind(host, ONNX_PARITY_MAP);
  for (const DType type : all_dtypes()) {
    host->declare_storage(host, static_cast<int32_t>(type), static_cast<int32_t>(storage.of(type)));
  }
}

ExportedSession::ExportedSession(OnnxParityHost* host, const ExportedBackend& backend,
                                 const OnnxParityModel& model) {
  auto proto = std::make_shared<onnx::ModelProto>();
  require(proto->ParseFromString({static_cast<const char*>(model.bytes), model.byte_count}),
          "the model cannot be read");
  model_ = {std::move(proto), model.folder};
  reporting_to(host, [&] { session_ = backend.get().prepare(model_); });
}

void ExportedSession::run(OnnxParityHost* host, const OnnxParityInputs& inputs) {
  Feeds feeds;
  for (size_t i = 0; i < inputs.count; ++i) {
    feeds.push_back({inputs.names[i], from_c_value(inputs.values[i])});
  }
  reporting_to(host, [&] {
    for (const HostValue& output : session_->run(feeds).values) {
      host->add_output(host, CValue(output).get());
    }
  });
}

}  // namespace parity
