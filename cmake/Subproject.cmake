# The targets of the installed package, for a project that builds Ferry itself.
include(${CMAKE_CURRENT_LIST_DIR}/package/FerryFunctions.cmake)
ferry_compiler_problem(problem)
if(problem)
  message(FATAL_ERROR "${problem}")
endif()

# Objects name the plugin in their dependency files by its absolute path, and Ninja knows only a custom command's
# outputs by that. With the copy, one build brings both the plugin and the objects up to date.
set(plugin ${PROJECT_BINARY_DIR}/plugin/FerryPlugin.so)
add_custom_command(OUTPUT ${plugin} DEPENDS FerryPlugin VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:FerryPlugin> ${plugin})
add_custom_target(ferry-plugin DEPENDS ${plugin})

target_include_directories(ferry SYSTEM INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(ferry INTERFACE cxx_std_20)
add_library(Ferry::runtime ALIAS ferry)

add_library(ferry-with-plugin INTERFACE)
add_dependencies(ferry-with-plugin ferry-plugin)
ferry_plugin_options(options ${plugin})
target_compile_options(ferry-with-plugin INTERFACE ${options})
target_link_libraries(ferry-with-plugin INTERFACE ferry)
add_library(Ferry::ferry ALIAS ferry-with-plugin)
