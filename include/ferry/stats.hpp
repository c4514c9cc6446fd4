// Counts of the launches and copies that the process has made.
#pragma once

#include <ferry/abi/runtime.hpp>

namespace ferry {

/// Has the members `launches`, `copies_to_device`, `copies_to_host`, `bytes_to_device` and `bytes_to_host`. Numbers
/// that are passed among a kernel's arguments do not count as copies.
using Stats = abi::Counters;

/// Returns the totals of the whole process so far.
inline Stats stats() {
  Stats totals{};
  abi::ferry_v1_counters(&totals);
  return totals;
}

} // namespace ferry
