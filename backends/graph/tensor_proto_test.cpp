#include "graph/tensor_proto.h"

#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>

namespace parity {
namespace {

using testing::ElementsAre;

onnx::TensorProto vector_of(DType type, int64_t size) {
  onnx::TensorProto proto;
  proto.set_data_type(static_cast<int>(type));
  proto.add_dims(size);
  return proto;
}

TEST(TensorProto, UnpacksSubByteTypesFromTheLowBits) {
  onnx::TensorProto proto = vector_of(DType::Int4, 3);
  proto.set_raw_data("\xF1\x08");
  const HostTensor tensor = decode_tensor(proto, "");
  EXPECT_THAT(tensor.values<int64_t>(), ElementsAre(1, -1, -8));

  onnx::TensorProto again;
  encode_tensor(tensor, again);
  EXPECT_EQ(again.raw_data(), proto.raw_data());
}

TEST(TensorProto, ReadsTypedFields) {
  onnx::TensorProto halves = vector_of(DType::Float16, 1);
  halves.add_int32_data(0xC000);
  EXPECT_THAT(decode_tensor(halves, "").values<float>(), ElementsAre(-2));
  onnx::TensorProto words = vector_of(DType::UInt32, 1);
  words.add_uint64_data(UINT32_MAX);
  EXPECT_THAT(decode_tensor(words, "").values<int64_t>(), ElementsAre(UINT32_MAX));
}

TEST(TensorProto, DataOfTheWrongLengthIsInvalid) {
  onnx::TensorProto proto = vector_of(DType::Float32, 2);
  EXPECT_THROW(decode_tensor(proto, ""), Invalid);
  proto.set_raw_data("1234");
  EXPECT_THROW(decode_tensor(proto, ""), Invalid);
}

TEST(TensorProto, SparseIndicesArePositionsOrCoordinates) {
  onnx::SparseTensorProto sparse;
  sparse.add_dims(2);
  sparse.add_dims(2);
  encode_tensor(HostTensor::of<float>(DType::Float32, {1}, {5}), *sparse.mutable_values());
  const auto dense = [&](const Shape& shape, const Ints& indices) {
    encode_tensor(HostTensor::of(DType::Int64, shape, indices), *sparse.mutable_indices());
    return decode_sparse_tensor(sparse, "").values<float>();
  };
  EXPECT_THAT(dense({1}, {3}), ElementsAre(0, 0, 0, 5));
  EXPECT_THAT(dense({1, 2}, {1, 0}), ElementsAre(0, 0, 5, 0));
  EXPECT_THROW(dense({1}, {4}), Invalid);
}

}  // namespace
}  // namespace parity
