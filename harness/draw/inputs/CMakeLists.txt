find_package(re2 CONFIG REQUIRED)

parity_library(inputs)
target_link_libraries(parity_inputs PUBLIC parity_graphs PRIVATE re2::re2)
target_compile_options(parity_inputs PRIVATE -O1)
