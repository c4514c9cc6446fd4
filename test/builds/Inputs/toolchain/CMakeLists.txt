cmake_minimum_required(VERSION 3.16)
project(Unaware LANGUAGES CXX)
set(CMAKE_CXX_FLAGS "-Wall -Wextra -Werror")

add_library(kernels SHARED ../kernels.cpp)
add_executable(caller ../caller.cpp)
target_link_libraries(caller kernels)

add_executable(standard EXCLUDE_FROM_ALL standard.cpp)
set_target_properties(standard PROPERTIES CXX_STANDARD 17)
