parity_library(compare)
target_link_libraries(parity_compare PUBLIC parity_core)
parity_use_highway(compare)
parity_tests(compare parity_compare)
