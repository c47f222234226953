parity_library(suite_cases)
target_link_libraries(parity_suite_cases PUBLIC parity_core GTest::gtest)
# Optimising GoogleTest's macros costs far more time than running them.
target_compile_options(parity_suite_cases PRIVATE -O0)

# Nothing calls a test, so the linker must be told to keep them all.
add_library(parity_suite INTERFACE)
target_link_libraries(parity_suite INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,parity_suite_cases>")
