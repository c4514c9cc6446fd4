# The parts of the compiler that need LLVM but not Clang.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(FerryCompiler OBJECT ${sources})
target_include_directories(FerryCompiler PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(FerryCompiler SYSTEM PUBLIC ${FERRY_LLVM_INCLUDE_DIR})
target_compile_definitions(FerryCompiler PRIVATE FERRY_LIBCLC_DIR="${FERRY_LIBCLC_DIR}")
# The time goes into LLVM's own passes, so optimising this code further only slows the build.
target_compile_options(FerryCompiler PUBLIC -fno-exceptions $<$<CONFIG:Release>:-O1>)
target_link_libraries(FerryCompiler PUBLIC ferry-prover ${FERRY_LLVM_LIBRARY})
ferry_compile_by_folder(FerryCompiler)
target_precompile_headers(FerryCompiler PRIVATE
  <llvm/Analysis/ValueTracking.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>
  <llvm/IR/PassManager.h> <llvm/Transforms/Utils/BasicBlockUtils.h> <deque> <map>)
