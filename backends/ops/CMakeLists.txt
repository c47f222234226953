find_package(re2 CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_path(LEPTONICA_INCLUDE_DIR leptonica/allheaders.h REQUIRED)
find_library(LEPTONICA_LIBRARY NAMES leptonica lept REQUIRED)

parity_library(ops)
# The ops of each other domain have a folder, which is compiled as a unit of its own.
set_target_properties(parity_ops PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources parity_ops SOURCES)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP default)
foreach(domain IN ITEMS microsoft ml)
  file(GLOB sources CONFIGURE_DEPENDS ${domain}/*.cpp)
  target_sources(parity_ops PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${domain})
endforeach()
target_include_directories(parity_ops SYSTEM PRIVATE "${LEPTONICA_INCLUDE_DIR}")
target_link_libraries(parity_ops PUBLIC parity_core
                      PRIVATE re2::re2 utf8proc::utf8proc "${LEPTONICA_LIBRARY}")
parity_tests(ops "$<LINK_LIBRARY:WHOLE_ARCHIVE,parity_ops>" parity_cpu)
