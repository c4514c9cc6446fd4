find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
# The unit tests link these objects, since the library exports only its C interface.
add_library(ferry-objects OBJECT ${sources})
target_include_directories(ferry-objects PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(ferry-objects PRIVATE FERRY_LLVM_LIBRARY_DIR="${FERRY_LLVM_LIBRARY_DIR}")
target_link_libraries(ferry-objects PUBLIC ferry-prover Threads::Threads ${CMAKE_DL_LIBS})
ferry_compile_as_one(ferry-objects)

add_library(ferry SHARED api.cpp lazy_api.cpp)
target_link_libraries(ferry PRIVATE ferry-objects)
ferry_compile_as_one(ferry)
set_target_properties(ferry PROPERTIES SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Its threads and its registrations with libomptarget outlive any library that brought it in.
target_link_options(ferry PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
