#pragma once

#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "core/storage_types.h"

// How the Vulkan backend holds each type.
namespace parity::vulkan {

// What a device must have for its shaders to hold elements that are not 32 bits.
enum class Feature : uint8_t { Int64, Float64, Storage16, Storage8 };
std::string_view name_of(Feature feature);

// A type whose storage the user chooses, as in int64=i64.
struct StorageOption {
  DType type;
  DType usual;
  DType native;
  std::vector<Feature> features;
};

std::span<const StorageOption> storage_options();
// The one that makes room for every value of `type`. Null if it has room already.
const StorageOption* option_that_widens(DType type);

// `native` has the types of the options that are on.
StorageTypes storage_types_with(const std::set<DType>& native);

}  // namespace parity::vulkan
