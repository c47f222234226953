# The program finds its suites and known failures in ../share/onnx-parity. In the build tree those
# are links, so an edited case or an updated known failure needs no rebuild.

find_path(ONNX_PARITY_OFFICIAL_SUITE node/test_abs/model.onnx
  PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
  PATH_SUFFIXES share/onnx-suite
  DOC "ONNX's test suite, as ci/environment/write_official_suite.py writes it"
  REQUIRED)

set(bundle "${PROJECT_BINARY_DIR}/share/onnx-parity")
file(MAKE_DIRECTORY "${bundle}")
file(CREATE_LINK "${ONNX_PARITY_OFFICIAL_SUITE}" "${bundle}/onnx" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/models" "${bundle}/models" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/patterns" "${bundle}/patterns" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/expected" "${bundle}/expected" SYMBOLIC)

# The suite `microsoft` is written from its formulas.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB formulas CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/expected/oracle/microsoft_ops/*.py")
add_custom_command(OUTPUT microsoft_suite.stamp
  COMMAND Python3::Interpreter -B -m microsoft_ops.suite "${bundle}"
  COMMAND "${CMAKE_COMMAND}" -E touch "${PROJECT_BINARY_DIR}/microsoft_suite.stamp"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/expected/oracle"
  DEPENDS ${formulas}
  COMMENT "Writing the suite of com.microsoft")
add_custom_target(parity_microsoft_suite DEPENDS microsoft_suite.stamp)
add_dependencies(onnx-parity parity_microsoft_suite)

# `python:MODULE` finds these from any folder.
set(python_backends backends/examples/reference_backend.py adapters/python/opencv_backend.py
  adapters/python/openvino_backend.py)
set(python_folder "${PROJECT_BINARY_DIR}/${PARITY_LIBRARY_FOLDER}/python")
file(MAKE_DIRECTORY "${python_folder}")
foreach(module IN LISTS python_backends)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${module}" "${python_folder}/${name}" SYMBOLIC)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(ParityInstall)
endif()
