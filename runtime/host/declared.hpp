// The extents of the arrays that code compiled with the plugin has declared: globals, and the locals of this thread.
#pragma once

#include "core/range_set.hpp"

#include <ferry/abi/runtime.hpp>

#include <span>

namespace ferry::runtime {

void add_globals(std::span<const abi::Extent> globals);
void remove_globals(std::span<const abi::Extent> globals);

/// These take no lock and allocate nothing. A local that finds no room stays unknown.
void begin_local(HostRange local);
void end_local(std::uintptr_t start);
/// Forgets all of the thread's locals, for a jump that leaves frames in silence.
void forget_locals();

/// Returns an empty range if the address is in none of them.
HostRange declared_around(std::uintptr_t address);

} // namespace ferry::runtime
