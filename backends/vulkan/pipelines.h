#pragma once

#include <map>
#include <set>

#include "vulkan/context.h"
#include "vulkan/kernel.h"

namespace parity::vulkan {

// Compiles each kernel on first use. All share one layout: push constants, and no descriptors.
class Pipelines {
 public:
  explicit Pipelines(const Context& context);

  vk::PipelineLayout layout() const { return *layout_; }
  vk::Pipeline get(const Kernel& kernel);
  std::set<std::string_view> shaders() const;

 private:
  vk::UniquePipeline compile(const Kernel& kernel) const;

  const Context& context_;
  vk::UniquePipelineLayout layout_;
  std::map<Kernel, vk::UniquePipeline> pipelines_;
};

}  // namespace parity::vulkan
