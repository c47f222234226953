set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)
find_package(hwy CONFIG REQUIRED)

parity_library(cpu)
target_include_directories(parity_cpu SYSTEM PRIVATE "${CBLAS_INCLUDE_DIR}")
target_link_libraries(parity_cpu PUBLIC parity_core PRIVATE BLAS::BLAS hwy::hwy hwy::hwy_contrib)
parity_tests(cpu parity_cpu parity_suite)
