cmake_minimum_required(VERSION 3.23)
project(Consumer LANGUAGES C CXX)
find_package(Ferry 0.1 REQUIRED)

add_library(kernels STATIC ../kernels.cpp plain.c)
target_link_libraries(kernels PRIVATE Ferry::ferry)

add_executable(caller ../caller.cpp)
target_link_libraries(caller PRIVATE kernels)
install(TARGETS caller)

add_executable(saxpy EXCLUDE_FROM_ALL ../saxpy.cpp)
target_link_libraries(saxpy PRIVATE Ferry::ferry)
set_target_properties(saxpy PROPERTIES FERRY_ARCHITECTURES "gfx90a;native")
