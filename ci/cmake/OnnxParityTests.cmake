# onnx_parity_add_tests(NAME
#   PLUGIN target | PRIMITIVES target | BACKEND spec
#   [CASES path...] [FILTER glob...] [OPTIONS key=value...] [EXPECTED folder] [ARGS argument...])
#
# Adds the test NAME, which runs the suite on a backend, and the target NAME_update_expected, which
# rewrites its known failures. PRIMITIVES is PLUGIN with one more test, NAME.primitives.
function(onnx_parity_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PLUGIN;PRIMITIVES;BACKEND;EXPECTED"
                        "CASES;FILTER;OPTIONS;ARGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "onnx_parity_add_tests(${name}) does not take: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set(spec ${arg_BACKEND})
  foreach(plugin IN ITEMS ${arg_PLUGIN} ${arg_PRIMITIVES})
    list(APPEND spec "plugin:$<TARGET_FILE:${plugin}>")
  endforeach()
  list(LENGTH spec count)
  if(NOT count EQUAL 1)
    message(FATAL_ERROR "onnx_parity_add_tests(${name}) needs one of PLUGIN, PRIMITIVES and BACKEND")
  endif()
  if(NOT DEFINED arg_EXPECTED)
    set(arg_EXPECTED expected)
  endif()

  set(options ${arg_OPTIONS})
  list(TRANSFORM options PREPEND "--backend-option=${name}.")
  list(TRANSFORM arg_FILTER PREPEND "--filter=")
  set(run "$<TARGET_FILE:OnnxParity::onnx-parity>" run ${arg_CASES}
      --backend "${name}=${spec}" ${options} ${arg_FILTER} --expected "${arg_EXPECTED}"
      --out "${CMAKE_CURRENT_BINARY_DIR}/onnx-parity/${name}" ${arg_ARGS})
  add_test(NAME ${name} COMMAND ${run} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  add_custom_target(${name}_update_expected COMMAND ${run} --update-expected
                    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL VERBATIM)

  if(DEFINED arg_PRIMITIVES)
    if(NOT TARGET OnnxParity::onnx-parity-primitives)
      message(FATAL_ERROR "PRIMITIVES needs an onnx-parity that was built with GoogleTest")
    endif()
    add_test(NAME ${name}.primitives
      COMMAND OnnxParity::onnx-parity-primitives "$<TARGET_FILE:${arg_PRIMITIVES}>" ${arg_OPTIONS})
  endif()
endfunction()
