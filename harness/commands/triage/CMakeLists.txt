parity_library(triage)
target_link_libraries(parity_triage PUBLIC parity_run)
target_compile_options(parity_triage PRIVATE -O1)
