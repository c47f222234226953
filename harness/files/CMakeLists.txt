find_package(nlohmann_json CONFIG REQUIRED)

parity_library(files)
target_link_libraries(parity_files PUBLIC parity_core nlohmann_json::nlohmann_json)
# With this, an error says at which key it lies.
target_compile_definitions(parity_files PUBLIC JSON_DIAGNOSTICS=1)
parity_tests(files parity_files)
