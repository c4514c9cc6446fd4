# find_package(Ferry) gives
#   Ferry::ferry     the plugin for a target's C++ sources, and Ferry::runtime
#   Ferry::runtime   the headers and libferry, for targets with no launch of their own
#   ferry_kernel_sources(TARGET FILE...)
#   Ferry_PLUGIN, Ferry_INCLUDE_DIR, Ferry_LIBRARY_DIR
# With `COMPONENTS runtime` it gives no Ferry::ferry, and any compiler will do.
include("${CMAKE_CURRENT_LIST_DIR}/FerryFunctions.cmake")

ferry_installed_prefix(_ferry_prefix)
set(Ferry_INCLUDE_DIR "${_ferry_prefix}/include")
set(Ferry_LIBRARY_DIR "${_ferry_prefix}/lib")
set(Ferry_PLUGIN "${Ferry_LIBRARY_DIR}/FerryPlugin.so")

set(_ferry_problem "")
if(NOT "${Ferry_FIND_COMPONENTS}" MATCHES "^(runtime)?$")
  set(_ferry_problem "Ferry's only component is 'runtime', but '${Ferry_FIND_COMPONENTS}' was asked for")
elseif(NOT Ferry_FIND_COMPONENTS)
  ferry_compiler_problem(_ferry_problem)
endif()
if(_ferry_problem)
  set(Ferry_FOUND FALSE)
  set(Ferry_NOT_FOUND_MESSAGE "${_ferry_problem}")
  return()
endif()

if(NOT TARGET Ferry::runtime)
  add_library(Ferry::runtime SHARED IMPORTED)
  set_target_properties(Ferry::runtime PROPERTIES
    IMPORTED_LOCATION "${Ferry_LIBRARY_DIR}/libferry.so.1"
    IMPORTED_SONAME libferry.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${Ferry_INCLUDE_DIR}"
    INTERFACE_COMPILE_FEATURES cxx_std_20)
  # CMake takes its own run path out of a program that it installs. This one is spelt differently, and so stays.
  if(NOT _ferry_prefix STREQUAL "/usr" AND NOT CMAKE_SKIP_RPATH AND NOT CMAKE_SKIP_INSTALL_RPATH)
    set_property(TARGET Ferry::runtime PROPERTY INTERFACE_LINK_OPTIONS "LINKER:-rpath,${Ferry_LIBRARY_DIR}/.")
  endif()
endif()

if(NOT TARGET Ferry::ferry AND NOT Ferry_FIND_COMPONENTS)
  ferry_plugin_options(_ferry_options "${Ferry_PLUGIN}")
  add_library(Ferry::ferry INTERFACE IMPORTED)
  set_target_properties(Ferry::ferry PROPERTIES
    INTERFACE_COMPILE_OPTIONS "${_ferry_options}"
    INTERFACE_LINK_LIBRARIES Ferry::runtime)
endif()
