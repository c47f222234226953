#include "core/host_tensor.h"

#include <gtest/gtest.h>

#include <cfloat>

#include "core/storage_types.h"

namespace parity {
namespace {

TEST(HostTensor, NarrowerStorageSaturates) {
  const auto wide = HostTensor::of<int64_t>(DType::Int64, {3}, {INT64_MIN, 7, 5'000'000'000});
  EXPECT_EQ(wide.stored_as(DType::Int32).values<int64_t>(), (Ints{INT32_MIN, 7, INT32_MAX}));
  EXPECT_EQ(wide.stored_as(DType::Int4).values<int64_t>(), (Ints{-8, 7, 7}));

  const auto doubles = HostTensor::of<double>(DType::Float64, {2}, {1e200, INFINITY});
  EXPECT_EQ(doubles.values<float>(), (std::vector<float>{FLT_MAX, INFINITY}));
}

TEST(HostTensor, FindsTheLargestValueThatDoesNotFit) {
  const auto doubles = HostTensor::of<double>(DType::Float64, {3}, {1e-300, 0.1, -1e200});
  EXPECT_EQ(doubles.largest_misfit(DType::Float32).value().to_string(), "-1e+200");
  EXPECT_FALSE(HostTensor::of<double>(DType::Float64, {1}, {0.1}).largest_misfit(DType::Float32));
}

TEST(StorageTypes, NarrowsOnlyWhereValuesAreLost) {
  StorageTypes storage;
  storage.set(DType::Int64, DType::Int32);
  storage.set(DType::Int8, DType::Int32);
  storage.set(DType::UInt32, DType::Int32);
  storage.set(DType::Bool, DType::UInt32);
  EXPECT_TRUE(storage.narrows(DType::Int64));
  EXPECT_TRUE(storage.narrows(DType::UInt32));
  EXPECT_FALSE(storage.narrows(DType::Int8));
  EXPECT_FALSE(storage.narrows(DType::Bool));
  EXPECT_FALSE(storage.narrows(DType::Float64));
}

}  // namespace
}  // namespace parity
