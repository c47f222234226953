#include "cpu/memory.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/pages.h"

namespace parity::cpu {
namespace {

// The allocator reuses smaller blocks itself.
constexpr size_t kSmallestKept = size_t{64} << 10;
constexpr size_t kMostKept = size_t{128} << 20;

struct Block {
  std::unique_ptr<std::byte[]> bytes;
  size_t size;
};

class SpareBlocks {
 public:
  // The latest that fits without much waste, which is the likeliest to be in the cache.
  Block take(size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        blocks_, [&](const Block& block) { return block.size >= size && block.size / 2 <= size; });
    if (found == blocks_.end()) return {new_block(size), size};
    Block block = std::move(*found);
    blocks_.erase(found);
    total_ -= block.size;
    return block;
  }

  void give(Block block) {
    if (block.size > kMostKept) return;
    const std::scoped_lock lock(mutex_);
    total_ += block.size;
    blocks_.push_front(std::move(block));
    for (; total_ > kMostKept; blocks_.pop_back()) total_ -= blocks_.back().size;
  }

 private:
  std::mutex mutex_;
  std::deque<Block> blocks_;
  size_t total_ = 0;
};

}  // namespace

std::shared_ptr<std::byte[]> allocate_bytes(size_t size) {
  if (size < kSmallestKept) return std::make_unique_for_overwrite<std::byte[]>(size);
  // Each block keeps the list alive, since a tensor may outlive this file's statics.
  static const auto shared = std::make_shared<SpareBlocks>();
  Block block = shared->take(size);
  return {block.bytes.release(), [spares = shared, size = block.size](std::byte* bytes) {
            spares->give({std::unique_ptr<std::byte[]>(bytes), size});
          }};
}

}  // namespace parity::cpu
