# Turns Ferry on for every target of a project that does not mention it:
#   cmake --toolchain PREFIX/lib/cmake/Ferry/FerryToolchain.cmake ...
include("${CMAKE_CURRENT_LIST_DIR}/FerryFunctions.cmake")
ferry_installed_prefix(_ferry_prefix)

if(NOT CMAKE_CXX_COMPILER)
  find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ REQUIRED)
endif()
# CMake has not identified the compiler yet.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} --version OUTPUT_VARIABLE _ferry_version ERROR_QUIET)
if(NOT _ferry_version MATCHES "clang version 22\\.")
  message(FATAL_ERROR "Ferry needs Clang 22, which ${CMAKE_CXX_COMPILER} is not. "
                      "Configure a new build folder with -DCMAKE_CXX_COMPILER=clang++-22.")
endif()
if(NOT DEFINED CMAKE_CXX_STANDARD)
  set(CMAKE_CXX_STANDARD 20)
endif()

# Unlike CMAKE_CXX_FLAGS, these survive a project that sets its own flags. CMake drops the repeats.
ferry_plugin_options(_ferry_options "${_ferry_prefix}/lib/FerryPlugin.so")
add_compile_options(${_ferry_options})
list(APPEND CMAKE_PREFIX_PATH "${_ferry_prefix}")
# Only a program with launches comes to need libferry.
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT
    "-Wl,--push-state,--as-needed \"${_ferry_prefix}/lib/libferry.so\" -Wl,--pop-state")
if(NOT _ferry_prefix STREQUAL "/usr")
  set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${_ferry_prefix}/include")
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES_INIT " \"-Wl,-rpath,${_ferry_prefix}/lib/.\"")
endif()
