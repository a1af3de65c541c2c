# triton_kernel_defaults([SOURCE <file.py> | MODULE <dotted.name>] [PYTHON_PATH <dir>...] [MOCK_IMPORTS <module>...]
#   [DEPENDS <file>...] [PROFILE <file.json>] [SELECT first|estimate] [MAX_VARIANTS <n>] [ARCHS <arch>...])
#
# Gives these keywords to the kernels and functions that are declared after it and do not have their own. It has the
# scope of a variable, but stops at another project. Each call replaces the last.
function(triton_kernel_defaults)
  # gersemi: ignore
  set(defaults "")
  if(ARGC GREATER 0)
    _triton_aot_json_arguments(members ${ARGC})
    _triton_aot_json_member(members project "${PROJECT_NAME}")
    _triton_aot_json_member(members source_dir "${CMAKE_CURRENT_SOURCE_DIR}")
    set(defaults ", \"defaults\": {${members}}")
  endif()
  set(_TRITON_AOT_DEFAULTS "${defaults}" PARENT_SCOPE)
endfunction()
