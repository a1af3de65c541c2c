# This folder is installed as <prefix>/share/cmake/TritonAOT, where find_package looks when <prefix>/bin is
# on PATH. Only Python knows where the package itself is, so this asks it.
execute_process(
  COMMAND "${CMAKE_CURRENT_LIST_DIR}/../../../bin/triton-aot" --locate
  OUTPUT_VARIABLE _triton_aot_found
  ERROR_VARIABLE _triton_aot_error
)
if(NOT _triton_aot_found MATCHES "^([^\n]+)\n([^\n]+)\n$")
  message(
    FATAL_ERROR
    "The triton-aot command beside ${CMAKE_CURRENT_LIST_DIR} does not run. "
    "Reinstall triton-aot-build.\n${_triton_aot_error}"
  )
endif()
set(_triton_aot_owner "${CMAKE_MATCH_1}")
set(_triton_aot_modules "${CMAKE_MATCH_2}")
