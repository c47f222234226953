find_package(nlohmann_json CONFIG REQUIRED)

parity_library(external)
target_link_libraries(parity_external
  PUBLIC parity_core
  PRIVATE parity_onnx nlohmann_json::nlohmann_json)
parity_tests(external parity_external parity_onnx)
