# Compiles each shader into modules, and makes each module a row of the table in shader_code.cpp.
# word.glsl says which modules a shader has.

# A driver reads all of a module even when it has the pipeline cached. So for 4-byte elements these
# two large shaders are compiled once for each UnaryOp and BinaryOp. The rest take their op at run time.
set(ops_of_unary 25)
set(ops_of_binary 13)

# The words after `label` in one of the shader's comments, or else `otherwise`.
function(parity_shader_list result shader label otherwise)
  file(STRINGS "${shader}" line REGEX "^// ${label}: ")
  string(REGEX MATCHALL "[0-9]+|double" words "${line}")
  if(NOT words)
    set(words "${otherwise}")
  endif()
  set(${result} "${words}" PARENT_SCOPE)
endfunction()

file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shaders})
foreach(shader IN LISTS shaders)
  cmake_path(GET shader STEM name)
  parity_shader_list(elements "${shader}" Elements 4)
  foreach(element IN LISTS elements)
    string(REPLACE double 8 bytes ${element})
    string(COMPARE EQUAL ${element} double doubles)
    parity_shader_list(results "${shader}" Results ${bytes})
    set(ops kAnyOp)
    if(ops_of_${name} AND bytes EQUAL 4)
      set(ops "")
      math(EXPR last "${ops_of_${name}} - 1")
      foreach(op RANGE ${last})
        list(APPEND ops ${op})
      endforeach()
    endif()
    foreach(result IN LISTS results)
      foreach(op IN LISTS ops)
        set(module ${name}_${element}_${result}_${op})
        set(words "${CMAKE_CURRENT_BINARY_DIR}/${module}.inc")
        add_custom_command(
          OUTPUT "${words}"
          COMMAND Vulkan::glslc --target-env=vulkan1.2 -O -Werror -mfmt=c -MD -MF "${words}.d"
                  -DBYTES=${bytes} -DRESULT_BYTES=${result} -DDOUBLES=${doubles}
                  "$<$<NOT:$<STREQUAL:${op},kAnyOp>>:-DFIXED_OP=${op}>" -o "${words}" "${shader}"
          DEPENDS "${shader}"
          DEPFILE "${words}.d"
          COMMENT "Compiling shader ${module}"
          COMMAND_EXPAND_LISTS)
        list(APPEND compiled_shaders "${words}")
        string(APPEND arrays "constexpr uint32_t k_${module}[] =\n#include \"${module}.inc\"\n;\n")
        string(APPEND rows "{\"${name}\", ${bytes}, ${result}, ${doubles} == 1, ${op}, k_${module}},\n")
      endforeach()
    endforeach()
  endforeach()
endforeach()
file(CONFIGURE OUTPUT shader_table.inc
     CONTENT "${arrays}constexpr Shader kShaders[] = {\n${rows}};\n")
