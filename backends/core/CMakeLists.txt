parity_library(core)
parity_tests(core parity_core rapidcheck_gtest)
