# A project of its own, as a backend's would be. docs/add-a-backend.md walks through it.
cmake_minimum_required(VERSION 3.25)
project(OnnxParityExamples LANGUAGES C CXX)
enable_testing()

if(DEFINED ONNX_PARITY_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(OnnxParity GIT_REPOSITORY "${ONNX_PARITY_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(OnnxParity)
else()
  find_package(OnnxParity 0.2 REQUIRED)
endif()

add_library(tiny_plugin MODULE tiny_plugin.c)
target_link_libraries(tiny_plugin PRIVATE OnnxParity::plugin)
onnx_parity_add_tests(tiny PLUGIN tiny_plugin FILTER "*/test_neg" "*/test_relu" "models/relu")

add_library(own_matmul MODULE own_matmul.cpp)
target_link_libraries(own_matmul PRIVATE OnnxParity::primitives)
onnx_parity_add_tests(matmul PRIMITIVES own_matmul)

onnx_parity_add_tests(reference BACKEND python:reference_backend FILTER "onnx/simple/*")
