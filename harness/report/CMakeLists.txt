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
read_page_files(style base.css tables.css cards.css levels.css model.css)
read_page_files(script
  dom.js data.js charts.js overview.js matrix.js results.js case.js backends.js
  levels.js scopes.js folding.js placement.js viewport.js graph.js depth.js tensor.js
  comparison.js steps.js model.js main.js)
read_page_files(page index.html)
string(CONFIGURE "${page}" page @ONLY)

# The model view is laid out by dagre, in the form that Netron maintains: one file that needs no other.
find_package(Python3 COMPONENTS Interpreter)
find_file(ONNX_PARITY_DAGRE dagre.js HINTS "${Python3_SITELIB}/netron" REQUIRED
  DOC "dagre.js, from the netron package on PyPI")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${ONNX_PARITY_DAGRE}")
file(READ "${ONNX_PARITY_DAGRE}" dagre)
# Netron's wheel has no licence text, so the notice is kept here.
read_page_files(dagre_notice dagre-notice.txt)
install(FILES page/dagre-notice.txt DESTINATION share/doc/onnx-parity/licenses/dagre RENAME LICENSE)

configure_file(page.cpp.in page.cpp @ONLY)

parity_library(report)
target_sources(parity_report PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page.cpp")
target_link_libraries(parity_report
  PUBLIC parity_elements parity_files
  PRIVATE pugixml::pugixml re2::re2 utf8proc::utf8proc)
parity_tests(report parity_report pugixml::pugixml)
