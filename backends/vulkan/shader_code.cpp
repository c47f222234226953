#include "vulkan/shader_code.h"

#include "core/error.h"

namespace parity::vulkan {
namespace {

struct Shader {
  std::string_view name;
  std::span<const uint32_t> code;
};

#include "shader_table.inc"

}  // namespace

std::span<const uint32_t> shader_code(std::string_view name) {
  for (const Shader& shader : kShaders) {
    if (shader.name == name) return shader.code;
  }
  fail("there is no shader named ", name);
}

}  // namespace parity::vulkan
