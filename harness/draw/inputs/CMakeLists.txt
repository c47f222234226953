parity_library(inputs)
target_link_libraries(parity_inputs PUBLIC parity_graphs)
target_compile_options(parity_inputs PRIVATE -O1)
