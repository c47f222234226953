#pragma once

#include <string>

#include "core/backend.h"
#include "files/files.h"

namespace google::protobuf {
class MessageLite;
}

namespace parity {

// Reads and validates a binary model, or ONNX text. Throws Invalid.
Model read_model(const fs::path& path);

// A validated model from ONNX text.
Model parse_model(const std::string& text);

// Throws Invalid unless the file holds a message of this kind.
void read_message(const fs::path& path, google::protobuf::MessageLite& message);

// Calls `read`, and puts the file's name before any Invalid that it throws.
template <class Read>
auto naming_file(const fs::path& name, const Read& read) {
  try {
    return read();
  } catch (const Invalid& error) {
    Invalid named(str(name.string(), ": ", error.what()));
    named.node = error.node;
    throw std::move(named);
  }
}

}  // namespace parity
