include("${CMAKE_CURRENT_LIST_DIR}/TritonAOTLocate.cmake")
include("${_triton_aot_modules}/TritonAOTConfigVersion.cmake")
