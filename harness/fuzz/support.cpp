#include "fuzz/support.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace {

// libFuzzer's own tables are larger, and are made before the first input.
size_t largest_block = SIZE_MAX;

}  // namespace

// AddressSanitizer's own cap would end the process, where the program gets bad_alloc.
void* operator new(size_t size) {
  if (size > largest_block) throw std::bad_alloc();
  return std::malloc(size);
}
void* operator new[](size_t size) { return operator new(size); }
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
void operator delete[](void* block, size_t /*size*/) noexcept { std::free(block); }

namespace parity {
namespace {

struct ScratchFolder {
  fs::path path = fs::temp_directory_path() / str("onnx-parity-fuzz-", getpid());

  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

}  // namespace

void cap_memory() { largest_block = size_t{2} << 20; }

fs::path scratch_file(const char* name, std::string_view content) {
  static const ScratchFolder folder;
  fs::path path = folder.path / name;
  fs::create_directories(path.parent_path());
  // Truncating the old file would make some file systems wait for the disk.
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

}  // namespace parity
