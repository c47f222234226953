#include "vulkan/storage.h"

#include <algorithm>

namespace parity::vulkan {

std::string_view name_of(Feature feature) {
  constexpr std::array kNames{"shaderInt64", "shaderFloat64", "storageBuffer16BitAccess",
                              "storageBuffer8BitAccess"};
  return kNames.at(static_cast<size_t>(feature));
}

std::span<const StorageOption> storage_options() {
  using enum DType;
  // Shaders take doubles apart as 64-bit integers.
  static const std::array<StorageOption, 4> kOptions{{
      {Int64, Int32, Int64, {Feature::Int64}},
      {Float64, Float32, Float64, {Feature::Float64, Feature::Int64}},
      {Float16, Float32, Float16, {Feature::Storage16}},
      {Bool, UInt32, UInt8, {Feature::Storage8}},
  }};
  return kOptions;
}

const StorageOption* option_that_widens(DType type) {
  const auto options = storage_options();
  const auto found =
      std::ranges::find(options, type == DType::UInt64 ? DType::Int64 : type, &StorageOption::type);
  return found != options.end() && bit_width(type) == 64 ? &*found : nullptr;
}

StorageTypes storage_types_with(const std::set<DType>& native) {
  StorageTypes types;
  for (const DType type : all_dtypes()) {
    if (is_float(type)) types.set(type, DType::Float32);
    if (is_integer(type)) types.set(type, DType::Int32);
  }
  for (const StorageOption& option : storage_options())
    types.set(option.type, native.contains(option.type) ? option.native : option.usual);
  types.set(DType::UInt32, DType::UInt32);
  types.set(DType::UInt64, native.contains(DType::Int64) ? DType::UInt64 : DType::UInt32);
  return types;
}

}  // namespace parity::vulkan
