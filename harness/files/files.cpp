#include "files/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

namespace parity {

std::string read_file(const fs::path& path) {
  std::error_code problem;
  const auto size = fs::file_size(path, problem);
  require(!problem, "cannot read ", path.string(), ": ", problem.message());
  std::string content(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content))) {
    fail("cannot read ", path.string(), ": ", std::strerror(errno));
  }
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  // Through a link, the file to replace is the one that it points to.
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  fs::create_directories(target.parent_path());
  const fs::path draft = str(target.string(), ".", getpid(), ".tmp");
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file) {
    const std::string cause = std::strerror(errno);
    fs::remove(draft);
    fail("cannot write ", path.string(), ": ", cause);
  }
  fs::rename(draft, target);
}

fs::path bundle_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share" / "onnx-parity";
}

}  // namespace parity
