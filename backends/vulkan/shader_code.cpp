#include "vulkan/shader_code.h"

#include "core/error.h"

namespace parity::vulkan {
namespace {

constexpr uint32_t kAnyOp = UINT32_MAX;

struct Shader {
  std::string_view name;
  uint32_t op;
  std::span<const uint32_t> code;
};

#include "shader_table.inc"

}  // namespace

std::span<const uint32_t> shader_code(const Kernel& kernel) {
  for (const Shader& shader : kShaders) {
    if (shader.name != kernel.shader) continue;
    if (shader.op == kAnyOp || shader.op == kernel.op) return shader.code;
  }
  fail("there is no shader ", kernel.shader, " for op ", kernel.op);
}

}  // namespace parity::vulkan
