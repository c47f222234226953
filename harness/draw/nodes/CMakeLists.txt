parity_library(nodes)
target_link_libraries(parity_nodes PUBLIC parity_model)
# The oracles take nearly all of the time, so more would only slow the build.
target_compile_options(parity_nodes PRIVATE -O1)
