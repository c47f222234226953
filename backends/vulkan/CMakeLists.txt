find_package(Vulkan 1.3.272 REQUIRED COMPONENTS glslc)
find_path(VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma REQUIRED)

# The Vulkan loader does not search the prefix path, so the backend tells it about these two.
find_file(LAVAPIPE_MANIFEST NAMES lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json lvp_icd.json
          PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
          PATH_SUFFIXES share/vulkan/icd.d NO_DEFAULT_PATH)
find_path(VALIDATION_LAYER_DIR VkLayer_khronos_validation.json
          PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
          PATH_SUFFIXES share/vulkan/explicit_layer.d NO_DEFAULT_PATH)

# A driver reads all of a module even when it has the pipeline cached. So these two large shaders
# are compiled once for each UnaryOp and BinaryOp, and the rest take their op at run time.
set(ops_of_unary 25)
set(ops_of_binary 13)

# Each module becomes one row of the table in shader_code.cpp.
file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
foreach(shader IN LISTS shaders)
  cmake_path(GET shader STEM name)
  set(ops kAnyOp)
  if(ops_of_${name})
    set(ops "")
    math(EXPR last "${ops_of_${name}} - 1")
    foreach(op RANGE ${last})
      list(APPEND ops ${op})
    endforeach()
  endif()
  foreach(op IN LISTS ops)
    set(module ${name}_${op})
    set(words "${CMAKE_CURRENT_BINARY_DIR}/${module}.inc")
    add_custom_command(
      OUTPUT "${words}"
      COMMAND Vulkan::glslc --target-env=vulkan1.2 -O -Werror -mfmt=c -MD -MF "${words}.d"
              "$<$<BOOL:${ops_of_${name}}>:-DFIXED_OP=${op}>" -o "${words}" "${shader}"
      DEPENDS "${shader}"
      DEPFILE "${words}.d"
      COMMENT "Compiling shader ${module}"
      COMMAND_EXPAND_LISTS)
    list(APPEND compiled_shaders "${words}")
    string(APPEND arrays "constexpr uint32_t k_${module}[] =\n#include \"${module}.inc\"\n;\n")
    string(APPEND rows "{\"${name}\", ${op}, k_${module}},\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT shader_table.inc
     CONTENT "${arrays}constexpr Shader kShaders[] = {\n${rows}};\n")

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
