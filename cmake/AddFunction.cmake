# triton_add_function(<name>
#   SOURCE <file.py> | MODULE <dotted.name>
#   [FUNCTION <python name>] SIGNATURE <signature> [RETURNS <name or _>...] [WRITES <parameter>...]
#   [CHOICES <NAME=a|b>...] [WHERE <expression>...] [PROFILE <file.json>] [SELECT first|estimate]
#   [MAX_VARIANTS <n>] [ARCHS <arch>...]
#   [PYTHON_PATH <dir>...] [MOCK_IMPORTS <module>...] [DEPENDS <file>...])
#
# Declares a Python function that allocates tensors and launches kernels. triton_link_kernels takes it as a kernel.
function(triton_add_function name)
  # gersemi: ignore
  _triton_aot_json_arguments(arguments ${ARGC})
  _triton_aot_declare(function "${name}" "${arguments}")
endfunction()
