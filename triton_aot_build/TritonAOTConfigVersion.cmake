# Forwards, as TritonAOTConfig.cmake beside it does.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/cmake/TritonAOTConfigVersion.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/cmake/TritonAOTConfigVersion.cmake")
else()
  include("${CMAKE_CURRENT_LIST_DIR}/../cmake/TritonAOTConfigVersion.cmake")
endif()
