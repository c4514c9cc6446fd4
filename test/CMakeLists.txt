find_package(GTest REQUIRED)
find_program(FERRY_LIT lit HINTS ${FERRY_LLVM_BINARY_DIR} REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(ferry-unit-tests ${unit_tests})
target_link_libraries(ferry-unit-tests PRIVATE ferry-objects GTest::gtest_main)
target_precompile_headers(ferry-unit-tests PRIVATE <gtest/gtest.h> <random>)
add_test(NAME unit COMMAND ferry-unit-tests --gtest_brief=1)

# The lit suite uses Ferry as its users do: installed.
set(stage ${PROJECT_BINARY_DIR}/stage)
add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${stage})
add_test(NAME lit COMMAND ${FERRY_LIT} --verbose --show-unsupported ${CMAKE_CURRENT_SOURCE_DIR}
                          --param prefix=${stage} --param build=${PROJECT_BINARY_DIR}
                          --param output=${CMAKE_CURRENT_BINARY_DIR}/lit)
set_tests_properties(install PROPERTIES FIXTURES_SETUP stage)
set_tests_properties(lit PROPERTIES FIXTURES_REQUIRED stage)

add_test(NAME lint COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/lint ${PROJECT_BINARY_DIR} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
