cmake_minimum_required(VERSION 3.25)
project(Fetcher LANGUAGES CXX)
add_compile_options(-ffast-math)

include(FetchContent)
FetchContent_Declare(Ferry GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(Ferry)

add_executable(saxpy ../saxpy.cpp)
target_link_libraries(saxpy PRIVATE Ferry::ferry)
