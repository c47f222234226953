#include "execution/python_packages.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <sstream>

#include "report/escape.h"

namespace parity {
namespace {

std::vector<fs::path> import_folders(const std::string& interpreter) {
  const std::string command =
      shell_word(interpreter) +
      R"( -c 'import sys; print(*filter(None, sys.path), sep="\n")' 2>/dev/null </dev/null)";
  std::string printed;
  // NOLINTNEXTLINE(bugprone-command-processor, cert-env33-c): the user names the program.
  if (FILE* pipe = popen(command.c_str(), "re")) {
    for (int next = fgetc(pipe); next != EOF; next = fgetc(pipe))
      printed += static_cast<char>(next);
    pclose(pipe);
  }
  std::vector<fs::path> folders;
  std::istringstream lines(printed);
  for (std::string line; std::getline(lines, line);) folders.emplace_back(line);
  return folders;
}

}  // namespace

std::optional<fs::path> find_python_package(const std::string& name,
                                            const std::string& interpreter) {
  const char* usual = std::getenv("ONNX_PARITY_PYTHON");
  const std::string program = !interpreter.empty() ? interpreter
                              : usual != nullptr   ? usual
                                                   : "python3";
  static std::map<std::string, std::vector<fs::path>> known;
  if (!known.contains(program)) known[program] = import_folders(program);
  require(interpreter.empty() || !known[program].empty(), "cannot run the interpreter ",
          interpreter);
  for (const fs::path& folder : known[program]) {
    std::error_code absent;
    if (fs::is_directory(folder / name, absent)) return folder / name;
  }
  return std::nullopt;
}

std::vector<fs::path> files_starting(const fs::path& folder, std::string_view start) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent)) {
    if (file.filename().string().starts_with(start)) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace parity
