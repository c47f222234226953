find_package(ONNX CONFIG REQUIRED)
# The harness links these too.
add_library(parity_onnx INTERFACE)
target_link_libraries(parity_onnx INTERFACE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

parity_library(graph)
# Nothing refers to an op's file, so only the whole archive keeps its registration.
target_link_libraries(parity_graph
  PUBLIC parity_core
  PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,parity_ops>" parity_onnx)
parity_tests(graph parity_graph parity_cpu parity_onnx)
