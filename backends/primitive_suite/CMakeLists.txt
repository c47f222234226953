parity_library(primitive_suite_cases)
target_link_libraries(parity_primitive_suite_cases PUBLIC parity_core GTest::gtest)
# Optimising GoogleTest's macros costs far more time than running them.
target_compile_options(parity_primitive_suite_cases PRIVATE -O0)

# Nothing calls a test, so the linker must be told to keep them all.
add_library(parity_primitive_suite INTERFACE)
target_link_libraries(parity_primitive_suite INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,parity_primitive_suite_cases>")
