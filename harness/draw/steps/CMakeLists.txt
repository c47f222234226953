find_package(re2 CONFIG REQUIRED)

parity_library(steps)
target_link_libraries(parity_steps PUBLIC parity_inputs PRIVATE re2::re2)
target_compile_options(parity_steps PRIVATE -O1)
