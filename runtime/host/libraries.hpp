// Some calls of the C and C++ libraries touch the program's code or arrays only if the program has set them up to, for
// example by replacing `operator new`. These functions find out whether it has.
#pragma once

#include <ferry/abi/lazy.hpp>

#include <functional>

namespace ferry::runtime {

/// Whether `free`, an `operator new` or an `operator delete` belongs to the C++ library or the allocator, along with
/// all that it calls. If so, `malloc_usable_size` can measure its blocks.
bool is_standard_allocation(const void* function);

/// What a stream reaches, with the one that it is tied to. The later kinds reach more.
enum class StreamKind : std::uint8_t { string, standard, file, other };
StreamKind kind_of_stream(const void* stream, abi::StandardLibrary library);

/// Whether `rand` and `random` keep their state in an array of the program's. If so, it calls `bring_back`.
bool has_own_random_state(const std::function<void()>& bring_back);

} // namespace ferry::runtime
