#pragma once

#include <functional>
#include <memory>
#include <onnx_parity_plugin.hpp>
#include <optional>
#include <string>

#include "core/backend.h"

// Makes a shared library a plugin that runs every op on the given primitives. Link
// OnnxParity::primitives, and write at file scope, with a PrimitivesFactory:
//
//   PARITY_PRIMITIVES_PLUGIN(make_my_primitives)
#define PARITY_PRIMITIVES_PLUGIN(factory)                                                 \
  extern "C" ONNX_PARITY_EXPORT const parity::PrimitivesEntry* onnx_parity_primitives() { \
    static const parity::PrimitivesEntry entry{parity::library_version(), (factory)};     \
    return &entry;                                                                        \
  }                                                                                       \
  extern "C" const OnnxParityPlugin* onnx_parity_plugin() {                               \
    struct Started : parity::ExportedBackend {                                            \
      explicit Started(OnnxParityHost* host) : ExportedBackend(host, (factory)) {}        \
    };                                                                                    \
    return onnx_parity::plugin_of<Started, parity::ExportedSession>();                    \
  }

namespace parity {

// Gives the value of a --backend-option. One that is never asked for is refused.
using OptionReader = std::function<std::optional<std::string>(const std::string& key)>;
using PrimitivesFactory = std::unique_ptr<Primitives> (*)(const OptionReader& option);

// Autodiff and the primitive suite need the primitives themselves. They are a C++ interface, so
// only the release that they were built against may use them.
struct PrimitivesEntry {
  const char* version;
  PrimitivesFactory make;
};

const char* library_version();

// The interpreter behind the C interface.
class ExportedBackend {
 public:
  ExportedBackend(OnnxParityHost* host, PrimitivesFactory make);

  Backend& get() const { return *backend_; }

 private:
  std::unique_ptr<Backend> backend_;
};

class ExportedSession {
 public:
  ExportedSession(OnnxParityHost* host, const ExportedBackend& backend,
                  const OnnxParityModel& model);

  void run(OnnxParityHost* host, const OnnxParityInputs& inputs);

 private:
  Model model_;
  std::unique_ptr<Session> session_;
};

}  // namespace parity
