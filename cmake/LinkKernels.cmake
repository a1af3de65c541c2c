# triton_link_kernels(<target> [SHARED | STATIC | PYTHON_MODULE]
#   KERNELS <name>... [ARCHS <arch>...] [PREFIX <C identifier>])
#
# Makes a library of the kernels, or adds them to <target> if it exists. Its headers are <prefix>.triton.h
# and <prefix>.triton.hpp.
function(triton_link_kernels target)
  # gersemi: ignore
  _triton_aot_language(language "${target}")
  if(NOT language)
    message(FATAL_ERROR " triton_link_kernels(${target}): neither C nor CXX is enabled.\n   Add one to project().")
  endif()
  _triton_aot_check_folders("${target}")

  _triton_aot_json_arguments(arguments ${ARGC})
  _triton_aot_configure_library(answer "${target}" "${arguments}")
  string(JSON count LENGTH "${answer}")
  foreach(position RANGE 1 ${count}) # a variable for each member
    math(EXPR index "${position} - 1")
    string(JSON key MEMBER "${answer}" ${index})
    string(JSON ${key} GET "${answer}" ${key})
  endforeach()
  if(warnings)
    message(WARNING "triton_link_kernels(${target}): ${warnings}")
  endif()
  message(STATUS "Triton kernels in ${target}: ${archs}")
  message(VERBOSE "${target}: ${cache_note}")
  set_property(GLOBAL APPEND PROPERTY _TRITON_AOT_LINKED_KERNELS ${linked})
  _triton_aot_note_vendor(${vendor})
  _triton_aot_check_symbols("${target}" ${prefix} ${symbols})

  set(rules "${target}_triton_${prefix}")
  if(TARGET "${rules}")
    message(
      FATAL_ERROR
      " triton_link_kernels(${target}): it has kernels with the prefix '${prefix}' already.\n"
      "   List them all in one call, or give another PREFIX."
    )
  endif()
  set(header "${folder}/include/${prefix}.triton.h")
  _triton_aot_add_rules("${rules}" "${folder}" "${header}" ${jobs} "${depends}")
  _triton_aot_note_kernel_files("${rules}" "${folder}" "${kernel_files}")

  set(is_new ON)
  if(TARGET "${target}")
    set(is_new OFF)
  endif()
  if(kind STREQUAL "PYTHON_MODULE")
    _triton_aot_add_python_module("${target}" ${language} "${folder}")
  elseif(is_new)
    add_library("${target}" ${kind})
    set_target_properties("${target}" PROPERTIES PUBLIC_HEADER "${header};${header}pp")
    if(kind STREQUAL "SHARED")
      target_link_options("${target}" PRIVATE "LINKER:--as-needed") # no libstdc++ in a CXX-only project
      _triton_aot_note_shared_library("${target}")
    endif()
  endif()
  add_dependencies("${target}" "${rules}")
  set_property(TARGET "${target}" APPEND PROPERTY TRITON_AOT_HEADERS "${header}")
  set_property(TARGET "${target}" APPEND PROPERTY TRITON_AOT_CXX_HEADERS "${header}pp")
  target_include_directories("${target}" PUBLIC "$<BUILD_INTERFACE:${folder}/include>")
  _triton_aot_add_sources("${target}" ${language} "${folder}/kernels.c")
  if(has_functions) # a host program may call pow or sqrt
    _triton_aot_link("${target}" m)
  endif()
  _triton_aot_add_runtime("${target}" ${language} "${folder}/runtime.c" "${rules}_runtime")
  if(is_new)
    _triton_aot_cache_objects_later("${target}" ${language})
  endif()
  # Under old policies, another directory would not know.
  set_source_files_properties("${folder}/kernels.c" TARGET_DIRECTORY "${target}" PROPERTIES GENERATED ON)
endfunction()

# A linker takes the first definition in silence. Libraries that share a prefix are meant to replace each other.
function(_triton_aot_check_symbols target prefix)
  foreach(symbol IN LISTS ARGN)
    get_property(other GLOBAL PROPERTY _TRITON_AOT_PREFIX_OF_${symbol})
    if(NOT "${other}" STREQUAL "" AND NOT other STREQUAL prefix)
      message(
        WARNING
        " triton_link_kernels(${target}): the library with the prefix '${other}' has a function ${symbol} too,\n"
        " so a program that links both would call the wrong one.\n"
        "   Give one of them another PREFIX, or declare that kernel under another name."
      )
      return()
    endif()
    set_property(GLOBAL PROPERTY _TRITON_AOT_PREFIX_OF_${symbol} ${prefix})
  endforeach()
