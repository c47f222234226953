// The one copy of the Vulkan Memory Allocator's code. It calls nothing newer than Vulkan 1.2.
#define VMA_IMPLEMENTATION
#define VMA_VULKAN_VERSION 1002000
#define VMA_STATS_STRING_ENABLED 0
#include <vk_mem_alloc.h>
