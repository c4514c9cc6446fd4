file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(FerryPlugin MODULE ${sources})
set_target_properties(FerryPlugin PROPERTIES PREFIX "")
target_include_directories(FerryPlugin PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(FerryPlugin PRIVATE FerryCompiler ${FERRY_CLANG_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(FerryPlugin PRIVATE LINKER:--no-undefined LINKER:-z,initfirst)
ferry_compile_by_folder(FerryPlugin)
target_precompile_headers(FerryPlugin PRIVATE
  <clang/Frontend/CompilerInstance.h> <clang/Sema/Sema.h> <llvm/IR/IRBuilder.h> <llvm/IR/Module.h>)