endfunction()

# In such folders CMake fails later, with messages that do not name the cause.
function(_triton_aot_check_folders target)
  if(CMAKE_GENERATOR MATCHES "Makefiles" AND CMAKE_CURRENT_SOURCE_DIR MATCHES "[\"#:]")
    message(
      FATAL_ERROR
      " triton_link_kernels(${target}): CMake's makefiles cannot name a folder whose path has '${CMAKE_MATCH_0}'.\n"
      "   Use -G Ninja, or move ${CMAKE_CURRENT_SOURCE_DIR}."
    )
  endif()
  file(RELATIVE_PATH below "${CMAKE_BINARY_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
  if(CMAKE_GENERATOR MATCHES "Makefiles" AND CMAKE_VERSION VERSION_LESS 3.28 AND below MATCHES " ")
    message(
      FATAL_ERROR
      " triton_link_kernels(${target}): before CMake 3.28, its makefiles cannot track files for a subdirectory whose\n"
      " build folder has a space in its name, as '${below}' has.\n"
      "   Use -G Ninja, or give add_subdirectory a second argument that has no space."
    )
  endif()
  set(refused "[;<>#]")
  if(CMAKE_GENERATOR MATCHES "Ninja" AND CMAKE_VERSION VERSION_GREATER_EQUAL 4.0)
    set(refused "[;<>]")
  endif()
  if(CMAKE_CURRENT_BINARY_DIR MATCHES "${refused}")
    message(
      FATAL_ERROR
      " triton_link_kernels(${target}): CMake cannot generate files in a folder whose path has '${CMAKE_MATCH_0}'.\n"
      "   Use another build folder than ${CMAKE_CURRENT_BINARY_DIR}."
    )
  endif()
endfunction()

# One target owns all the rules: under Make, two that listed the same output would both run its rule.
function(
  _triton_aot_add_rules
  rules
  folder
  header
  jobs
  depends
)
  _triton_aot_command(step integrations.cmake_bridge)
  set(unless_done /bin/sh "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/unless_done.sh")
  set(generator make)
  if(CMAKE_GENERATOR MATCHES "Ninja")
    set(generator ninja)
  endif()
  if(jobs EQUAL 0)
    cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
  endif()
  # The runtime is copied at configure time, so an upgrade of this package must configure again.
  _triton_aot_package_dir(package)
  file(GLOB_RECURSE runtime_files "${package}/runtime/*.[ch]")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${runtime_files} "${folder}/library.json")

  add_custom_command(
    OUTPUT "${folder}/loaded.json"
    COMMAND ${step} load "${folder}" ${generator}
    DEPENDS "${folder}/library.json" "${folder}/outdated" ${depends}
    DEPFILE "${folder}/loaded.d"
    COMMENT "Loading Triton kernels"
    VERBATIM
  )
  # These share the jobs out among themselves, so the build tool's -j decides how many cores are used.
  set(stamps "")
  set(shows_progress USES_TERMINAL)
  foreach(number RANGE 1 ${jobs})
    add_custom_command(
      OUTPUT "${folder}/compiled.${number}"
      COMMAND ${unless_done} ${step} compile "${folder}" ${number}
      DEPENDS "${folder}/loaded.json"
      COMMENT "Compiling Triton kernels (${number} of ${jobs})"
      VERBATIM
      ${shows_progress}
    )
    list(APPEND stamps "${folder}/compiled.${number}")
    set(shows_progress "")
  endforeach()
  add_custom_command(
    OUTPUT "${folder}/kernels.c" "${header}"
    BYPRODUCTS "${header}pp" "${folder}/images.bin" "${folder}/manifest.json"
    COMMAND ${unless_done} ${step} generate "${folder}" ${generator}
    DEPENDS ${stamps}
    COMMENT "Generating C for Triton kernels"
    VERBATIM
  )
  add_custom_target("${rules}" DEPENDS "${folder}/kernels.c")
  # Some CMakes never forget a depfile's entry, so Make would run the rules for ever after an upgrade had moved a file.
  set(remembered "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${rules}.dir/compiler_depend")
  file(REMOVE "${remembered}.internal" "${remembered}.make")
endfunction()
