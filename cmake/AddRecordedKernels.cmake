# triton_add_recorded_kernels(<name> PROFILE <file.json>
#   [INCLUDE <glob>...] [EXCLUDE <glob>...] [STRICT] [ARCHS <arch>...]
#   [PYTHON_PATH <dir>...] [MOCK_IMPORTS <module>...] [DEPENDS <file>...])
#
# Declares every kernel in a profile, for a PYTHON_MODULE to serve. Globs match module.kernel.
function(triton_add_recorded_kernels name)
  # gersemi: ignore
  _triton_aot_json_arguments(arguments ${ARGC})
  _triton_aot_declare(recorded_kernels "${name}" "${arguments}")
endfunction()
