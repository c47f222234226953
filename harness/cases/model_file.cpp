#include "cases/model_file.h"

#include <fcntl.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <onnx/defs/parser.h>
#include <onnx/onnx_pb.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include "cases/discover.h"
#include "cases/large_model.h"
#include "cases/linked_data.h"
#include "core/git_lfs.h"
#include "graph/missing_imports.h"
#include "graph/nesting.h"
#include "graph/node_order.h"
#include "graph/validate.h"

namespace parity {
namespace {

constexpr int kBytesPerRead = 1 << 16;
// Well past what the limit on subgraphs lets a model have.
constexpr int kMaxBracketDepth = 4 * kMaxSubgraphDepth;

// ONNX's parser recurses with no limit of its own, until the stack runs out.
void check_brackets(std::string_view text) {
  static const RE2 token(R"re("(?:[^"\\]|\\(?s:.))*"|#.*|=>|([<({])|([>)}]))re", RE2::Latin1);
  int depth = 0;
  for (std::string_view opens, closes; RE2::FindAndConsume(&text, token, &opens, &closes);) {
    depth += static_cast<int>(opens.size()) - static_cast<int>(closes.size());
    require<Invalid>(depth <= kMaxBracketDepth, "subgraphs or types nest past the limit of ",
                     kMaxSubgraphDepth);
  }
}

// The faults that converters leave and runtimes put up with. Returns a warning for each one mended.
Warnings mend(onnx::ModelProto& proto) {
  check_nesting(proto);
  Warnings mended = add_missing_imports(proto);
  if (put_nodes_in_order(proto))
    mended.emplace_back(
        "the nodes are out of order, which ONNX forbids; every backend gets them sorted");
  return mended;
}

// Mending is tried only on a model that is refused, so that a sound one pays nothing for it.
Model validated(const std::shared_ptr<onnx::ModelProto>& proto, const fs::path& folder,
                const fs::path& file, Warnings* warnings) {
  Model model{proto, folder, file};
  try {
    validate_model(*proto, folder);
  } catch (const Invalid&) {
    const Warnings mended = mend(*proto);
    if (mended.empty()) throw;
    validate_model(*proto, folder);
    if (warnings != nullptr) warnings->insert(warnings->end(), mended.begin(), mended.end());
    model.file.clear();
  }
  if (bypass_links(*proto, model.folder)) model.file.clear();
  return model;
}

Model read_binary_model(const fs::path& path, Warnings* warnings) {
  auto proto = std::make_shared<onnx::ModelProto>();
  try {
    if (!parse_large_model(path, *proto)) read_message(path, *proto);
  } catch (const Invalid&) {
    // Protobuf gives up on deep nesting without saying so. What it had read by then tells.
    check_nesting(*proto);
    throw;
  }
  const fs::path file = path_beside_its_data(*proto, path);
  return validated(proto, file.parent_path(), file, warnings);
}

}  // namespace

void read_message(const fs::path& path, google::protobuf::MessageLite& message) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  google::protobuf::io::FileInputStream file(descriptor, kBytesPerRead);
  file.SetCloseOnDelete(descriptor >= 0);
  struct stat status{};
  require<Invalid>(fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode),
                   "the file is missing or unreadable");
  require<Invalid>(status.st_size > 0, "the file is empty");
  require<Invalid>(status.st_size <= INT32_MAX,
                   "the file is past protobuf's limit of 2 GB: keep its tensors as external data");
  if (message.ParseFromBoundedZeroCopyStream(&file, static_cast<int>(status.st_size))) return;
  require<Invalid>(!is_lfs_pointer(path), "the file ", kIsLfsPointer);
  fail<Invalid>("the file is cut short, or is not an ", message.GetTypeName());
}

Model parse_model(const std::string& text, const fs::path& folder, Warnings* warnings) {
  check_brackets(text);
  auto proto = std::make_shared<onnx::ModelProto>();
  try {
    onnx::OnnxParser parser(text.c_str());
    const auto status = parser.Parse(*proto);
    require<Invalid>(status.IsOK(), status.ErrorMessage());
    require<Invalid>(parser.EndOfInput(), "there is text after the model");
  } catch (const std::logic_error& error) {
    fail<Invalid>("a number cannot be read: ", error.what());
  }
  return validated(proto, folder, {}, warnings);
}

Model read_model(const fs::path& path, Warnings* warnings) {
  return naming_file(path.filename(), [&] {
    if (path.extension() != kTextModelExtension) return read_binary_model(path, warnings);
    return parse_model(read_text(path), path.parent_path(), warnings);
  });
}

}  // namespace parity
