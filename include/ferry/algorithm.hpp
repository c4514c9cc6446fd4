// The standard's algorithms on a device, through the policy `ferry::par`. Also `sort_by_key`, `reduce_by_key` and
// `Append`.
#pragma once

#include <ferry/ferry.hpp>

#include <ferry/detail/begin_headers.hpp>

#include <ferry/algorithms/append.hpp>
#include <ferry/algorithms/by_key.hpp>
#include <ferry/algorithms/dispatch.hpp>
#include <ferry/algorithms/elementwise.hpp>
#include <ferry/algorithms/reductions.hpp>
#include <ferry/algorithms/scans.hpp>
#include <ferry/algorithms/selection.hpp>
#include <ferry/algorithms/sorting.hpp>

#include <algorithm>
#include <numeric>
#include <optional>

namespace ferry {

/// The type of `ferry::par`.
class ParallelPolicy {
public:
  /// Returns a policy for that device, in place of the current one.
  [[nodiscard]] ParallelPolicy on(const Device& device) const {
    ParallelPolicy chosen = *this;
    chosen.device_ = device;
    return chosen;
  }

  [[nodiscard]] const std::optional<Device>& device() const { return device_; }

private:
  std::optional<Device> device_;
};

/// An algorithm that gets this as its first argument runs on a device.
inline constexpr ParallelPolicy par;

} // namespace ferry

#define FERRY_POLICY ParallelPolicy
#define FERRY_ORIGIN detail::Origin::algorithm
#define FERRY_DEVICE policy.device()
#include <ferry/algorithms/overloads.def>

#include <ferry/detail/end_headers.hpp>
