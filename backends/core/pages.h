#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

// Large blocks of memory, where page faults cost more than the work.
namespace parity {

// Part of a file, read as it is touched. Writes do not reach the file. Null if it cannot be mapped.
std::shared_ptr<std::byte[]> map_file(const std::filesystem::path& file, int64_t offset,
                                      int64_t length);
// Gives back the memory behind part of a mapped file that nothing has written to.
void forget_pages(std::span<const std::byte> mapped);

// Takes the page faults of a block that is about to be filled, in huge pages where it can.
void prepare_pages(void* block, size_t size);
// Such a block, uninitialised. Unlike one from make_shared, it is aligned for any element.
std::unique_ptr<std::byte[]> new_block(size_t size);

}  // namespace parity
