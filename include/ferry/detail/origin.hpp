// What the headers tell the plugin about a kernel, and about a call of an algorithm.
#pragma once

#include <cstdint>

namespace ferry::detail {

/// Whose kernel a launch runs.
enum class Origin : std::uint8_t {
  user,
  algorithm, ///< One of Ferry's own.
  /// One of Ferry's own, for a call with one of the standard's policies. The caller has vouched that its elements are
  /// independent, and it runs on the host if it cannot be offloaded.
  standard,
};

/// The devices on which a kernel may be launched. The plugin gives the others an empty one, which saves it time.
enum class Devices : std::uint8_t { all, gpus, cpu };

/// What keeps an algorithm from taking its arguments.
enum class Unfit : std::uint8_t { nothing, iterator, packed_bits, element, arguments };

} // namespace ferry::detail
