find_package(GTest REQUIRED)
find_program(FERRY_LIT lit HINTS ${FERRY_LLVM_BINARY_DIR} REQUIRED)

add_subdirectory(amd-emulator)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(ferry-unit-tests ${unit_tests})
target_link_libraries(ferry-unit-tests PRIVATE ferry-objects GTest::gtest_main)
target_compile_options(ferry-unit-tests PRIVATE -O0) # The runtime that it tests is optimised.
ferry_compile_as_one(ferry-unit-tests)
add_test(NAME unit COMMAND ferry-unit-tests --gtest_brief=1)

# The runtime and its unit tests again, under each sanitizer.
file(GLOB runtime_sources CONFIGURE_DEPENDS ../prover/*.cpp ../runtime/*.cpp ../runtime/*/*.cpp)
foreach(sanitizer address thread)
  add_library(ferry-${sanitizer} STATIC ${runtime_sources})
  target_include_directories(ferry-${sanitizer} PUBLIC ../runtime ..)
  target_compile_definitions(ferry-${sanitizer} PRIVATE $<TARGET_PROPERTY:ferry-objects,COMPILE_DEFINITIONS>)
  target_compile_options(ferry-${sanitizer} PUBLIC -fsanitize=${sanitizer} -O0 -gline-tables-only)
  target_link_options(ferry-${sanitizer} PUBLIC -fsanitize=${sanitizer})
  target_link_libraries(ferry-${sanitizer} PUBLIC ferry-settings ferry-assertions)
  add_executable(ferry-unit-tests-${sanitizer} ${unit_tests})
  target_link_libraries(ferry-unit-tests-${sanitizer} PRIVATE ferry-${sanitizer} GTest::gtest_main)
  ferry_compile_as_one(ferry-${sanitizer} ferry-unit-tests-${sanitizer})
  set_target_properties(ferry-${sanitizer} ferry-unit-tests-${sanitizer} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME unit-${sanitizer} COMMAND ferry-unit-tests-${sanitizer} --gtest_brief=1)
endforeach()

# The lit suite uses Ferry as its users do: installed.
add_custom_target(lit-tools)
add_dependencies(lit-tools FerryPlugin ferry ferry-info ferry-opt amd-emulator)
set(stage ${PROJECT_BINARY_DIR}/stage)
add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${stage})
add_test(NAME lit COMMAND ${FERRY_LIT} --verbose --show-unsupported ${CMAKE_CURRENT_SOURCE_DIR}
                          --param prefix=${stage} --param build=${PROJECT_BINARY_DIR}
                          --param output=${CMAKE_CURRENT_BINARY_DIR}/lit)
set_tests_properties(install PROPERTIES FIXTURES_SETUP stage)
set_tests_properties(lit PROPERTIES FIXTURES_REQUIRED stage)

add_test(NAME lint COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/lint ${PROJECT_BINARY_DIR} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# lit keeps every core busy by itself. The unit tests run beside the linters, which leave a core idle at times.
set_tests_properties(lit PROPERTIES RUN_SERIAL ON)
set_tests_properties(lint PROPERTIES COST 1)
