find_package(absl CONFIG REQUIRED)

parity_library(hunt)
target_link_libraries(parity_hunt PUBLIC parity_graphs parity_run PRIVATE absl::strings)
# The backends take nearly all of the time, so more would only slow the build.
target_compile_options(parity_hunt PRIVATE -O1)
target_compile_definitions(parity_hunt PRIVATE ONNX_PARITY_VERSION="${PROJECT_VERSION}")
parity_tests(hunt parity_hunt parity_cpu)
