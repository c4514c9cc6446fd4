# ferry-bench: the suite with Ferry, beside OpenMP and CUDA where those are found, the plain loops, the programs of many
# steps, the algorithms, the loops over objects, and inference.
set(FERRY_BENCH_ARCH sm_90 CACHE STRING "The NVIDIA architecture that the benchmarks are built for")
set(FERRY_BENCH_SWITCHES "" CACHE STRING "Options of the plugin; the suite is built again with each of them off")
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^22\\.")
  message(FATAL_ERROR "The benchmarks use the plugin, so they need -DCMAKE_CXX_COMPILER=clang++-22")
endif()
include_directories(.)

add_executable(ferry-bench main.cpp measure.cpp problems.cpp loops/problems.cpp loops/reference.cpp loops/section.cpp
                           steps/section.cpp steps/serial.cpp algorithms/section.cpp algorithms/library.cpp)
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
target_link_libraries(ferry-bench PRIVATE ferry ferry-settings Threads::Threads TBB::tbb)
# The library's own sorts call a function that it has deprecated.
set_source_files_properties(algorithms/library.cpp PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)

function(add_part name source)
  add_library(bench-${name} OBJECT ${source})
  target_compile_definitions(bench-${name} PRIVATE VARIANT="${name}")
  target_link_libraries(bench-${name} PRIVATE ferry-settings)
  target_link_libraries(ferry-bench PRIVATE bench-${name})
endfunction()

# The images are kept in a folder of the part's name, for their counts of registers.
set(plugin ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/FerryPlugin.so)
set(architectures ${FERRY_BENCH_ARCH},cpu)
if(FERRY_BUILD_TESTS) # The tests run the benchmarks on the CPU device alone.
  set(architectures cpu)
endif()
function(add_ferry_part name source)
  add_part(${name} ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${plugin})
  target_compile_options(bench-${name} PRIVATE -fplugin=${plugin} -fplugin-arg-ferry-arch=${architectures}
    -fplugin-arg-ferry-keep=${CMAKE_CURRENT_BINARY_DIR}/${name} ${ARGN})
  add_dependencies(bench-${name} FerryPlugin)
endfunction()

add_part(serial variants/loops.cpp)
add_ferry_part(memory memory.cpp)
add_ferry_part(ferry variants/ferry.cpp)
add_ferry_part(plain-loops loops/ferry.cpp)
add_ferry_part(steps steps/ferry.cpp)
add_ferry_part(algorithms algorithms/ferry.cpp)
add_ferry_part(objects objects/section.cpp)
add_ferry_part(inference inference/section.cpp)
foreach(switch IN LISTS FERRY_BENCH_SWITCHES)
  add_ferry_part(ferry-${switch}-off variants/ferry.cpp -fplugin-arg-ferry-${switch}=off)
endforeach()

find_package(OpenMP QUIET)
if(OpenMP_FOUND)
  add_part(openmp variants/loops.cpp)
  target_link_libraries(bench-openmp PUBLIC OpenMP::OpenMP_CXX)
endif()

function(add_cuda_source source)
  string(MAKE_C_IDENTIFIER ${source} name)
  add_custom_command(OUTPUT ${name}.o DEPENDS ${source} DEPFILE ${name}.d
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O3 -arch=${FERRY_BENCH_ARCH} -Xcompiler -fPIC -MD -MF ${name}.d
            -I${CMAKE_CURRENT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.o)
  target_sources(ferry-bench PRIVATE ${name}.o)
endfunction()

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cudart_static)
  add_cuda_source(variants/cuda.cu)
  target_link_libraries(ferry-bench PRIVATE CUDA::cudart_static)
  target_compile_definitions(bench-memory PRIVATE FERRY_BENCH_CUDA)
  target_include_directories(bench-memory SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  if(FERRY_BUILD_TESTS) # The experts' versions take minutes to compile, and no test can run them.
    message(STATUS "ferry-bench has no experts' baselines: those need a build without tests")
  elseif(TARGET CUDA::cublas AND TARGET CUDA::cublasLt AND TARGET CUDA::cusparse)
    foreach(name experts columns histograms libraries n_body rows sparse stencils tiles)
      add_cuda_source(loops/experts/${name}.cu)
    endforeach()
    add_cuda_source(steps/cuda.cu)
    add_cuda_source(algorithms/cub.cu)
    add_cuda_source(inference/cublas.cu)
    target_compile_definitions(bench-inference PRIVATE FERRY_BENCH_EXPERTS)
    target_link_libraries(ferry-bench PRIVATE CUDA::cublas CUDA::cublasLt CUDA::cusparse)
    target_compile_definitions(ferry-bench PRIVATE FERRY_BENCH_EXPERTS)
  else()
    message(STATUS "ferry-bench has no experts' baselines: those need cuBLAS and cuSPARSE")
  endif()
else()
  message(STATUS "ferry-bench has no CUDA variant: that needs nvcc 12 or later, with its static runtime")
endif()

if(FERRY_BUILD_TESTS)
  add_test(NAME benchmark-results COMMAND ferry-bench --check)
  set_tests_properties(benchmark-results PROPERTIES ENVIRONMENT FERRY_DEVICE=cpu)
endif()
