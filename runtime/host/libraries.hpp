// Whether a call of the C or C++ library may reach the program's code or arrays, as the program has set it up.
#pragma once

#include <ferry/abi/lazy.hpp>

#include <functional>

namespace ferry::runtime {

/// Whether `free`, an `operator new` or an `operator delete` is the C++ library's or the allocator's, and so is all
/// that it calls. `malloc_usable_size` then measures its blocks.
bool is_standard_allocation(const void* function);

/// Whether a `std::ostream` does no more than write to a file descriptor.
bool is_plain_stream(const void* stream, abi::StandardLibrary library);

/// Whether `rand` and `random` keep their state in an array of the program's. If so, it calls `bring_back`.
bool has_own_random_state(const std::function<void()>& bring_back);

} // namespace ferry::runtime
