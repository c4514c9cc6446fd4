// Knows the files that the plugin has compiled, and keeps their gates (see ferry/abi/host_code.hpp).
#pragma once

#include <ferry/abi/host_code.hpp>

namespace ferry::runtime {

/// These run before the program's own constructors, so they leave `operator new` alone.
void add_host_code(const abi::HostCode& code);
void remove_host_code(const abi::HostCode& code);

/// Opens or closes all gates for staged data.
void set_gates_for_staged_data(bool are_open);

/// Returns null if the function has no lazy copy.
const void* lazy_copy_of(const void* function);

/// Whether the program has a definition of that name, and none with those contents.
bool is_defined_otherwise(abi::DefinitionHash definition);

} // namespace ferry::runtime
