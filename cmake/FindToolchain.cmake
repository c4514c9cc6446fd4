# Finds LLVM 22. LLVM's own CMake package would also demand libraries and tools that Ferry never uses.
find_program(FERRY_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)

function(ferry_ask_llvm question answer)
  execute_process(COMMAND ${FERRY_LLVM_CONFIG} ${question} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${answer} ${output} PARENT_SCOPE)
endfunction()

ferry_ask_llvm(--version FERRY_LLVM_VERSION)
if(NOT FERRY_LLVM_VERSION MATCHES "^22\\.")
  message(FATAL_ERROR "Ferry needs LLVM 22, but ${FERRY_LLVM_CONFIG} is from ${FERRY_LLVM_VERSION}")
endif()
ferry_ask_llvm(--includedir FERRY_LLVM_INCLUDE_DIR)
ferry_ask_llvm(--libdir FERRY_LLVM_LIBRARY_DIR)
ferry_ask_llvm(--bindir FERRY_LLVM_BINARY_DIR)

find_library(FERRY_LLVM_LIBRARY LLVM PATHS ${FERRY_LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
find_library(FERRY_CLANG_LIBRARY clang-cpp PATHS ${FERRY_LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
set(FERRY_LIBCLC_DIR /usr/lib/clc CACHE PATH "Where libclc's bitcode is installed")
