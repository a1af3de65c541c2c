# triton_add_emulated_test(NAME <name> [ARCH <arch>] COMMAND <command>...)
#
# Adds a CTest test that runs the command on the emulator. The command may be an executable target's name.
function(triton_add_emulated_test)
  # gersemi: ignore
  # Everything after COMMAND belongs to the command, also words that look like keywords.
  set(keyword "")
  set(command "")
  foreach(index RANGE ${ARGC})
    if(index EQUAL ARGC)
      break()
    endif()
    set(word "${ARGV${index}}")
    if(keyword STREQUAL "COMMAND")
      if(command STREQUAL "" AND word MATCHES "^[A-Za-z0-9_.+:-]+$") # as in add_test, the target may come later
        set(exists "$<TARGET_EXISTS:${word}>")
        set(word "$<${exists}:$<TARGET_FILE:${word}>>$<$<NOT:${exists}>:${word}>")
      endif()
      # Quoted for cmake_language(EVAL), which keeps empty arguments and semicolons.
      string(REGEX REPLACE "([\\\\\"$])" "\\\\\\1" word "${word}")
      string(APPEND command " \"${word}\"")
    elseif(keyword AND NOT word MATCHES "^(NAME|ARCH|COMMAND|)$")
      set(given_${keyword} "${word}")
      set(keyword "")
    elseif(NOT keyword AND word MATCHES "^(NAME|ARCH|COMMAND)$" AND NOT DEFINED given_${word})
      set(keyword "${word}")
    else()
      set(command "")
      set(mistake "'${word}' is unknown, repeated, or where a value should be")
      break()
    endif()
  endforeach()
  if(command STREQUAL "" OR NOT DEFINED given_NAME)
    if(NOT DEFINED mistake)
      set(mistake "NAME or COMMAND is missing")
    endif()
    message(
      FATAL_ERROR
      " triton_add_emulated_test: ${mistake}.\n"
      "   Write triton_add_emulated_test(NAME <name> [ARCH <arch>] COMMAND <command>...)."
    )
  endif()

  _triton_aot_command(emulate __main__)
  list(APPEND emulate emulate --build-dir "${CMAKE_BINARY_DIR}")
  if(DEFINED given_ARCH)
    list(APPEND emulate --arch "${given_ARCH}")
  endif()
  cmake_language(EVAL CODE "add_test(NAME \"\${given_NAME}\" COMMAND \${emulate} -- ${command})")
endfunction()

# Tells the emulator how to compile its driver for this build's programs, and how to run them.
function(_triton_aot_record_toolchain)
  _triton_aot_language(language)
  if(NOT language)
    return()
  endif()
  separate_arguments(compiler UNIX_COMMAND "${CMAKE_${language}_COMPILER_ARG1}")
  list(PREPEND compiler "${CMAKE_${language}_COMPILER}")
  foreach(setting IN ITEMS TARGET EXTERNAL_TOOLCHAIN)
    if(CMAKE_${language}_COMPILER_${setting} AND CMAKE_${language}_COMPILE_OPTIONS_${setting})
      list(APPEND compiler "${CMAKE_${language}_COMPILE_OPTIONS_${setting}}${CMAKE_${language}_COMPILER_${setting}}")
    endif()
  endforeach()
  if(CMAKE_SYSROOT)
    list(APPEND compiler "--sysroot=${CMAKE_SYSROOT}")
  endif()
  set(folder "${CMAKE_BINARY_DIR}/CMakeFiles/triton-aot-toolchain")
  file(WRITE "${folder}/compiler" "${compiler}")
  file(WRITE "${folder}/runner" "${CMAKE_CROSSCOMPILING_EMULATOR}")
endfunction()

_triton_aot_record_toolchain()
