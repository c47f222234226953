parity_library(bounds)
target_link_libraries(parity_bounds PUBLIC parity_compare parity_graph PRIVATE parity_cpu)
# The loops that add noise have branches and comparisons, which GCC vectorises only with these.
target_compile_options(parity_bounds PRIVATE $<$<CONFIG:Release>:-O3> -fno-trapping-math
  -fno-math-errno -fopenmp-simd)
parity_tests(bounds parity_bounds parity_cpu parity_onnx)
