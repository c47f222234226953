parity_library(generate)
target_link_libraries(parity_generate PUBLIC parity_execution parity_graphs)
# The oracles take nearly all of the time, so more would only slow the build.
target_compile_options(parity_generate PRIVATE -O1)

parity_tests(generate parity_generate parity_run parity_cpu parity_plugin)
if(TARGET generate_test AND TARGET parity_onnxruntime)
  add_dependencies(generate_test parity_onnxruntime)
  target_compile_definitions(generate_test
    PRIVATE ONNX_PARITY_ONNXRUNTIME="$<TARGET_FILE:parity_onnxruntime>")
endif()
