#pragma once

#include "core/storage_types.h"
#include "model/walker.h"

namespace parity {

// The graph inside an If, a Loop, a Scan or a call, whose values no backend can show. So it is cut
// out as a model of its own.
struct Body {
  const Node* holder;
  Part part;
  std::vector<Feeds> visits;  // The first few, and then ever fewer.
};

// What walks on `cpu` show of a model, before a backend is asked for its inner tensors.
struct Survey {
  struct Facts {
    DType type = DType::Float32;
    Shape shape;        // In the first run.
    int64_t bytes = 0;  // The most in any run.
    bool has_one_rank = true;
    // A backend can be asked for it: it is no sequence, not empty, and fits the backend's storage.
    bool can_be_shown = true;
    // It is small, and follows from shapes alone. Runtimes fold such values away.
    bool is_like_shape = false;
  };

  // Throws where `cpu` cannot follow the model. `keeps_values` is for the first run.
  Survey(Walker& walker, const std::vector<Feeds>& runs, const StorageTypes& storage,
         bool keeps_values);

  onnx::ValueInfoProto port(const std::string& name) const;

  std::unordered_map<std::string, Facts> tensors;     // Those that the main graph's nodes make.
  std::vector<HostValues> outputs;                    // Of each run.
  std::unordered_map<std::string, HostValue> values;  // As many as fit a gigabyte.
  std::vector<Body> bodies;
  // The first node that makes a NaN or an infinity from finite inputs, where values are kept.
  std::optional<NodeRef> first_non_finite;
};

}  // namespace parity
