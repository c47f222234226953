parity_library(triage)
target_link_libraries(parity_triage
  PUBLIC parity_bounds parity_cases parity_external parity_report
  PRIVATE parity_onnx)
parity_tests(triage parity_triage parity_cpu parity_onnx parity_vulkan)
