# scikit-build-core looks in the package's folder. In an editable install the CMake files are beside it.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/cmake/TritonAOTConfig.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/cmake/TritonAOTConfig.cmake")
else()
  include("${CMAKE_CURRENT_LIST_DIR}/../cmake/TritonAOTConfig.cmake")
endif()
