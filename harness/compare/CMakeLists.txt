parity_library(compare)
target_link_libraries(parity_compare PUBLIC parity_core)
parity_tests(compare parity_compare)
