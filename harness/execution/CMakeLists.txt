find_package(absl CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)

parity_library(execution)
target_link_libraries(parity_execution
  PUBLIC parity_cases parity_external parity_judge parity_report
  PRIVATE parity_autodiff parity_cpu parity_vulkan absl::strings re2::re2)
target_compile_definitions(parity_execution PRIVATE PARITY_LIBRARY_FOLDER="${PARITY_LIBRARY_FOLDER}")
target_compile_options(parity_execution PRIVATE -O1)
parity_tests(execution parity_execution parity_cpu)
