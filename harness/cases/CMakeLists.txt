find_package(miniz CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)

parity_library(cases)
target_link_libraries(parity_cases
  PUBLIC parity_elements parity_model
  PRIVATE parity_cpu parity_onnx miniz::miniz re2::re2 utf8proc::utf8proc)
parity_tests(cases parity_cases parity_onnx)
