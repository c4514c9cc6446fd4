#pragma once

#include <ferry/abi/runtime.hpp>

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

/// How an ordinary argument reaches its parameter. Regions and reductions replace some of these steps.
template <class Parameter> struct PlainPassing {
  /// What the host converts the argument to.
  using Stored = Parameter;
  /// What a device thread keeps from one of its indices to the next.
  struct State {};
  static constexpr std::size_t partial_words = 0;

  /// On the host, before the launch.
  static void check(const auto& /*stored*/, const abi::Domain& /*domain*/, auto /*rank*/) {}
  /// On the host, after a launch that did not fail.
  static void launched(const auto& /*stored*/, const abi::Domain& /*domain*/, auto /*rank*/) {}
  /// In each thread before its indices.
  static State start(const auto& /*stored*/) { return {}; }
  /// For each index.
  static auto& hand_over(auto& stored, auto& /*state*/, auto /*rank*/) { return stored; }
  /// In each thread after its indices, to fill the block's partial results from that word on.
  static void contribute(const auto& /*state*/, std::size_t /*first_word*/) {}
  /// In each thread of the block that finishes last.
  static void conclude(auto& /*stored*/, std::size_t /*first_word*/) {}
};

template <class Parameter, class Bare = std::remove_cvref_t<Parameter>> struct Passing : PlainPassing<Parameter> {};

} // namespace ferry::detail
