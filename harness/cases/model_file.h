#pragma once

#include <string>

#include "core/backend.h"
#include "files/files.h"

namespace google::protobuf {
class MessageLite;
}

namespace parity {

using Warnings = std::vector<std::string>;

// Reads and validates a binary model, or ONNX text. Throws Invalid. `warnings` gets what was wrong
// with it and has been mended.
Model read_model(const fs::path& path, Warnings* warnings = nullptr);

// A validated model from ONNX text. `folder` holds any external data.
Model parse_model(const std::string& text, const fs::path& folder = {},
                  Warnings* warnings = nullptr);

// Throws Invalid unless the file holds a message of this kind.
void read_message(const fs::path& path, google::protobuf::MessageLite& message);

// Calls `read`, and throws its failure as Invalid, after the file's name. Unsupported stays so.
template <class Read>
auto naming_file(const fs::path& name, const Read& read) {
  try {
    return read();
  } catch (const Unsupported&) {
    throw;
  } catch (const Error& error) {
    Invalid named(str(name.string(), ": ", error.what()));
    named.node = error.node;
    throw std::move(named);
  }
}

}  // namespace parity
