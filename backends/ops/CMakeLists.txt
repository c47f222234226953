find_package(re2 CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_path(LEPTONICA_INCLUDE_DIR leptonica/allheaders.h REQUIRED)
find_library(LEPTONICA_LIBRARY NAMES leptonica lept REQUIRED)

parity_library(ops)
target_include_directories(parity_ops SYSTEM PRIVATE "${LEPTONICA_INCLUDE_DIR}")
target_link_libraries(parity_ops PUBLIC parity_core
                      PRIVATE re2::re2 utf8proc::utf8proc "${LEPTONICA_LIBRARY}")
parity_tests(ops "$<LINK_LIBRARY:WHOLE_ARCHIVE,parity_ops>" parity_cpu)
