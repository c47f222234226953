#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/dtype.h"
#include "core/error.h"

namespace parity {

// An op that needs every bit of a type that the backend narrows.
struct LostBits : Unsupported {
  using Unsupported::Unsupported;

  std::vector<DType> narrowed;
};

[[noreturn]] inline void fail_for_lost(const std::string& bits, std::vector<DType> narrowed) {
  LostBits error(bits + " are lost in this backend's storage");
  error.narrowed = std::move(narrowed);
  throw error;
}

// How a backend holds each logical type. A type is held as itself unless it is set otherwise.
class StorageTypes {
 public:
  DType of(DType type) const { return storage_[static_cast<size_t>(type)].value_or(type); }
  void set(DType type, DType storage) { storage_[static_cast<size_t>(type)] = storage; }

  // Whether some values of `type` do not fit its storage.
  bool narrows(DType type) const {
    const DType storage = of(type);
    if (type == storage || type == DType::Bool) return false;
    if (!is_integer(type) || !is_integer(storage)) return bit_width(storage) <= bit_width(type);
    return integer_min(storage) > integer_min(type) || integer_max(storage) < integer_max(type);
  }

 private:
  std::array<std::optional<DType>, 32> storage_;
};

}  // namespace parity
