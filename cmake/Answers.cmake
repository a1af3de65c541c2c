# Asking Python about a library. Its first reply also covers the libraries that are as they were at the last configure.

function(_triton_aot_configure_library out target arguments)
  _triton_aot_json_library(members "${target}" "${arguments}")
  _triton_aot_json_named_kernels(named "${arguments}")
  string(SHA256 key "${members}${named}")
  _triton_aot_environment_digest(environment)
  get_property(first_environment GLOBAL PROPERTY _TRITON_AOT_FIRST_ENVIRONMENT)

  # A kernel's file may read a variable that the project sets between two libraries.
  if(NOT environment) # a sandbox with no /dev/stdin
    set(place apart)
  elseif(NOT first_environment)
    set(place first)
  elseif(environment STREQUAL first_environment)
    set(place later)
    _triton_aot_ready_answer(answer ${key})
    if(answer)
      set(${out} "${answer}" PARENT_SCOPE)
      return()
    endif()
  else()
    set(place apart)
  endif()

  message(STATUS "Loading the Triton code of ${target}") # tracing a function takes a while
  _triton_aot_json_member(members key ${key})
  _triton_aot_json_member(members place ${place})
  _triton_aot_json_kernels(kernels)
  _triton_aot_ask(answers configure "{${members}, \"kernels\": ${kernels}}")
  if(place STREQUAL "first")
    set_property(GLOBAL PROPERTY _TRITON_AOT_FIRST_ENVIRONMENT "${environment}")
    set_property(GLOBAL PROPERTY _TRITON_AOT_ANSWERS "${answers}")
  endif()
  string(JSON answer GET "${answers}" ${key})
  set(${out} "${answer}" PARENT_SCOPE)
endfunction()

# From the first reply, unless the project has written one of the library's files since. Else it is empty.
function(_triton_aot_ready_answer out key)
  set(${out} "" PARENT_SCOPE)
  get_property(answers GLOBAL PROPERTY _TRITON_AOT_ANSWERS)
  string(JSON answer ERROR_VARIABLE is_missing GET "${answers}" ${key})
  if(is_missing)
    return()
  endif()
  string(JSON count LENGTH "${answer}" inputs)
  while(count GREATER 0)
    math(EXPR count "${count} - 1")
    string(JSON path GET "${answer}" inputs ${count} 0)
    string(JSON known GET "${answer}" inputs ${count} 1)
    set(found "")
    if(EXISTS "${path}" AND NOT IS_DIRECTORY "${path}")
      file(SHA256 "${path}" found)
    endif()
    if(NOT found STREQUAL known)
      return()
    endif()
  endwhile()
  set(${out} "${answer}" PARENT_SCOPE)
endfunction()

# Through a pipe, so that no secret reaches a file or CMake's trace.
function(_triton_aot_environment_digest out)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E environment
    COMMAND "${CMAKE_COMMAND}" -E sha256sum /dev/stdin
    OUTPUT_VARIABLE digest
    ERROR_QUIET
  )
  set(${out} "${digest}" PARENT_SCOPE)
endfunction()

# The declared kernels whose names are among the arguments. No other can change the library.
function(_triton_aot_json_named_kernels out arguments)
  get_property(declared GLOBAL PROPERTY _TRITON_AOT_KERNELS)
  string(REGEX MATCHALL "[A-Za-z0-9_]+" words "${arguments}")
  set(others "")
  foreach(full_name IN LISTS declared)
    string(REGEX REPLACE ".*::" "" name "${full_name}")
    if(NOT name IN_LIST words)
      list(APPEND others "${full_name}")
    endif()
  endforeach()
  _triton_aot_json_kernels(named ${others})
  set(${out} "${named}" PARENT_SCOPE)
endfunction()
