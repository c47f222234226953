#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "core/text.h"

namespace parity {

struct NodeRef {
  std::string name;  // An unnamed node is called by its position in its graph.
  std::string op;

  bool operator==(const NodeRef&) const = default;
};

// A run that cannot go on, such as one with an index out of range. Verdict: `error`.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;

  std::optional<NodeRef> node;
};

// A valid model that the backend cannot run. Verdict: `unsupported`.
struct Unsupported : Error {
  using Error::Error;
};

// A broken model or case, whatever the backend. Verdict: `invalid`.
struct Invalid : Error {
  using Error::Error;
};

template <class Kind = Error, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Kind(str(parts...));
}

template <class Kind = Error, class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail<Kind>(parts...);
  }
}

}  // namespace parity
