# Builds libraries under the sanitizers, with a driver and a libc that can be made to fail.

function(sanitise target sanitizers)
  target_compile_options(
    ${target}
    PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all -Wall -Wextra -Werror
  )
  target_link_options(${target} PRIVATE -fsanitize=${sanitizers})
endfunction()

# For a library with the prefix `ops`. The fake driver goes into a folder of the library's name.
function(add_faults name arch driver sanitizers)
  foreach(
    function
    calloc
    free
    dlsym
    sched_yield
    pthread_mutex_lock
  )
    target_link_options(${name} PRIVATE "LINKER:--wrap=${function}")
  endforeach()

  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  add_library(${name}_driver SHARED "${here}/fake_driver.c" "${here}/counted_libc.c")
  target_link_libraries(${name}_driver ${CMAKE_DL_LIBS} pthread)
  target_include_directories(${name}_driver PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.triton-aot/ops/runtime")
  if(arch MATCHES gfx)
    target_compile_definitions(${name}_driver PRIVATE TRITON_AOT_HIP)
  endif()
  set_target_properties(
    ${name}_driver
    PROPERTIES OUTPUT_NAME ${driver} PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${name}
  )
  sanitise(${name} ${sanitizers})
  sanitise(${name}_driver ${sanitizers})
  target_compile_options(${name}_driver PRIVATE -O0 -Wno-unused-parameter)
endfunction()

# A library of the variable `kernels`, its fake driver, and a program from the calling project's scenarios.c.
function(rig name arch driver sanitizers)
  triton_link_kernels(${name} PREFIX ops KERNELS ${kernels} ARCHS ${arch})
  set_target_properties(${name} PROPERTIES PREFIX "")
  add_faults(${name} ${arch} ${driver} ${sanitizers})

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.triton-aot/ops")
  add_executable(${name}_program "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rig.c" scenarios.c)
  target_include_directories(${name}_program PRIVATE "${folder}/include" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_link_libraries(${name}_program ${name}_driver ${CMAKE_DL_LIBS} pthread)
  sanitise(${name}_program ${sanitizers})
  target_compile_options(${name}_program PRIVATE -O0 -Wno-unused-parameter)
endfunction()
