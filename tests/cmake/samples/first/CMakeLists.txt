cmake_minimum_required(VERSION 3.23)
set(LANGUAGE C CACHE STRING "The project's only language")
project(first ${LANGUAGE})
find_package(TritonAOT 0.1 CONFIG REQUIRED)

triton_add_kernel(put SOURCE kernels.py SIGNATURE "*i32:16" GRID 1)
triton_link_kernels(ops KERNELS put ARCHS 90)

enable_testing()
triton_add_emulated_test(NAME app COMMAND app)
triton_add_emulated_test(NAME other_card ARCH 80 COMMAND app)
triton_add_emulated_test(NAME words COMMAND printf "<%s>" "a b" "" "c;d" "\"\${e}\\" NAME)

add_executable(app main.c)
set_source_files_properties(main.c PROPERTIES LANGUAGE ${LANGUAGE})
target_link_libraries(app PRIVATE ops TritonAOT::driver)
