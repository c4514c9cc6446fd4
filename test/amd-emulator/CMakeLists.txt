# A stand-in for ROCm's HSA runtime, which interprets AMD's code objects. CONTRIBUTING.md says what it checks.
find_package(Threads REQUIRED)
find_path(FERRY_HSA_INCLUDE_DIR hsa/hsa_ext_amd.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(amd-emulator SHARED ${sources})
target_include_directories(amd-emulator PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(amd-emulator SYSTEM PRIVATE ${FERRY_LLVM_INCLUDE_DIR} ${FERRY_HSA_INCLUDE_DIR})
# The loops over a wave's lanes need vector instructions to be quick, and must fuse only what the GPU fuses.
target_compile_options(amd-emulator PRIVATE -O2 -march=x86-64-v3 -ffp-contract=off -fno-math-errno)
# Kernels may still be running while the process exits.
target_compile_options(amd-emulator PRIVATE -fno-c++-static-destructors)
target_link_libraries(amd-emulator PRIVATE ferry-settings ferry-assertions ${FERRY_LLVM_LIBRARY} Threads::Threads)
set_target_properties(amd-emulator PROPERTIES OUTPUT_NAME hsa-runtime64 SOVERSION 1
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/amd-emulator)
ferry_compile_by_folder(amd-emulator)
