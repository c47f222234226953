#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "core/primitives.h"
#include "core/value.h"
#include "core/working_precision.h"

namespace onnx {
class ModelProto;
}

namespace parity {

struct Model {
  std::shared_ptr<const onnx::ModelProto> proto;
  std::filesystem::path folder;  // Where its external data lies.
  std::filesystem::path file;    // Empty unless a binary file holds exactly `proto`.
  // Those of Backend::optimizers() that must not touch it.
  std::vector<std::string> disabled_optimizers;
  // From an input to an output that has its shape in every run, and may be computed in its place.
  std::map<std::string, std::string> shared_buffers;
};

struct Feed {
  std::string name;
  HostValue value;
};
using Feeds = std::vector<Feed>;

enum class Placement : uint8_t {
  Device,    // The backend's primitives did the work.
  Assisted,  // The host did part of it.
  Host,      // The backend did none of it.
};

// An op that a model holds, and that helped to make its outputs.
struct OpUse {
  std::string op;
  int version = 0;
  std::string type;  // Of the data that it worked on.
  std::optional<Placement> placement;

  auto operator<=>(const OpUse&) const = default;
};

// What the interpreter measured during a run.
struct Trace {
  Placement placement = Placement::Host;
  std::vector<OpUse> ops;
  // The ops whose own code computed on the host. Shape arithmetic and moving strings do not count.
  std::vector<std::string> host_ops;
};

// Where a runtime that can fall back to its CPU kernels put the nodes of its own form of a model.
struct NodePlaces {
  std::vector<NodeRef> on_device;
  std::vector<NodeRef> on_cpu;
};

struct Outputs {
  std::vector<HostValue> values;  // In the graph's order, and in the backend's storage types.
  std::optional<Trace> trace;     // External backends have none.
  Feeds inner;                    // Inner tensors that were saved along with the outputs.
  std::vector<std::string> written_inputs;  // Those whose memory the backend changed.
  std::optional<NodePlaces> places;
};

// A prepared model. It must not outlive its backend.
class Session {
 public:
  virtual ~Session() = default;
  virtual Outputs run(const Feeds& feeds) = 0;
  // After the last run, for a caller that wants to hear of a crash or a hang in freeing the model.
  virtual void release() {}
};

struct BackendInfo {
  DeviceInfo device;
  StorageTypes storage;
  std::string claim_reason;  // The setting that its claim of precision follows from.
};

// Runs whole models. Failures are the exceptions in "core/error.h".
class Backend {
 public:
  virtual ~Backend() = default;
  virtual BackendInfo info() const = 0;
  virtual std::unique_ptr<Session> prepare(const Model& model) = 0;
  // What it claims, unless the user says otherwise.
  virtual Claim precision() const { return WorkingPrecision::F32; }
  // The passes that it can switch off for one model, in the order in which they run.
  virtual std::vector<std::string> optimizers() const { return {}; }
  // Python source that defines run(path, feeds) with the runtime alone. It may be empty.
  virtual std::string repro_source() const { return ""; }
};

}  // namespace parity
