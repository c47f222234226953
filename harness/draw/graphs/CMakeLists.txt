parity_library(graphs)
target_link_libraries(parity_graphs PUBLIC parity_cases parity_judge parity_nodes parity_report PRIVATE parity_cpu)
# Protobuf and the runs on cpu take nearly all of the time, so more would only slow the build.
target_compile_options(parity_graphs PRIVATE -O1)

parity_tests(graphs parity_graphs parity_cpu)
