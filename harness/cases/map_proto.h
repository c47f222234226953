#pragma once

#include <filesystem>

#include "core/value.h"

namespace onnx {
class MapProto;
class TypeProto;
}  // namespace onnx

namespace parity {

// A map as test data. Throws Invalid where a key repeats.
HostValue map_of_case(const HostTensor& keys, const HostTensor& values);
// Its keys count from 0, as numbers or as text.
HostValue numbered_map(int key_type, const HostTensor& values);

// An empty map takes the type of its values from `declared`.
HostValue decode_map(const onnx::MapProto& proto, const onnx::TypeProto& declared,
                     const std::filesystem::path& folder);
void encode_map(const HostValue::Map& map, onnx::MapProto& proto);

}  // namespace parity
