find_package(pugixml CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)

parity_library(report)
target_link_libraries(parity_report
  PUBLIC parity_compare parity_files
  PRIVATE pugixml::pugixml utf8proc::utf8proc)
parity_tests(report parity_report pugixml::pugixml)
