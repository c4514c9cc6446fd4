cmake_minimum_required(VERSION 3.23)
project(mesh_diffusion CXX)

find_package(Ferry REQUIRED)
add_executable(mesh_diffusion main.cpp mesh.cpp material.cpp solver.cpp)
target_link_libraries(mesh_diffusion PRIVATE Ferry::ferry)
ferry_kernel_sources(mesh_diffusion material.cpp)
