include("${CMAKE_CURRENT_LIST_DIR}/OnnxParityTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/OnnxParityTests.cmake")
