add_executable(ferry-opt main.cpp)
set_target_properties(ferry-opt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(ferry-opt PRIVATE FerryCompiler)
