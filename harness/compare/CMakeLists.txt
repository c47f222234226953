parity_library(compare)
target_link_libraries(parity_compare PUBLIC parity_core)
parity_use_highway(compare tally.cpp)
parity_tests(compare parity_compare rapidcheck_gtest)

add_executable(compare_benchmark EXCLUDE_FROM_ALL benchmark/main.cpp)
target_link_libraries(compare_benchmark PRIVATE parity_compare)
