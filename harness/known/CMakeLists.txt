parity_library(known)
target_link_libraries(parity_known PUBLIC parity_cases parity_report)
target_compile_options(parity_known PRIVATE -O1)
