# Whole runs, as a user's CI would have them: one entry for each suite and backend.
foreach(backend IN ITEMS cpu vulkan autodiff-cpu autodiff-vulkan)
  set(options "")
  if(backend MATCHES "vulkan")
    list(APPEND options --backend-option ${backend}.validate=1)
  endif()
  if(backend MATCHES "autodiff")
    list(APPEND options --grad)
  endif()
  foreach(suite IN ITEMS onnx models microsoft)
    add_test(NAME suite.${suite}.${backend}
      COMMAND onnx-parity run "${PROJECT_BINARY_DIR}/share/onnx-parity/${suite}"
        --backend ${backend} ${options} --out "${PROJECT_BINARY_DIR}/reports/${suite}.${backend}")
  endforeach()
endforeach()

foreach(storage IN ITEMS int64=i64 float64=f64 float16=f16 bool=u8)
  string(REGEX REPLACE ".*=" "" name ${storage})
  add_test(NAME suite.storage.${name}
    COMMAND onnx-parity run --backend autodiff-vulkan:${storage},validate=1 --grad
      --out "${PROJECT_BINARY_DIR}/reports/storage.${name}")
endforeach()

# End-to-end tests of the program: one entry for each file.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB test_files CONFIGURE_DEPENDS test_*.py ../report/browser/test_*.py
     "${PROJECT_SOURCE_DIR}/expected/oracle/test_*.py")
foreach(test_file IN LISTS test_files)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name "${test_file}")
  add_test(NAME e2e.${name} COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider "${test_file}")
  set_tests_properties(e2e.${name} PROPERTIES
    ENVIRONMENT "ONNX_PARITY_BUILD=${PROJECT_BINARY_DIR};ORT_DISABLE_TELEMETRY=1")
endforeach()
# It removes a folder that the other tests share.
set_tests_properties(e2e.first_run PROPERTIES RUN_SERIAL ON)
set_tests_properties(e2e.browser e2e.browser_model PROPERTIES
  SKIP_REGULAR_EXPRESSION "SKIPPED .* No Chromium")

# The tests build these themselves, as users would. This gives clang-tidy their compile commands.
if(CMAKE_EXPORT_COMPILE_COMMANDS)
  enable_language(C)
  file(GLOB plugins CONFIGURE_DEPENDS *.c ../../backends/examples/*.c ../../backends/examples/*.cpp)
  add_library(parity_outside_plugins OBJECT EXCLUDE_FROM_ALL ${plugins})
  set_target_properties(parity_outside_plugins PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(parity_outside_plugins PRIVATE OnnxParity::primitives)
  target_include_directories(parity_outside_plugins SYSTEM PRIVATE "${Vulkan_INCLUDE_DIR}")
endif()
