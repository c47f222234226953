find_package(nlohmann_json CONFIG REQUIRED)

parity_library(files)
target_link_libraries(parity_files PUBLIC parity_core nlohmann_json::nlohmann_json)
parity_tests(files parity_files)
