# triton_add_kernel(<name>
#   SOURCE <file.py> | MODULE <dotted.name>
#   [KERNEL <python name>] [SIGNATURE <signature>...] [GRID <expression>]
#   [NUM_WARPS <n>] [NUM_STAGES <n>] [NUM_CTAS <n>] [OPTIONS <key=value>...]
#   [CONFIGS <config>...] [CHOICES <NAME=a|b>...] [HEURISTICS <NAME=expression>...]
#   [WHERE <expression>...] [EXTRA_ARGS <name=type>...] [SIZES <pointer=expression>...] [PROFILE <file.json>]
#   [SELECT first|estimate] [IGNORE_HOOKS] [MAX_VARIANTS <n>] [ARCHS <arch>...]
#   [PYTHON_PATH <dir>...] [MOCK_IMPORTS <module>...] [DEPENDS <file>...])
#
# Declares a kernel. Nothing is built until triton_link_kernels puts it in a library.
function(triton_add_kernel name)
  # gersemi: ignore
  _triton_aot_json_arguments(arguments ${ARGC})
  _triton_aot_declare(kernel "${name}" "${arguments}")
endfunction()

# Notes a call of triton_add_<kind>. All kinds share one set of names. `members` starts as its arguments.
function(_triton_aot_declare kind name members)
  # gersemi: ignore
  string(TOUPPER "${kind}" keyword)
  set(fix "Rename it.")
  if(kind MATCHES "^(kernel|function)$")
    set(fix "Rename it, and give the Python name with ${keyword}.")
  endif()
  if(NOT name MATCHES "^[A-Za-z0-9_]+$")
    message(
      FATAL_ERROR
      " triton_add_${kind}(${name}): the name becomes part of a C identifier, so it may have only "
      "ASCII letters, digits and '_'.\n   ${fix}"
    )
  endif()
  set(key "${PROJECT_NAME}::${name}")
  get_property(names GLOBAL PROPERTY _TRITON_AOT_KERNELS)
  if(key IN_LIST names)
    get_property(earlier GLOBAL PROPERTY "_TRITON_AOT_KIND_${key}")
    message(
      FATAL_ERROR
      " triton_add_${kind}(${name}): project ${PROJECT_NAME} has a ${earlier} of that name already.\n   ${fix}"
    )
  elseif(NOT names)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _triton_aot_check_unlinked_kernels)
  endif()

  _triton_aot_json_member(members kind "${kind}")
  _triton_aot_json_member(members project "${PROJECT_NAME}")
  _triton_aot_json_member(members source_dir "${CMAKE_CURRENT_SOURCE_DIR}")
  set_property(GLOBAL PROPERTY "_TRITON_AOT_KERNEL_${key}" "{${members}${_TRITON_AOT_DEFAULTS}}")
  set_property(GLOBAL PROPERTY "_TRITON_AOT_KIND_${key}" "${kind}")
  set_property(GLOBAL APPEND PROPERTY _TRITON_AOT_KERNELS "${key}")
endfunction()

# A library checks its own kernels. This catches mistakes in those that no library took.
function(_triton_aot_check_unlinked_kernels)
  get_property(linked GLOBAL PROPERTY _TRITON_AOT_LINKED_KERNELS)
  _triton_aot_json_kernels(kernels ${linked})
  if(NOT kernels STREQUAL "[]")
    _triton_aot_ask(unused check "${kernels}")
  endif()
endfunction()
