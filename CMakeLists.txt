cmake_minimum_required(VERSION 3.25)
project(Ferry VERSION 0.1.0 DESCRIPTION "Runs ordinary C++ on GPUs" LANGUAGES CXX)

option(FERRY_BUILD_TESTS "Build the tests" OFF)
option(FERRY_BUILD_BENCHMARKS "Build ferry-bench" OFF)
option(FERRY_WERROR "Treat warnings in Ferry's own code as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()
# The build tree has the plugin and the runtime where an installation has them.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/FindToolchain.cmake)

add_library(ferry-settings INTERFACE)
target_include_directories(ferry-settings INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(ferry-settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                                $<$<BOOL:${FERRY_WERROR}>:-Werror>)

add_subdirectory(prover)
add_subdirectory(lib)
add_subdirectory(clang-plugin)
add_subdirectory(runtime)
if(FERRY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(FERRY_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()

install(TARGETS FerryPlugin ferry LIBRARY DESTINATION lib)
install(DIRECTORY include/ferry DESTINATION include)
configure_file(cmake/ferry.pc.in ferry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ferry.pc DESTINATION lib/pkgconfig)
install(FILES LICENSE DESTINATION share/doc/ferry)
