# All that a plugin needs.
add_library(parity_plugin_header INTERFACE)
target_include_directories(parity_plugin_header INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
set_target_properties(parity_plugin_header PROPERTIES EXPORT_NAME plugin)
add_library(OnnxParity::plugin ALIAS parity_plugin_header)

parity_library(plugin)
target_link_libraries(parity_plugin
  PUBLIC parity_core parity_plugin_header
  PRIVATE parity_cpu parity_graph parity_onnx)
target_compile_definitions(parity_plugin PRIVATE ONNX_PARITY_VERSION="${PROJECT_VERSION}")
parity_tests(plugin parity_plugin parity_cpu parity_graph)

# All that a set of primitives needs, as one shared library, so that its users need none of the
# packages that it is built from.
set(parts parity_autodiff parity_core parity_cpu parity_graph parity_plugin)
add_library(parity_primitives SHARED $<TARGET_OBJECTS:parity_plugin>)
target_link_libraries(parity_primitives PUBLIC parity_plugin_header PRIVATE ${parts})
target_include_directories(parity_primitives INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends>" "$<INSTALL_INTERFACE:include/onnx-parity>")
target_compile_features(parity_primitives INTERFACE cxx_std_20)
list(REMOVE_ITEM parts parity_plugin)
list(JOIN parts "," whole)
set_target_properties(parity_primitives PROPERTIES
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,${whole}"
  EXPORT_NAME primitives
  OUTPUT_NAME onnx_parity
  SOVERSION ${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARITY_LIBRARY_FOLDER}")
add_library(OnnxParity::primitives ALIAS parity_primitives)

if(TARGET parity_primitive_suite)
  add_subdirectory(primitive_suite_runner)
endif()
