# An ordinary plugin: it uses the public headers, and nothing else of this project.
add_library(parity_onnxruntime MODULE plugin.cpp values.cpp)
target_compile_options(parity_onnxruntime PRIVATE ${PARITY_COMPILE_OPTIONS})
target_link_libraries(parity_onnxruntime PRIVATE OnnxParity::plugin onnxruntime::onnxruntime)
# Some packages keep the headers where they lie in ONNX Runtime's sources.
get_target_property(headers onnxruntime::onnxruntime INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(parity_onnxruntime SYSTEM PRIVATE "${headers}/core/session")
set_target_properties(parity_onnxruntime PROPERTIES
  PREFIX ""
  OUTPUT_NAME onnxruntime_plugin
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARITY_LIBRARY_FOLDER}")
