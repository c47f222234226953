parity_library(compare)
target_link_libraries(parity_compare PUBLIC parity_run PRIVATE parity_cpu)
parity_tests(compare parity_compare)
