// The functions that libomptarget insists on finding, but does not call for Ferry.

#include "gpu/violation.hpp"

#define UNUSED(name)                                                                                                   \
  [[gnu::visibility("default")]] void unused_##name() __asm__(#name);                                                  \
  void unused_##name() { emulator::stop(#name, " is not emulated"); }

UNUSED(hsa_amd_memory_fill)
UNUSED(hsa_code_object_deserialize)
UNUSED(hsa_code_object_destroy)
UNUSED(hsa_executable_create)
UNUSED(hsa_executable_iterate_symbols)
UNUSED(hsa_executable_load_code_object)
UNUSED(hsa_memory_copy)
