# These link only under the sanitize preset. ci/fuzz builds and runs them.
function(parity_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp support.cpp ${ARGN})
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  target_compile_options(fuzz_${name} PRIVATE ${PARITY_COMPILE_OPTIONS})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE parity_onnx parity_run)
endfunction()

parity_fuzzer(readers)
parity_fuzzer(model mutate_model.cpp)
