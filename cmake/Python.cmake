# Finding and running the Python half of this package.

function(_triton_aot_package_dir out)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH parent)
  if(EXISTS "${parent}/launch.py")
    set(${out} "${parent}" PARENT_SCOPE)
  else()
    set(${out} "${parent}/triton_aot_build" PARENT_SCOPE)
  endif()
endfunction()

# The interpreters that may have this package installed, likeliest first.
function(_triton_aot_python_candidates out)
  _triton_aot_package_dir(package)
  set(candidates "")
  if(SKBUILD)
    list(APPEND candidates "${Python_EXECUTABLE}")
  endif()
  set(names python3 python)
  if(package MATCHES "^(.*)/lib(64)?/(python[0-9.]+t?)/(site|dist)-packages/triton_aot_build$")
    list(APPEND candidates "${CMAKE_MATCH_1}/bin/${CMAKE_MATCH_3}" "${CMAKE_MATCH_1}/bin/python")
    list(PREPEND names "${CMAKE_MATCH_3}")
  endif()
  # The last one found comes before PATH, as a reconfigure may run in another shell.
  list(APPEND candidates ${Python_EXECUTABLE} ${Python3_EXECUTABLE} ${_TRITON_AOT_LAST_PYTHON})
  foreach(name IN LISTS names)
    find_program(_triton_aot_${name} "${name}" HINTS ENV VIRTUAL_ENV PATH_SUFFIXES bin NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
    if(_triton_aot_${name})
      list(APPEND candidates "${_triton_aot_${name}}")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES candidates)
  set(${out} "${candidates}" PARENT_SCOPE)
endfunction()

# `owner` is the interpreter that the package is installed in, if the caller knows it.
function(_triton_aot_find_python owner)
  get_property(known GLOBAL PROPERTY _TRITON_AOT_PYTHON)
  if(known)
    return()
  endif()
  _triton_aot_setting(chosen TRITON_AOT_PYTHON)
  if(chosen)
    set(candidates "${chosen}")
  elseif(owner)
    set(candidates "${owner}")
  else()
    _triton_aot_python_candidates(candidates)
  endif()
  set(
    probe
    "import sys, importlib.util as u\nif u.find_spec('triton') and u.find_spec('jinja2'): print(sys.executable)"
  )
  foreach(candidate IN LISTS candidates)
    execute_process(
      COMMAND "${candidate}" -c "${probe}"
      OUTPUT_VARIABLE python
      OUTPUT_STRIP_TRAILING_WHITESPACE
      ERROR_QUIET
    )
    if(python)
      set_property(GLOBAL PROPERTY _TRITON_AOT_PYTHON "${python}")
      set(_TRITON_AOT_LAST_PYTHON "${python}" CACHE INTERNAL "")
      return()
    endif()
  endforeach()
  list(JOIN candidates "\n    " tried)
  message(
    FATAL_ERROR
    " TritonAOT found no Python with triton and jinja2. It tried:\n    ${tried}\n"
    " Run `pip install triton-aot-build`, and set TRITON_AOT_PYTHON to that interpreter."
  )
endfunction()

# The command line that runs one of the package's modules.
function(_triton_aot_command out module)
  get_property(python GLOBAL PROPERTY _TRITON_AOT_PYTHON)
  _triton_aot_package_dir(package)
  set(${out} "${python}" "${package}/launch.py" "${module}" PARENT_SCOPE)
endfunction()

# Runs a configure-time step on some JSON, and stops with the step's own message if it fails.
function(_triton_aot_ask out step json)
  _triton_aot_command(command integrations.cmake_bridge)
  set(file "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/triton-aot-request.json")
  file(WRITE "${file}" "${json}")
  execute_process(
    COMMAND ${command} ${step} "${file}"
    OUTPUT_VARIABLE answer
    ERROR_VARIABLE complaint
    RESULT_VARIABLE status
    ERROR_STRIP_TRAILING_WHITESPACE
  )
  if(NOT status EQUAL 0)
    if(complaint STREQUAL "")
      set(complaint "Python stopped while checking the kernels: ${status}")
    endif()
    # CMake leaves indented lines unwrapped.
    string(REPLACE "\n" "\n " complaint " ${complaint}")
    message(FATAL_ERROR "${complaint}")
  endif()
  set(${out} "${answer}" PARENT_SCOPE)
endfunction()
