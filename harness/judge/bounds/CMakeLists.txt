parity_library(bounds)
target_link_libraries(parity_bounds PUBLIC parity_elements parity_graph PRIVATE parity_cpu parity_onnx)
# The loops that add noise are vectorised only with these, and only if they join tests with & and |.
target_compile_options(parity_bounds PRIVATE $<$<CONFIG:Release>:-O3> -fno-trapping-math
  -fno-math-errno -fopenmp-simd -Wno-bitwise-instead-of-logical -Wno-pass-failed)
parity_tests(bounds parity_judge parity_cpu parity_onnx)
