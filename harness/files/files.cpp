#include "files/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <list>

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <algorithm>
#include <csignal>
#include "core/git_lfs.h"

namespace parity {
namespace {

// A file's new content, which lies beside it until it takes its place.
class PendingFile {
 public:
  // Through a link, the file to replace is the one that it points to.
  explicit PendingFile(const fs::path& path)
      : target_(fs::weakly_canonical(fs::absolute(path))),
        path_(str(target_.string(), ".", getpid(), ".tmp")) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() { unlink(path_.c_str()); }

  void write(std::string_view content) const {
    std::error_code shows_below;
    fs::create_directories(target_.parent_path(), shows_below);
    std::ofstream file(path_, std::ios::binary);
    file << content;
    file.close();
    if (!file) fail("cannot write ", target_.string(), ": ", std::strerror(errno));
  }
  void publish() const { fs::rename(path_, target_); }

 private:
  fs::path target_;
  fs::path path_;
};

// A signal must not leave half of a set of files in place, or a pending one behind.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &usual_, nullptr); }

 private:
  sigset_t usual_{};
};

}  // namespace

FolderLock::FolderLock(const fs::path& folder) {
  std::error_code problem;
  fs::create_directories(folder, problem);
  require<UsageError>(!problem, "cannot make the folder ", folder.string(), ": ",
                      problem.message());
  descriptor_ = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  // Some network file systems have no such locks, and are written without one.
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

FolderLock::~FolderLock() {
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

std::string read_file(const fs::path& path) {
  std::error_code problem;
  const auto size = fs::file_size(path, problem);
  require(!problem, "cannot read the file: ", problem.message());
  require(!is_lfs_pointer(path), "the file ", kIsLfsPointer);
  std::string content(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content))) {
    fail("cannot read the file: ", std::strerror(errno));
  }
  return content;
}

std::string read_text(const fs::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_file(path);
  require(text.find('\0') == std::string::npos,
          "the file holds NUL bytes, as UTF-16 does: save it as UTF-8");
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

void write_file(const fs::path& path, std::string_view content) { write_files({{path, content}}); }

void write_files(const std::vector<FileContent>& files) {
  const SignalsHeld held;
  std::list<PendingFile> pending;
  for (const auto& [path, content] : files) pending.emplace_back(path).write(content);
  for (const PendingFile& file : pending) file.publish();
}

void check_writable(const fs::path& path) {
  const SignalsHeld held;
  PendingFile(path).write("\n");
}

fs::path bundle_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share" / "onnx-parity";
}

bool matches_glob(const std::string& text, const std::string& glob) {
  return text == glob || fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

}  // namespace parity
