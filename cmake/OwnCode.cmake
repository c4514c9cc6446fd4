# How Ferry's own code is compiled.

# Warnings and the public headers. The benchmarks use these too.
add_library(ferry-settings INTERFACE)
target_include_directories(ferry-settings INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(ferry-settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                                $<$<BOOL:${FERRY_WERROR}>:-Werror>)

# A build with tests has assertions on, including those in LLVM's headers, though LLVM's libraries have none. That is
# safe as long as Ferry uses neither MCSchedClassDesc nor OverflowTracking, the classes whose layout follows NDEBUG.
add_library(ferry-assertions INTERFACE)
target_compile_options(ferry-assertions INTERFACE $<$<BOOL:${FERRY_BUILD_TESTS}>:-UNDEBUG>)

# Compiles the sources of `target` as one translation unit for each folder, with the folders inside it, since most of a
# file's time goes into the headers that it shares with its neighbours. Names that are private to a file must therefore
# differ within a folder.
function(ferry_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    set(folder top)
    if(relative MATCHES "^([^/]+)/")
      set(folder ${CMAKE_MATCH_1})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# Compiles all the sources of each target as one translation unit.
function(ferry_compile_as_one)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
