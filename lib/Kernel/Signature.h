// What the plugin learns about a kernel from the AST, before any stage has looked at its code.
#pragma once

#include "Kernel/Layout.h"

#include "ferry/abi/manifest.hpp"

#include <array>

namespace ferry {

struct KernelSignature {
  std::string Name;
  std::vector<abi::IndexType> Indices; ///< One for each dimension.
  std::vector<uint32_t> Team;          ///< The team's size in each dimension, if the kernel takes one.
  /// For each dimension, the largest count that any launch has. It is `INT64_MAX` unless all counts are constants.
  std::array<int64_t, abi::max_rank> MostIndices{};
  std::vector<std::string> ParameterNames; ///< Those after the indices.
  /// The root is the object that the host passes to a launch. It refers to the callable and to each argument.
  /// The two parses each lay it out, and may disagree.
  const TypeLayout *HostRoot = nullptr;
  const TypeLayout *DeviceRoot = nullptr;

  /// How the kernel's own source would write the name of some data.
  [[nodiscard]] std::string spell(const abi::Name &Data) const { return Data.spell(ParameterNames); }
};

} // namespace ferry
