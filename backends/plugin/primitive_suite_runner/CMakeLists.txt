add_executable(onnx-parity-primitives main.cpp)
set_target_properties(onnx-parity-primitives PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
target_compile_options(onnx-parity-primitives PRIVATE ${PARITY_COMPILE_OPTIONS} -O0)
target_link_libraries(onnx-parity-primitives PRIVATE parity_external parity_primitive_suite)
add_executable(OnnxParity::onnx-parity-primitives ALIAS onnx-parity-primitives)
