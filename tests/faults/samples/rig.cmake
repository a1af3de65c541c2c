# Builds the variable `kernels` under the sanitizers, with the calling project's scenarios.c.

function(sanitise target sanitizers)
  target_compile_options(
    ${target}
    PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all -Wall -Wextra -Werror
  )
  target_link_options(${target} PRIVATE -fsanitize=${sanitizers})
endfunction()

# A library, and beside it a fake driver and the program that opens both.
function(rig name arch driver sanitizers)
  triton_link_kernels(${name} PREFIX ops KERNELS ${kernels} ARCHS ${arch})
  set_target_properties(${name} PROPERTIES PREFIX "")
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
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.triton-aot/ops")

  add_library(${name}_driver SHARED "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/fake_driver.c")
  target_link_libraries(${name}_driver ${CMAKE_DL_LIBS})
  target_include_directories(${name}_driver PRIVATE "${folder}/runtime")
  if(arch MATCHES gfx)
    target_compile_definitions(${name}_driver PRIVATE TRITON_AOT_HIP)
  endif()
  set_target_properties(
    ${name}_driver
    PROPERTIES OUTPUT_NAME ${driver} PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${name}
  )

  add_executable(${name}_program "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rig.c" scenarios.c)
  target_include_directories(${name}_program PRIVATE "${folder}/include" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_link_libraries(${name}_program ${name}_driver ${CMAKE_DL_LIBS} pthread)
  set_target_properties(${name}_program PROPERTIES ENABLE_EXPORTS ON)
  foreach(target ${name} ${name}_driver ${name}_program)
    sanitise(${target} ${sanitizers})
  endforeach()
  foreach(target ${name}_driver ${name}_program)
    target_compile_options(${target} PRIVATE -O0 -Wno-unused-parameter)
  endforeach()
endfunction()
