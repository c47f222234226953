#include "vulkan/pipelines.h"

#include "vulkan/shader_code.h"

namespace parity::vulkan {
namespace {

// Numbers from the SPIR-V specification.
constexpr int kHeaderWords = 5;
constexpr uint32_t kOpEntryPoint = 15;
constexpr uint32_t kOpExecutionMode = 16;
constexpr uint32_t kOpCapability = 17;

struct FloatMode {
  uint32_t capability;
  uint32_t execution_mode;
};
constexpr FloatMode kDenormPreserve{4464, 4459};
constexpr FloatMode kSignedZeroInfNanPreserve{4466, 4461};
constexpr FloatMode kRoundingModeRte{4467, 4462};

// A module may name only the modes that the device has, so they are added here and not in GLSL.
void request(const FloatMode& mode, std::vector<uint32_t>& code) {
  auto instruction = code.begin() + kHeaderWords;
  while ((*instruction & 0xFFFF) != kOpEntryPoint) instruction += *instruction >> 16;
  const uint32_t entry_point = instruction[2];
  code.insert(instruction + (*instruction >> 16),
              {4 << 16 | kOpExecutionMode, entry_point, mode.execution_mode, 32});
  code.insert(code.begin() + kHeaderWords, {2 << 16 | kOpCapability, mode.capability});
}

std::vector<uint32_t> with_ieee_floats(std::span<const uint32_t> module,
                                       const vk::PhysicalDeviceFloatControlsProperties& device) {
  std::vector<uint32_t> code(module.begin(), module.end());
  if (device.shaderDenormPreserveFloat32) request(kDenormPreserve, code);
  if (device.shaderSignedZeroInfNanPreserveFloat32) request(kSignedZeroInfNanPreserve, code);
  if (device.shaderRoundingModeRTEFloat32) request(kRoundingModeRte, code);
  return code;
}

}  // namespace

Pipelines::Pipelines(const Context& context) : context_(context) {
  const vk::PushConstantRange range{vk::ShaderStageFlagBits::eCompute, 0, sizeof(Parameters)};
  layout_ = context.device().createPipelineLayoutUnique(
      {.pushConstantRangeCount = 1, .pPushConstantRanges = &range});
}

vk::Pipeline Pipelines::get(const Kernel& kernel) {
  vk::UniquePipeline& pipeline = pipelines_[kernel];
  if (!pipeline) pipeline = compile(kernel);
  return *pipeline;
}

vk::UniquePipeline Pipelines::compile(const Kernel& kernel) const {
  const std::vector<uint32_t> code =
      with_ieee_floats(shader_code(kernel), context_.float_controls());
  const vk::UniqueShaderModule module = context_.device().createShaderModuleUnique(
      {.codeSize = code.size() * sizeof(uint32_t), .pCode = code.data()});

  const std::array values{kernel.type, kernel.op};
  const std::array entries{vk::SpecializationMapEntry{0, 0, 4},
                           vk::SpecializationMapEntry{1, 4, 4}};
  const vk::SpecializationInfo constants{entries.size(), entries.data(), sizeof(values),
                                         values.data()};
  const vk::ComputePipelineCreateInfo info{.stage = {.stage = vk::ShaderStageFlagBits::eCompute,
                                                     .module = *module,
                                                     .pName = "main",
                                                     .pSpecializationInfo = &constants},
                                           .layout = *layout_};
  return context_.device().createComputePipelineUnique({}, info).value;
}

}  // namespace parity::vulkan
