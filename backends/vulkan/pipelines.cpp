#include "vulkan/pipelines.h"

#include "vulkan/float_controls.h"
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
void request(const FloatMode& mode, uint32_t width, std::vector<uint32_t>& code) {
  auto instruction = code.begin() + kHeaderWords;
  while ((*instruction & 0xFFFF) != kOpEntryPoint) instruction += *instruction >> 16;
  const uint32_t entry_point = instruction[2];
  code.insert(instruction + (*instruction >> 16),
              {4 << 16 | kOpExecutionMode, entry_point, mode.execution_mode, width});
  code.insert(code.begin() + kHeaderWords, {2 << 16 | kOpCapability, mode.capability});
}

std::vector<uint32_t> with_ieee_floats(const Shader& shader,
                                       const vk::PhysicalDeviceFloatControlsProperties& device) {
  std::vector<uint32_t> code(shader.code.begin(), shader.code.end());
  const auto request_if = [&](const FloatMode& mode,
                              vk::ShaderFloatControlsIndependence independence,
                              const WidthSupport& support) {
    for (const uint32_t width :
         widths_for_mode(shader.has_doubles ? 64 : 32, independence, support))
      request(mode, width, code);
  };
  request_if(kDenormPreserve, device.denormBehaviorIndependence,
             {device.shaderDenormPreserveFloat16, device.shaderDenormPreserveFloat32,
              device.shaderDenormPreserveFloat64});
  request_if(
      kSignedZeroInfNanPreserve, vk::ShaderFloatControlsIndependence::eAll,
      {device.shaderSignedZeroInfNanPreserveFloat16, device.shaderSignedZeroInfNanPreserveFloat32,
       device.shaderSignedZeroInfNanPreserveFloat64});
  request_if(kRoundingModeRte, device.roundingModeIndependence,
             {device.shaderRoundingModeRTEFloat16, device.shaderRoundingModeRTEFloat32,
              device.shaderRoundingModeRTEFloat64});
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

std::set<std::string_view> Pipelines::shaders() const {
  std::set<std::string_view> names;
  for (const auto& [kernel, pipeline] : pipelines_) names.insert(kernel.shader);
  return names;
}

vk::UniquePipeline Pipelines::compile(const Kernel& kernel) const {
  const std::vector<uint32_t> code =
      with_ieee_floats(shader_for(kernel), context_.float_controls());
  const vk::UniqueShaderModule module = context_.device().createShaderModuleUnique(
      {.codeSize = code.size() * sizeof(uint32_t), .pCode = code.data()});

  const std::array values{static_cast<uint32_t>(kernel.type), kernel.op, kernel.other_bytes};
  const std::array entries{vk::SpecializationMapEntry{0, 0, 4}, vk::SpecializationMapEntry{1, 4, 4},
                           vk::SpecializationMapEntry{2, 8, 4}};
  const vk::SpecializationInfo constants{entries.size(), entries.data(), sizeof(values),
                                         values.data()};
  const vk::ComputePipelineCreateInfo info{.flags = vk::PipelineCreateFlagBits::eDispatchBase,
                                           .stage = {.stage = vk::ShaderStageFlagBits::eCompute,
                                                     .module = *module,
                                                     .pName = "main",
                                                     .pSpecializationInfo = &constants},
                                           .layout = *layout_};
  return context_.device().createComputePipelineUnique({}, info).value;
}

}  // namespace parity::vulkan
