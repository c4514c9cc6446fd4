// What MPI's common calls do with the program's memory. It knows MPICH, Open MPI and the libraries built on them.
#pragma once

#include "core/range_set.hpp"

#include <ferry/abi/lazy.hpp>

#include <functional>
#include <map>
#include <string_view>

namespace ferry::runtime {

/// Whether the program is linked with MPI, which may write to its memory at any time.
bool has_mpi();

/// The buffers that non-blocking calls may still write, by their requests. A send has an empty one.
using Requests = std::map<std::uint64_t, HostRange>;

/// Calls `touch` for each range that the call names. Returns false if it may reach anything else too.
bool find_mpi_touches(std::string_view name, const void* function, const std::uint64_t* arguments,
                      const Requests& requests, const std::function<void(HostRange, abi::Touch)>& touch);

/// Notes the request that a call has just returned, if any.
void note_mpi_request(std::string_view name, const std::uint64_t* arguments, Requests& requests);

} // namespace ferry::runtime
