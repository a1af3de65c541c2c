# Knows nothing of Triton or Python. It takes the libraries from exports in this folder, or else from a package.
cmake_minimum_required(VERSION 3.23)
project(consumer C)

add_executable(app main.c)
target_link_libraries(app PRIVATE ${CMAKE_DL_LIBS})
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/ops")
  add_subdirectory(ops)
  add_subdirectory(archive)
  target_link_libraries(app PRIVATE ops archive)
else()
  find_package(demo CONFIG REQUIRED)
  target_link_libraries(app PRIVATE demo::ops demo::archive)
endif()
