# The target of triton_link_kernels(<target> PYTHON_MODULE ...): an extension for Python's stable ABI.
# Its type stub is a RESOURCE, so install(TARGETS <target> DESTINATION <package>) installs both.

function(_triton_aot_add_python_module target language folder)
  _triton_aot_python_headers(headers "${target}")
  add_library("${target}" MODULE)
  set_target_properties(
    "${target}"
    PROPERTIES
      PREFIX ""
      SUFFIX ".abi3.so"
      DEBUG_POSTFIX ""
      LINKER_LANGUAGE ${language}
      RESOURCE "${folder}/${target}.pyi"
  )
  target_include_directories("${target}" SYSTEM PRIVATE ${headers})
  target_link_options("${target}" PRIVATE "LINKER:--as-needed")
endfunction()

# Under the stable ABI any interpreter's headers serve. The project's own come first, for cross builds.
function(_triton_aot_python_headers out target)
  set(headers ${Python_INCLUDE_DIRS})
  if(NOT headers)
    get_property(python GLOBAL PROPERTY _TRITON_AOT_PYTHON)
    execute_process(
      COMMAND "${python}" -c "import sysconfig; print(sysconfig.get_path('include'))"
      OUTPUT_VARIABLE headers
      OUTPUT_STRIP_TRAILING_WHITESPACE
    )
  endif()
  list(GET headers 0 first)
  if(NOT EXISTS "${first}/Python.h")
    message(
      FATAL_ERROR
      " triton_link_kernels(${target}): PYTHON_MODULE needs Python.h, which is not in '${first}'.\n"
      "   Install Python's development files (python3-dev or python3-devel)."
    )
  endif()
  if(first MATCHES "python[0-9.]+td?$")
    message(
      FATAL_ERROR
      " triton_link_kernels(${target}): a free-threaded Python has no stable ABI.\n"
      "   Build with an ordinary interpreter."
    )
  endif()
  set(${out} "${headers}" PARENT_SCOPE)
endfunction()
