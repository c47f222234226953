find_package(absl CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(indicators CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(onnx-parity ${sources})
set_target_properties(onnx-parity PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
target_compile_options(onnx-parity PRIVATE ${PARITY_COMPILE_OPTIONS})
target_compile_definitions(onnx-parity PRIVATE ONNX_PARITY_VERSION="${PROJECT_VERSION}")
target_link_libraries(onnx-parity
  PRIVATE absl::strings parity_compare parity_cpu parity_generate parity_hunt parity_triage CLI11::CLI11 indicators::indicators)
add_executable(OnnxParity::onnx-parity ALIAS onnx-parity)
if(TARGET parity_onnxruntime)
  add_dependencies(onnx-parity parity_onnxruntime)
endif()
# CLI11 is slow to optimise. Not -O0: the linker would give the whole program this file's
# unoptimised copies of the standard library's templates.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)
