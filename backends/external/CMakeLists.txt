find_package(absl CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

file(READ python_bridge.py bridge)
file(CONFIGURE OUTPUT python_bridge.inc CONTENT "R\"python(@bridge@)python\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python_bridge.py)

parity_library(external)
target_include_directories(parity_external PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(parity_external
  PUBLIC parity_core
  PRIVATE parity_graph parity_onnx parity_plugin absl::strings nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
parity_tests(external parity_external parity_onnx)

# Unless the user chose a package, the library is the newer one that Python has, if any.
if(NOT onnxruntime_DIR AND NOT ONNX_PARITY_ONNXRUNTIME_LIBRARY)
  find_package(Python3 COMPONENTS Interpreter)
  file(GLOB wheel_library "${Python3_SITEARCH}/onnxruntime/capi/libonnxruntime.so.*")
endif()
set(ONNX_PARITY_ONNXRUNTIME_LIBRARY "${wheel_library}" CACHE FILEPATH
    "The ONNX Runtime library to bundle. Empty for that of the CMake package.")
find_package(onnxruntime 1.24 CONFIG)
if(onnxruntime_FOUND)
  add_subdirectory(onnxruntime_plugin)
endif()
