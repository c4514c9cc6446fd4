#pragma once

#include <ferry/abi/runtime.hpp>

namespace ferry {

/// `launches`, `copies_to_device`, `copies_to_host`, `bytes_to_device` and `bytes_to_host`.
/// Values that travel with a launch are not copies.
using Stats = abi::Counters;

/// The totals of the whole process so far.
inline Stats stats() {
  Stats totals{};
  abi::ferry_v1_counters(&totals);
  return totals;
}

} // namespace ferry
