parity_library(ops)
target_link_libraries(parity_ops PUBLIC parity_core)
