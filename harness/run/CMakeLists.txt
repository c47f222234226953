parity_library(run)
target_link_libraries(parity_run
  PUBLIC parity_cases parity_external parity_report
  PRIVATE parity_autodiff parity_cpu parity_gradient parity_onnx parity_triage parity_vulkan)
parity_tests(run parity_run parity_cpu)
