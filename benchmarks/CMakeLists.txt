# ferry-bench: Ferry's kernels, and beside them their CUDA twins where nvcc is found.
set(FERRY_BENCH_ARCH sm_90 CACHE STRING "The NVIDIA architecture that the benchmarks are built for")
find_program(FERRY_NVCC nvcc PATHS /usr/local/cuda/bin)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^22\\.")
  message(FATAL_ERROR "The benchmarks use the plugin, so they need -DCMAKE_CXX_COMPILER=clang++-22")
endif()

add_executable(ferry-bench main.cpp problems.cpp)
target_link_libraries(ferry-bench PRIVATE ferry ferry-settings)

# The images are kept in on/ and off/, for their counts of registers.
set(plugin ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/FerryPlugin.so)
set_source_files_properties(ferry_kernels.cpp PROPERTIES OBJECT_DEPENDS ${plugin})
foreach(bounds on off)
  add_library(ferry-bench-${bounds} OBJECT ferry_kernels.cpp)
  target_compile_options(ferry-bench-${bounds} PRIVATE -fplugin=${plugin} -fplugin-arg-ferry-bounds=${bounds}
    -fplugin-arg-ferry-arch=${FERRY_BENCH_ARCH},cpu -fplugin-arg-ferry-keep=${CMAKE_CURRENT_BINARY_DIR}/${bounds})
  target_link_libraries(ferry-bench-${bounds} PRIVATE ferry-settings)
  add_dependencies(ferry-bench-${bounds} FerryPlugin)
  target_link_libraries(ferry-bench PRIVATE ferry-bench-${bounds})
endforeach()
target_compile_definitions(ferry-bench-off PRIVATE UNCHECKED)

if(FERRY_NVCC)
  add_custom_command(OUTPUT cuda_kernels.o DEPENDS cuda_kernels.cu variant.hpp
    COMMAND ${FERRY_NVCC} -std=c++20 -O3 -arch=${FERRY_BENCH_ARCH} -Xcompiler -fPIC
            -c ${CMAKE_CURRENT_SOURCE_DIR}/cuda_kernels.cu -o cuda_kernels.o)
  file(REAL_PATH ${FERRY_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH cuda_binaries)
  find_library(FERRY_CUDART cudart_static HINTS ${cuda_binaries}/../lib64 ${cuda_binaries}/../lib REQUIRED)
  target_sources(ferry-bench PRIVATE cuda_kernels.o)
  target_compile_definitions(ferry-bench PRIVATE FERRY_BENCH_CUDA)
  target_link_libraries(ferry-bench PRIVATE ${FERRY_CUDART} ${CMAKE_DL_LIBS})
endif()

if(FERRY_BUILD_TESTS)
  add_test(NAME benchmark-results COMMAND ferry-bench --check)
  set_tests_properties(benchmark-results PROPERTIES ENVIRONMENT FERRY_DEVICE=cpu)
endif()
