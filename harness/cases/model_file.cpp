#include "cases/model_file.h"

#include <onnx/defs/parser.h>
#include <onnx/onnx_pb.h>

#include <fstream>

#include "cases/discover.h"
#include "graph/validate.h"

namespace parity {
namespace {

std::string first_line_of(const fs::path& path) {
  std::string line(64, '\0');
  std::ifstream(path).get(line.data(), std::ssize(line));
  return line;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

}  // namespace

void read_message(const fs::path& path, google::protobuf::MessageLite& message) {
  std::ifstream file(path, std::ios::binary);
  require<Invalid>(file.is_open(), "the file is missing or unreadable");
  require<Invalid>(file.peek() != EOF, "the file is empty");
  if (message.ParseFromIstream(&file)) return;
  require<Invalid>(!first_line_of(path).starts_with("version https://git-lfs"),
                   "this is a Git LFS pointer: fetch the file with `git lfs pull`");
  fail<Invalid>("the file is cut short, or is not an ", message.GetTypeName());
}

Model parse_model(const std::string& text) {
  const std::string source(without_byte_order_mark(text));
  auto proto = std::make_shared<onnx::ModelProto>();
  try {
    onnx::OnnxParser parser(source.c_str());
    const auto status = parser.Parse(*proto);
    require<Invalid>(status.IsOK(), status.ErrorMessage());
    require<Invalid>(parser.EndOfInput(), "there is text after the model");
  } catch (const std::logic_error& error) {
    fail<Invalid>("a number cannot be read: ", error.what());
  }
  validate_model(*proto);
  return {std::move(proto)};
}

Model read_model(const fs::path& path) {
  Model model = naming_file(path.filename(), [&]() -> Model {
    if (path.extension() == kTextModelExtension) return parse_model(read_file(path));
    auto proto = std::make_shared<onnx::ModelProto>();
    read_message(path, *proto);
    validate_model(*proto);
    return {.proto = std::move(proto), .file = path};
  });
  model.folder = path.parent_path();
  return model;
}

}  // namespace parity
