// Preloaded in front of the Vulkan loader, to stand in for what a real GPU does.
//
//   MOCK_LOSS_MARK  A file. The process that makes it loses its device at that submission.
//   MOCK_FOR_GOOD   That process then gets no device again.
//   MOCK_LOG        A file that gets the workgroups of each submission, which then run no shader.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): RTLD_NEXT needs it.
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define NEXT(name) ((PFN_##name)dlsym(RTLD_NEXT, #name))

static const int kSubmissionsBeforeLoss = 5;

static int submissions;
static int has_lost;
static VkQueue lost_queue;
static unsigned long groups;

VkResult vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDevice* device) {
  if (has_lost && getenv("MOCK_FOR_GOOD")) return VK_ERROR_DEVICE_LOST;
  lost_queue = VK_NULL_HANDLE;
  return NEXT(vkCreateDevice)(physical, info, allocator, device);
}

void vkCmdDispatchBase(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z, uint32_t width,
                       uint32_t height, uint32_t depth) {
  groups += (unsigned long)width * height * depth;
  if (getenv("MOCK_LOG")) return;
  NEXT(vkCmdDispatchBase)(commands, x, y, z, width, height, depth);
}

VkResult vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* submits, VkFence fence) {
  const char* mark = getenv("MOCK_LOSS_MARK");
  FILE* made = mark && ++submissions == kSubmissionsBeforeLoss ? fopen(mark, "wx") : NULL;
  if (made) {
    fclose(made);
    has_lost = 1;
    lost_queue = queue;
  }
  const char* log_path = getenv("MOCK_LOG");
  FILE* log = log_path ? fopen(log_path, "a") : NULL;
  if (log) {
    fprintf(log, "%lu\n", groups);
    fclose(log);
  }
  groups = 0;
  if (queue == lost_queue) return VK_ERROR_DEVICE_LOST;
  return NEXT(vkQueueSubmit)(queue, count, submits, fence);
}
