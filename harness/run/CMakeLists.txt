parity_library(run)
target_link_libraries(parity_run
  PUBLIC parity_cases parity_external parity_report parity_triage
  PRIVATE parity_autodiff parity_cpu parity_gradient parity_imitation parity_onnx parity_vulkan)
target_compile_definitions(parity_run PRIVATE
  ONNX_PARITY_VERSION="${PROJECT_VERSION}" PARITY_LIBRARY_FOLDER="${PARITY_LIBRARY_FOLDER}")
parity_tests(run parity_run parity_cpu)
