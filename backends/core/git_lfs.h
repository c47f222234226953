#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace parity {

// A clone made without Git LFS holds a short text in place of each large file.
inline bool is_lfs_pointer(const std::filesystem::path& path) {
  constexpr std::string_view kStart = "version https://git-lfs";
  std::array<char, kStart.size()> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return std::string_view(start.data(), start.size()) == kStart;
}

inline constexpr const char* kIsLfsPointer = "is a Git LFS pointer: fetch it with `git lfs pull`";

}  // namespace parity
