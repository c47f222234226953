// Makes a plugin of two C++ classes. It needs C++20, and no library.
#pragma once

#include <onnx_parity_plugin.h>

#include <exception>
#include <stdexcept>

namespace onnx_parity {

// Throw this for a model that the backend does not claim to run. Any other exception is a failure.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Action>
OnnxParityStatus status_of(OnnxParityHost* host, const Action& action) {
  try {
    action();
    return ONNX_PARITY_OK;
  } catch (const Unsupported& error) {
    host->explain(host, error.what());
    return ONNX_PARITY_UNSUPPORTED;
  } catch (const std::exception& error) {
    host->explain(host, error.what());
    return ONNX_PARITY_FAILED;
  }
}

// What onnx_parity_plugin() returns, for classes that have:
//   Backend(OnnxParityHost*)
//   Session(OnnxParityHost*, Backend&, const OnnxParityModel&)
//   Session::run(OnnxParityHost*, const OnnxParityInputs&)
template <class Backend, class Session>
const OnnxParityPlugin* plugin_of() {
  static const OnnxParityPlugin plugin{
      sizeof(OnnxParityPlugin),
      ONNX_PARITY_PLUGIN_VERSION,
      [](OnnxParityHost* host, void** backend) {
        return status_of(host, [&] { *backend = new Backend(host); });
      },
      [](OnnxParityHost* host, void* backend, const OnnxParityModel* model, void** session) {
        return status_of(
            host, [&] { *session = new Session(host, *static_cast<Backend*>(backend), *model); });
      },
      [](OnnxParityHost* host, void* session, const OnnxParityInputs* inputs) {
        return status_of(host, [&] { static_cast<Session*>(session)->run(host, *inputs); });
      },
      [](void* session) { delete static_cast<Session*>(session); },
      [](void* backend) { delete static_cast<Backend*>(backend); }};
  return &plugin;
}

}  // namespace onnx_parity
