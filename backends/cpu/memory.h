#pragma once

#include <cstddef>
#include <memory>

namespace parity::cpu {

// Uninitialised bytes. Large blocks are reused, since a fresh one costs a page fault for each 4
// KiB.
std::shared_ptr<std::byte[]> allocate_bytes(size_t size);

}  // namespace parity::cpu
