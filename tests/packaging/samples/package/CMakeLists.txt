cmake_minimum_required(VERSION 3.23)
project(demo CXX)
find_package(TritonAOT CONFIG REQUIRED)

triton_add_kernel(put SOURCE kernels/kernels.py SIGNATURE "*i32:16" GRID 1)
triton_link_kernels(ops SHARED KERNELS put ARCHS 90)
triton_link_kernels(archive STATIC KERNELS put ARCHS 90)

install(FILES "$<TARGET_PROPERTY:archive,TRITON_AOT_HEADERS>" DESTINATION share/demo)
install(FILES "$<TARGET_PROPERTY:archive,TRITON_AOT_CXX_HEADERS>" DESTINATION share/typed)
install(TARGETS ops archive EXPORT demo INCLUDES DESTINATION include)
install(EXPORT demo NAMESPACE demo:: FILE demoConfig.cmake DESTINATION lib/cmake/demo)
