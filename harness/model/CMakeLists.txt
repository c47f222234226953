parity_library(model)
target_link_libraries(parity_model PUBLIC parity_files parity_graph parity_imitation parity_onnx PRIVATE parity_cpu)
# Protobuf and the runs on cpu take nearly all of the time, so more would only slow the build.
target_compile_options(parity_model PRIVATE -O1)
parity_tests(model parity_model parity_cases)
