find_package(re2 CONFIG REQUIRED)

parity_library(cases)
target_link_libraries(parity_cases
  PUBLIC parity_compare parity_files parity_graph
  PRIVATE parity_onnx re2::re2)
parity_tests(cases parity_cases parity_onnx)
