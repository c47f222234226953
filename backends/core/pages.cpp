#include "core/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace parity {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
// A smaller block most likely has its pages already.
constexpr size_t kSmallestPrepared = size_t{64} << 10;
// MADV_POPULATE_WRITE, which is newer than the oldest headers that we build with.
constexpr int kPopulateForWriting = 23;

// About the whole pages in a block. Advice that the kernel refuses costs only speed.
void advise(void* block, size_t size, size_t page, int advice) {
  if (std::align(page, page, block, size) != nullptr) madvise(block, size - size % page, advice);
}

}  // namespace

std::shared_ptr<std::byte[]> map_file(const std::filesystem::path& file, int64_t offset,
                                      int64_t length) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  const int64_t lead = offset % getpagesize();
  void* start = mmap(nullptr, lead + length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                     descriptor, offset - lead);
  close(descriptor);
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(start) + lead,
          [=](std::byte* /*first*/) { munmap(start, lead + length); }};
}

void forget_pages(std::span<const std::byte> mapped) {
  advise(const_cast<std::byte*>(mapped.data()), mapped.size(), getpagesize(), MADV_DONTNEED);
}

void prepare_pages(void* block, size_t size) {
  if (size < kSmallestPrepared) return;
  advise(block, size, kHugePage, MADV_HUGEPAGE);
  advise(block, size, getpagesize(), kPopulateForWriting);
}

std::unique_ptr<std::byte[]> new_block(size_t size) {
  auto block = std::make_unique_for_overwrite<std::byte[]>(size);
  prepare_pages(block.get(), size);
  return block;
}

}  // namespace parity
