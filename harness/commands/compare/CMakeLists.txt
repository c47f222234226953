find_package(re2 CONFIG REQUIRED)

parity_library(compare)
target_link_libraries(parity_compare PUBLIC parity_run PRIVATE parity_cpu re2::re2)
parity_tests(compare parity_compare)
