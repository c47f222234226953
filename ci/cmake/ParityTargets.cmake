# Each folder of code is one library. Its *_test.cpp files are one test program.

# Fused multiply-add would make results depend on the compiler's choices.
set(PARITY_COMPILE_OPTIONS -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
    -ffp-contract=off -fno-semantic-interposition)

# For shared libraries, in the build tree and once installed. It is ours alone, so that the copies
# of other projects' libraries there cannot shadow the system's.
set(PARITY_LIBRARY_FOLDER lib/onnx-parity)

# parity_library(NAME): builds parity_NAME from this folder. Headers are included as "folder/file.h".
function(parity_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  add_library(parity_${name} STATIC ${sources})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH parent)
  target_include_directories(parity_${name} PUBLIC "$<BUILD_INTERFACE:${parent}>")
  target_compile_features(parity_${name} PUBLIC cxx_std_20)
  target_compile_options(parity_${name} PRIVATE ${PARITY_COMPILE_OPTIONS})
endfunction()

# Highway compiles a file once for each instruction set. These gain too little over their neighbours.
find_package(hwy CONFIG REQUIRED)
function(parity_use_highway name)
  target_link_libraries(parity_${name} PRIVATE hwy::hwy)
  target_compile_definitions(parity_${name} PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")
endfunction()

# parity_tests(NAME LIBRARY...): builds NAME_test from this folder, and adds it as unit.NAME.
function(parity_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  if(NOT ONNX_PARITY_BUILD_TESTS OR NOT sources)
    return()
  endif()
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock_main)
  # Optimising GoogleTest's macros costs far more time than running them.
  target_compile_options(${name}_test PRIVATE ${PARITY_COMPILE_OPTIONS} -O0)
  target_compile_definitions(${name}_test PRIVATE ONNX_PARITY_BUNDLE="${PROJECT_BINARY_DIR}/share/onnx-parity")
  add_test(NAME unit.${name} COMMAND ${name}_test)
  if(rapidcheck_gtest IN_LIST ARGN)
    set_tests_properties(unit.${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=2000")
  endif()
endfunction()
