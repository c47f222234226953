find_package(Vulkan 1.3.272 REQUIRED COMPONENTS glslc)
find_path(VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma REQUIRED)

# The Vulkan loader does not search the prefix path, so the backend tells it about these two.
find_file(LAVAPIPE_MANIFEST NAMES lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json lvp_icd.json
          PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
          PATH_SUFFIXES share/vulkan/icd.d NO_DEFAULT_PATH)
find_path(VALIDATION_LAYER_DIR VkLayer_khronos_validation.json
          PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
          PATH_SUFFIXES share/vulkan/explicit_layer.d NO_DEFAULT_PATH)

include(shaders/Compile.cmake)

parity_library(vulkan)
add_custom_target(parity_shaders DEPENDS ${compiled_shaders})
add_dependencies(parity_vulkan parity_shaders)
# It defines the allocator's code, which needs to be the first to include that header.
set_source_files_properties(vma.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(parity_vulkan PUBLIC parity_core PRIVATE Vulkan::Vulkan)
target_include_directories(parity_vulkan PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(parity_vulkan SYSTEM PRIVATE "${VMA_INCLUDE_DIR}")
target_compile_definitions(parity_vulkan PRIVATE
  PARITY_LAVAPIPE_MANIFEST="${LAVAPIPE_MANIFEST}"
  PARITY_VALIDATION_LAYER_DIR="${VALIDATION_LAYER_DIR}")
parity_tests(vulkan parity_vulkan parity_primitive_suite Vulkan::Vulkan)
