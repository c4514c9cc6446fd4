add_executable(ferry-opt main.cpp)
set_target_properties(ferry-opt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH $ORIGIN/../lib)
target_link_libraries(ferry-opt PRIVATE FerryCompiler)
