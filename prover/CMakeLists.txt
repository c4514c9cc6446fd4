# The compiler and the runtime share the prover, which needs only the standard library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ferry-prover STATIC ${sources})
target_include_directories(ferry-prover PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ferry-prover PUBLIC ferry-settings ferry-assertions)
ferry_compile_as_one(ferry-prover)
