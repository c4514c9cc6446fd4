// How each argument of a launch gets to its parameter. `Launch` calls the functions of `Passing<Parameter>` at fixed
// points, on the host and on the device.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

/// Passes an ordinary argument, for which most of these functions do nothing. Regions and reductions replace some of
/// them.
template <class Parameter> struct PlainPassing {
  /// The type to which the host converts the argument.
  using Stored = Parameter;
  /// What a device thread keeps from one of its indices to the next.
  struct State {};
  /// How many 32-bit words each block stores as its partial result.
  static constexpr std::size_t partial_words = 0;
  /// If set, the argument needs launches of its own before and after the user's, which its `surround` makes.
  static constexpr bool has_steps = false;

  /// Runs on the host before the launch, and may throw.
  static void check(const auto& /*stored*/, const abi::Domain& /*domain*/, auto /*rank*/) {}
  /// Runs on the host after a launch that did not throw.
  static void launched(const auto& /*stored*/, const abi::Domain& /*domain*/, auto /*rank*/) {}
  /// Runs in each device thread before its first index.
  static State start(const auto& /*stored*/) { return {}; }
  /// Runs for each index, and returns what the kernel's parameter receives.
  static auto& hand_over(auto& stored, auto& /*state*/, auto /*rank*/) { return stored; }
  /// Runs in each device thread after its last index, and stores the block's partial result from `first_word` on.
  static void contribute(const auto& /*stored*/, const auto& /*state*/, std::size_t /*first_word*/) {}
  /// Runs in each thread of the block that finishes last, and combines the blocks' results into the argument.
  static void conclude(auto& /*stored*/, std::size_t /*first_word*/) {}
};

template <class Parameter, class Bare = std::remove_cvref_t<Parameter>> struct Passing : PlainPassing<Parameter> {};

} // namespace ferry::detail
