cmake_minimum_required(VERSION 3.25)
project(OnnxParity VERSION 0.1.0 LANGUAGES CXX)

option(ONNX_PARITY_BUILD_TESTS "Build onnx-parity's own tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/ci/cmake")

if(ONNX_PARITY_BUILD_TESTS)
  enable_testing()
  find_package(GTest CONFIG REQUIRED)
endif()
include(ParityTargets)

add_subdirectory(backends/core)
if(ONNX_PARITY_BUILD_TESTS)
  add_subdirectory(backends/suite)
endif()
add_subdirectory(backends/cpu)
add_subdirectory(backends/vulkan)
add_subdirectory(backends/autodiff)

add_subdirectory(backends/ops)
add_subdirectory(backends/graph)
add_subdirectory(backends/external)

add_subdirectory(harness/files)
add_subdirectory(harness/compare)
add_subdirectory(harness/cases)
add_subdirectory(harness/report)
add_subdirectory(harness/triage)
add_subdirectory(harness/run)
add_subdirectory(harness/cli)

include(ParityBundle)
