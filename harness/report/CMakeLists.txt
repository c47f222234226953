find_package(pugixml CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)

# report.html is page/index.html with the style sheets and scripts inside it. The scripts share
# one scope, in this order.
function(read_page_files variable)
  set(text "")
  foreach(name IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
    file(READ page/${name} part)
    string(APPEND text "${part}")
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()
read_page_files(style base.css tables.css cards.css)
read_page_files(script
  dom.js data.js charts.js overview.js matrix.js results.js case.js backends.js main.js)
read_page_files(page index.html)
string(CONFIGURE "${page}" page @ONLY)
configure_file(page.cpp.in page.cpp @ONLY)

parity_library(report)
target_sources(parity_report PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page.cpp")
target_link_libraries(parity_report
  PUBLIC parity_compare parity_files
  PRIVATE pugixml::pugixml re2::re2 utf8proc::utf8proc)
parity_tests(report parity_report pugixml::pugixml)
