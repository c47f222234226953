# The install is relocatable and holds every library that it needs but the system's. From the pinned
# environment, that leaves out glibc alone. The archive is the same tree.

set(programs onnx-parity)
if(TARGET onnx-parity-primitives)
  list(APPEND programs onnx-parity-primitives)
endif()
set(libraries parity_primitives)
if(TARGET parity_onnxruntime)
  list(APPEND libraries parity_onnxruntime)
endif()

# CMake's own way to change an RPATH at install pads the build tree's with empty entries, which mean
# the current folder, and keeps any that the compiler adds. So each file is linked with room for the
# final RPATH, and gets it below.
cmake_path(SET packages_folder NORMALIZE "${ONNX_DIR}/../..")
set(rpath "$ORIGIN/../${PARITY_LIBRARY_FOLDER}")
foreach(target IN LISTS programs libraries)
  set_target_properties(${target} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "${rpath};${packages_folder}"
    INSTALL_RPATH_USE_LINK_PATH ON)
  # Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()

install(TARGETS ${programs} ${libraries} parity_plugin_header
  EXPORT OnnxParityTargets
  RUNTIME_DEPENDENCY_SET dependencies
  RUNTIME DESTINATION bin
  LIBRARY DESTINATION ${PARITY_LIBRARY_FOLDER})
install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()")
install(RUNTIME_DEPENDENCY_SET dependencies
  POST_EXCLUDE_REGEXES "^(/usr)?/lib"
  LIBRARY DESTINATION ${PARITY_LIBRARY_FOLDER})

set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}")
foreach(target IN LISTS programs)
  install(CODE "file(RPATH_SET FILE \"${installed}/bin/${target}\" NEW_RPATH [[${rpath}]])")
endforeach()
foreach(target IN LISTS libraries)
  set(library "${installed}/${PARITY_LIBRARY_FOLDER}/$<TARGET_FILE_NAME:${target}>")
  install(CODE "file(RPATH_SET FILE \"${library}\" NEW_RPATH [[$ORIGIN]])")
endforeach()
# The environment's compiler gave libonnx a path of this machine too.
install(CODE "
  file(GLOB built \"${installed}/${PARITY_LIBRARY_FOLDER}/libonnx.so\"
                  \"${installed}/${PARITY_LIBRARY_FOLDER}/libonnx_proto.so\")
  foreach(library IN LISTS built)
    file(RPATH_SET FILE \"\${library}\" NEW_RPATH [[$ORIGIN]])
  endforeach()")
if(TARGET parity_onnxruntime)
  install(FILES "${PARITY_ONNXRUNTIME_FILE}" DESTINATION ${PARITY_LIBRARY_FOLDER}
    RENAME libonnxruntime.so)
endif()
# Most of these two can be debug information.
install(CODE "
  file(GLOB heavy \"${installed}/${PARITY_LIBRARY_FOLDER}/libstdc++.so.*.*\"
                  \"${installed}/${PARITY_LIBRARY_FOLDER}/libgfortran.so.*.*\")
  if(CMAKE_INSTALL_DO_STRIP AND heavy)
    execute_process(COMMAND \"${CMAKE_STRIP}\" --strip-debug \${heavy} COMMAND_ERROR_IS_FATAL ANY)
  endif()")

install(DIRECTORY backends/plugin/include/ DESTINATION include)
install(DIRECTORY backends/autodiff backends/core backends/cpu backends/graph backends/ops
                  backends/plugin
  DESTINATION include/onnx-parity
  FILES_MATCHING PATTERN "*.h" PATTERN include EXCLUDE PATTERN primitive_suite_runner EXCLUDE)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(OnnxParityConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT OnnxParityTargets NAMESPACE OnnxParity:: DESTINATION lib/cmake/OnnxParity)
install(FILES ci/cmake/OnnxParityConfig.cmake ci/cmake/OnnxParityTests.cmake
              "${PROJECT_BINARY_DIR}/OnnxParityConfigVersion.cmake"
  DESTINATION lib/cmake/OnnxParity)

install(DIRECTORY "${ONNX_PARITY_OFFICIAL_SUITE}/" DESTINATION share/onnx-parity/onnx MESSAGE_NEVER)
install(DIRECTORY models expected patterns "${bundle}/microsoft" DESTINATION share/onnx-parity
  MESSAGE_NEVER PATTERN oracle EXCLUDE)
install(FILES ${python_backends} DESTINATION ${PARITY_LIBRARY_FOLDER}/python)
install(DIRECTORY adapters DESTINATION share/onnx-parity USE_SOURCE_PERMISSIONS MESSAGE_NEVER
  REGEX "/(__pycache__|node_modules|target)$" EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/onnx-parity)
install(DIRECTORY backends/examples DESTINATION share/doc/onnx-parity PATTERN __pycache__ EXCLUDE)
install(DIRECTORY reports DESTINATION share/doc/onnx-parity MESSAGE_NEVER
  REGEX "/(latest|runs)$" EXCLUDE)
file(GLOB notices README.md CHANGELOG.md CONTRIBUTING.md LICENSE*)
install(FILES ${notices} DESTINATION share/doc/onnx-parity)

# The packages whose code or data the install holds. Each has a folder in PREFIX/share/licenses.
set(packages
  cli11 gcc-libs giflib gtest indicators leptonica lerc libabseil libdeflate libhwy libjpeg-turbo liblzma
  libopenblas libpng libprotobuf libre2-11 libtiff libutf8proc libvulkan-headers
  libvulkan-loader libwebp-base libzlib miniz nlohmann_json onnx openjpeg pugixml
  vulkan-memory-allocator zstd)
if(TARGET parity_onnxruntime)
  list(APPEND packages onnxruntime)
endif()
set(licenses share/doc/onnx-parity/licenses)
set(unlicensed "")
foreach(package IN LISTS packages)
  find_file(PARITY_LICENSE_${package} ${package} PATH_SUFFIXES share/licenses
    NO_SYSTEM_ENVIRONMENT_PATH)
  mark_as_advanced(PARITY_LICENSE_${package})
  if(PARITY_LICENSE_${package})
    install(DIRECTORY "${PARITY_LICENSE_${package}}" DESTINATION ${licenses} MESSAGE_NEVER)
  else()
    string(APPEND unlicensed " ${package}")
  endif()
endforeach()
install(FILES harness/report/page/dagre-notice.txt DESTINATION ${licenses}/dagre)
# GCC's libraries come with their exception to these two, and without the two themselves.
install(FILES /usr/share/common-licenses/GPL-3 /usr/share/common-licenses/LGPL-2.1
  DESTINATION ${licenses}/gcc-libs OPTIONAL)
if(unlicensed)
  install(CODE "message(WARNING \"No share/licenses folder was found for:${unlicensed}\")")
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME
    "onnx-parity-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
