# Each folder of code is one library. Its *_test.cpp files are one test program.

# Parsing headers is most of the build's time, so each folder is compiled as one unit. The files of
# a folder therefore cannot reuse each other's private names. The lint preset turns this off.
option(ONNX_PARITY_UNITY_BUILD "Compile each folder of onnx-parity as one unit" ON)
set(CMAKE_UNITY_BUILD ${ONNX_PARITY_UNITY_BUILD})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Fused multiply-add would make results depend on the compiler's choices. A switch that leaves out a
# kind of value must not compile.
set(PARITY_COMPILE_OPTIONS -Wall -Wextra -Werror=switch -Wno-sign-compare
    -Wno-missing-field-initializers
    -ffp-contract=off -fno-semantic-interposition)

# With its defaults, GCC spends a seventh of its time on such a unit collecting garbage.
if(ONNX_PARITY_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND PARITY_COMPILE_OPTIONS --param=ggc-min-expand=200 --param=ggc-min-heapsize=1048576)
endif()

# For shared libraries, in the build tree and once installed. It is ours alone, so that the copies
# of other projects' libraries there cannot shadow the system's.
set(PARITY_LIBRARY_FOLDER lib/onnx-parity)

# parity_library(NAME): builds parity_NAME from this folder. Headers are included by their
# path under backends/ or harness/.
function(parity_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  add_library(parity_${name} STATIC ${sources})
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REGEX REPLACE "/.*" "" top "${folder}")
  set(parent "${PROJECT_SOURCE_DIR}/${top}")
  target_include_directories(parity_${name} PUBLIC "$<BUILD_INTERFACE:${parent}>")
  target_compile_features(parity_${name} PUBLIC cxx_std_20)
  target_compile_options(parity_${name} PRIVATE ${PARITY_COMPILE_OPTIONS})
endfunction()

# parity_vectorise(NAME): for a folder with loops in core/vectors.h's in_vectors().
function(parity_vectorise name)
  target_compile_options(parity_${name} PRIVATE $<$<CONFIG:Release>:-O3> -fno-trapping-math
    -fno-math-errno -fopenmp-simd -Wno-bitwise-instead-of-logical -Wno-pass-failed)
endfunction()

# Highway compiles a file once for each instruction set. These gain too little over their neighbours.
find_package(hwy CONFIG REQUIRED)
# parity_use_highway(NAME FILE...): such a file includes itself, so it must be a unit of its own.
function(parity_use_highway name)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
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
