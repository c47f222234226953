#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>

#include "files/files.h"

namespace parity {

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// From now on, a block of more than 2 MiB is refused.
void cap_memory();

// Writes a file in a folder of this process's own, and returns its path.
fs::path scratch_file(const char* name, std::string_view content);

// Bad input may end in one of the project's errors, or ask for too much memory. Any other exception
// would reach a user as a line that names no cause, so it goes on to the fuzzer.
template <class Work>
void allowing_refusal(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace parity
