# Compiling our C as part of the user's target.

# Our sources are valid as both, and a function cannot enable a language. If a target follows `out` and exists,
# the languages are those of its directory.
function(_triton_aot_language out)
  set(directory "${CMAKE_CURRENT_BINARY_DIR}")
  if(TARGET "${ARGN}")
    get_target_property(directory "${ARGN}" BINARY_DIR)
  endif()
  foreach(language C CXX)
    get_directory_property(loaded DIRECTORY "${directory}" DEFINITION CMAKE_${language}_COMPILER_LOADED)
    if(loaded)
      set(${out} ${language} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(${out} "" PARENT_SCOPE)
endfunction()

function(_triton_aot_add_sources target language)
  _triton_aot_compile("${target}" ${language} ${ARGN})
  _triton_aot_link("${target}" ${CMAKE_DL_LIBS} pthread)
endfunction()

function(_triton_aot_link target)
  # As properties, because target_link_libraries would fix which of its two forms the user may call.
  set_property(TARGET "${target}" APPEND PROPERTY LINK_LIBRARIES ${ARGN})
  get_target_property(type "${target}" TYPE)
  if(type MATCHES "STATIC|OBJECT")
    set_property(TARGET "${target}" APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${ARGN})
  endif()
endfunction()

# The runtime needs no kernel. In a target of its own, named `helper`, it compiles while Triton works.
function(_triton_aot_add_runtime target language source helper)
  get_target_property(type "${target}" TYPE)
  get_target_property(directory "${target}" BINARY_DIR)
  # An object library cannot hand on another's objects, and another directory has other flags.
  if(type STREQUAL "OBJECT_LIBRARY" OR NOT directory STREQUAL CMAKE_CURRENT_BINARY_DIR)
    _triton_aot_compile("${target}" ${language} "${source}")
    return()
  endif()
  add_library("${helper}" OBJECT EXCLUDE_FROM_ALL)
  _triton_aot_compile("${helper}" ${language} "${source}")
  foreach(property IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
    set_property(TARGET "${helper}" PROPERTY ${property} "$<TARGET_PROPERTY:${target},${property}>")
  endforeach()
  target_sources("${target}" PRIVATE "$<TARGET_OBJECTS:${helper}>")
  _triton_aot_cache_objects_later("${helper}" ${language})
endfunction()

# At the end, when the project's launchers and sources are known. EVAL fixes the arguments now.
function(_triton_aot_cache_objects_later target language)
  set(call "_triton_aot_cache_objects [[${target}]] ${language}")
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY \"\${CMAKE_SOURCE_DIR}\" CALL ${call})")
endfunction()

function(_triton_aot_cache_objects target language)
  # Such a launcher would come before ours, and take Python for the compiler.
  get_property(outer_launcher TARGET "${target}" PROPERTY RULE_LAUNCH_COMPILE)
  # A launcher is for all of a target's sources, and the project's own should not wait for Python.
  get_property(others TARGET "${target}" PROPERTY SOURCES)
  list(FILTER others EXCLUDE REGEX "\\.triton-aot/[^/]+/(kernels|runtime)\\.c$|^\\$<TARGET_OBJECTS:")
  if(NOT outer_launcher AND NOT others)
    _triton_aot_command(ours integrations.cmake_bridge.object_cache)
    list(INSERT ours 1 -S) # it needs no installed package, and a large environment is slow to set up
    get_property(theirs TARGET "${target}" PROPERTY ${language}_COMPILER_LAUNCHER)
    set_property(TARGET "${target}" PROPERTY ${language}_COMPILER_LAUNCHER ${ours} ${theirs})
  endif()
endfunction()

function(_triton_aot_compile target language)
  # Optimised in every configuration, as each launch runs through it. Link-time optimisation would lose the
  # embedded images, and debug information would tie the library to its build folder.
  set(
    options
    -O2
    -g0
    -fPIC
    -fno-lto
    -fno-exceptions
    -fno-fast-math
  )
  # A source's own options come last, so these raise a project's older standard for our files alone.
  # A newer one stays, since a header that the project forces on every file may need it.
  if(NOT "${CMAKE_${language}_STANDARD}" MATCHES "^[12][0-9]$")
    if(language STREQUAL "C")
      list(APPEND options -std=gnu99)
    else()
      list(APPEND options -std=gnu++11)
    endif()
  endif()
  if(TRITON_AOT_STRICT_C)
    list(APPEND options -Wall -Wextra -Werror)
  else()
    list(APPEND options -w) # the target's own warning flags are meant for its own code
  endif()
  target_sources("${target}" PRIVATE ${ARGN})
  set_source_files_properties(
    ${ARGN}
    TARGET_DIRECTORY "${target}"
    PROPERTIES
      LANGUAGE ${language}
      COMPILE_OPTIONS "${options}"
      SKIP_PRECOMPILE_HEADERS ON
      SKIP_UNITY_BUILD_INCLUSION ON
      SKIP_LINTING ON
      SKIP_AUTOGEN ON
      CXX_SCAN_FOR_MODULES OFF
  )
endfunction()
