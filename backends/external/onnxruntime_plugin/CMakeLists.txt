# An ordinary plugin: it uses the public headers, and nothing else of this project. It opens
# ONNX Runtime as it starts, so that a user can name another library.
add_library(parity_onnxruntime MODULE library.cpp plugin.cpp provider.cpp values.cpp)
target_compile_options(parity_onnxruntime PRIVATE ${PARITY_COMPILE_OPTIONS})
target_compile_definitions(parity_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
target_link_libraries(parity_onnxruntime PRIVATE OnnxParity::plugin nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# Some packages keep the headers where they lie in ONNX Runtime's sources.
get_target_property(headers onnxruntime::onnxruntime INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(parity_onnxruntime SYSTEM PRIVATE "${headers}" "${headers}/core/session")
set(folder "${PROJECT_BINARY_DIR}/${PARITY_LIBRARY_FOLDER}")
set_target_properties(parity_onnxruntime PROPERTIES
  PREFIX ""
  OUTPUT_NAME onnxruntime_plugin
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${folder}")

set(library "${ONNX_PARITY_ONNXRUNTIME_LIBRARY}")
if(NOT library)
  get_target_property(library onnxruntime::onnxruntime LOCATION)
endif()
file(REAL_PATH "${library}" library)
set(PARITY_ONNXRUNTIME_FILE "${library}" CACHE INTERNAL "")
file(MAKE_DIRECTORY "${folder}")
file(CREATE_LINK "${library}" "${folder}/libonnxruntime.so" SYMBOLIC)
