#pragma once

#include <array>
#include <optional>

#include "core/dtype.h"

namespace parity {

// Ends the message of an op that cannot work in narrowed storage.
inline constexpr const char* kBitsAreLost = " are lost in this backend's storage";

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
