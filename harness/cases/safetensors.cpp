#include "cases/safetensors.h"

#include <onnx/onnx_pb.h>

#include <fstream>

#include "core/git_lfs.h"
#include "files/json.h"
#include "graph/tensor_proto.h"

namespace parity {
namespace {

// The format's own limit.
constexpr uint64_t kMostHeaderBytes = 100'000'000;

DType safetensors_type(const std::string& name) {
  using enum DType;
  static const std::map<std::string, DType> types{{"BOOL", Bool},
                                                  {"U8", UInt8},
                                                  {"I8", Int8},
                                                  {"U16", UInt16},
                                                  {"I16", Int16},
                                                  {"U32", UInt32},
                                                  {"I32", Int32},
                                                  {"U64", UInt64},
                                                  {"I64", Int64},
                                                  {"F16", Float16},
                                                  {"BF16", BFloat16},
                                                  {"F32", Float32},
                                                  {"F64", Float64},
                                                  {"F8_E4M3", Float8E4M3FN},
                                                  {"F8_E5M2", Float8E5M2},
                                                  {"F8_E4M3FNUZ", Float8E4M3FNUZ},
                                                  {"F8_E5M2FNUZ", Float8E5M2FNUZ},
                                                  {"F8_E8M0", Float8E8M0},
                                                  {"F4", Float4E2M1}};
  require<Invalid>(types.contains(name), "type \"", name, "\" cannot be read");
  return types.at(name);
}

// The length of a JSON header, the header, and then the tensors' bytes.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const fs::path& path) : file_(path, std::ios::binary) {
    require<Invalid>(file_.is_open() && fs::is_regular_file(path),
                     "the file is missing or unreadable");
    require<Invalid>(!is_lfs_pointer(path), "the file ", kIsLfsPointer);
    size_ = fs::file_size(path);
    uint64_t length = 0;
    file_.read(reinterpret_cast<char*>(&length), sizeof length);
    require<Invalid>(file_.good() && length <= std::min(kMostHeaderBytes, size_ - sizeof length),
                     "the file is cut short, or is not safetensors");
    header_ = Json::parse(bytes(sizeof length, length));
    data_start_ = sizeof length + length;
  }

  NamedArrays tensors() {
    require<Invalid>(header_.is_object(), "the header is not a JSON object");
    NamedArrays arrays;
    for (const auto& [name, entry] : header_.items()) {
      if (name != "__metadata__") arrays.emplace(name, tensor(name, entry));
    }
    return arrays;
  }

 private:
  HostTensor tensor(const std::string& name, const Json& entry) {
    onnx::TensorProto proto;
    proto.set_name(name);
    proto.set_data_type(static_cast<int>(safetensors_type(entry.at("dtype"))));
    for (const int64_t size : entry.at("shape").get<Ints>()) proto.add_dims(size);
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
    require<Invalid>(begin <= end && end <= size_ - data_start_, "the file is too short for \"",
                     name, "\"");
    proto.set_raw_data(bytes(data_start_ + begin, end - begin));
    return decode_tensor(proto, {});
  }

  std::string bytes(uint64_t start, uint64_t count) {
    std::string read(count, '\0');
    file_.seekg(static_cast<std::streamoff>(start)).read(read.data(), std::ssize(read));
    require<Invalid>(file_.good(), "the file cannot be read");
    return read;
  }

  std::ifstream file_;
  uint64_t size_ = 0;
  uint64_t data_start_ = 0;
  Json header_;
};

}  // namespace

NamedArrays read_safetensors(const fs::path& path) try {
  return SafetensorsFile(path).tensors();
} catch (const Json::exception& error) {
  fail<Invalid>("the header is broken: ", error.what());
}

}  // namespace parity
