#include "cases/large_model.h"

#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>

#include <fstream>
#include <random>

#include "graph/tensor_proto.h"

namespace parity {
namespace {

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  std::ranges::generate(bytes, std::mt19937(count));
  return bytes;
}

std::string model_with_weights() {
  onnx::ModelProto model;
  model.set_producer_name("before the graph");
  model.add_opset_import()->set_version(18);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.add_node()->set_op_type("Abs");
  graph.add_output()->set_name("after the weights");
  for (const size_t size : {0, 5, 9'000'001}) {
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(str(size));
    tensor.set_raw_data(random_bytes(size));
    tensor.set_doc_string("after the bytes");
  }
  graph.add_initializer()->add_float_data(1);
  return model.SerializeAsString();
}

class LargeFile : public testing::Test {
 protected:
  ~LargeFile() override { fs::remove(path); }

  const fs::path path = fs::path(testing::TempDir()) / str("large_", getpid());
};

TEST_F(LargeFile, IsParsedAsProtobufWould) {
  const std::string once = model_with_weights();
  // Protobuf merges a message that comes twice, and keeps a field that it does not know.
  for (const std::string& bytes : {once, str(once, "\xF8\x07\x01", once)}) {
    write_file(path, bytes);
    onnx::ModelProto got;
    onnx::ModelProto want;
    ASSERT_TRUE(parse_large_model(path, got));
    ASSERT_TRUE(want.ParseFromString(bytes));
    EXPECT_TRUE(got.SerializeAsString() == want.SerializeAsString());
  }
}

TEST_F(LargeFile, IsRefusedWhenCutShortOrPadded) {
  const std::string whole = model_with_weights();
  for (const std::string& bytes :
       {whole.substr(0, whole.size() / 2), whole.substr(0, whole.size() - 1), whole + '\0'}) {
    write_file(path, bytes);
    onnx::ModelProto got;
    EXPECT_FALSE(parse_large_model(path, got));
    EXPECT_EQ(got.ByteSizeLong(), 0);
  }
}

TEST_F(LargeFile, HoldsExternalDataAtAnyOffset) {
  constexpr int64_t kLength = 1 << 20;
  const std::string bytes = random_bytes(kLength + 5004);
  write_file(path, bytes);
  for (const int offset : {0, 3, 4096, 5004}) {
    onnx::TensorProto proto;
    proto.set_data_type(onnx::TensorProto::FLOAT);
    proto.add_dims(kLength / 4);
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] :
         {std::pair("location", path.filename().string()), {"offset", str(offset)}}) {
      proto.add_external_data()->set_key(key);
      proto.mutable_external_data()->rbegin()->set_value(value);
    }
    const HostTensor tensor = decode_tensor(proto, path.parent_path());
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.bytes().data()) % alignof(float), 0);
    EXPECT_TRUE(std::ranges::equal(tensor.bytes(),
                                   std::as_bytes(std::span(bytes)).subspan(offset, kLength)));
    const std::string mapped = str(std::ifstream("/proc/self/maps").rdbuf());
    EXPECT_EQ(mapped.find(path.filename()) != std::string::npos, offset % 4 == 0);
  }
}

}  // namespace
}  // namespace parity
