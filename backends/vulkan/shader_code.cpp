#include "vulkan/shader_code.h"

#include "core/error.h"

namespace parity::vulkan {
namespace {

#include "shader_table.inc"

}  // namespace

std::span<const Shader> all_shaders() { return kShaders; }

const Shader& shader_for(const Kernel& kernel) {
  const bool holds_doubles = kernel.type == ElementType::Float && kernel.bytes == 8;
  const Shader* found = nullptr;
  for (const Shader& shader : kShaders) {
    const bool fits = shader.bytes == kernel.bytes && shader.result_bytes == kernel.result_bytes &&
                      (shader.op == kAnyOp || shader.op == kernel.op) &&
                      shader.name == kernel.shader;
    // A shader with no arithmetic has no module for doubles, and needs none.
    if (fits && (shader.has_doubles ? holds_doubles : found == nullptr)) found = &shader;
  }
  require<Unsupported>(found != nullptr, "there is no shader ", kernel.shader, " for op ",
                       kernel.op, " on elements of ", kernel.bytes, " bytes");
  return *found;
}

}  // namespace parity::vulkan
