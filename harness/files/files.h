#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace parity {

namespace fs = std::filesystem;

// A mistake in how the program was called or set up. Exit status 2.
struct UsageError : Error {
  using Error::Error;
};

// These throw the cause alone, for the caller to name the file. A Git LFS pointer is an error.
std::string read_file(const fs::path& path);
// UTF-8, less any byte-order mark.
std::string read_text(const fs::path& path);

// Replaces the file in one step, so that a full disk or a kill leaves the old one whole.
// Creates the folders above it.
void write_file(const fs::path& path, std::string_view content);

struct FileContent {
  fs::path path;
  std::string_view content;
};
// The same for files that belong together: none is replaced until all are written.
void write_files(const std::vector<FileContent>& files);

// Throws what write_file() would for a short file, and leaves any that is there.
void check_writable(const fs::path& path);

// Makes the folder, and waits until no other process holds its lock.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

// The folder that holds the bundled onnx/, models/ and expected/.
fs::path bundle_folder();

// `*` crosses '/'.
bool matches_glob(const std::string& text, const std::string& glob);

}  // namespace parity
