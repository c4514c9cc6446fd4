// What a launch must bring to the device: the arrays that move, and the numbers that travel in the argument block.
#pragma once

#include "Kernel/Layout.h"

#include "ferry/abi/manifest.hpp"

namespace llvm {
class Instruction;
class Value;
} // namespace llvm

namespace ferry {

/// The arrays that a launch or a `preload` moves, and the host objects through which the runtime finds them.
struct LeafPlan {
  std::vector<abi::Object> Objects;
  std::vector<abi::Leaf> Leaves;
  /// For each leaf, the host's type of its container. It is null for a leaf that is a part of an object.
  std::vector<const TypeLayout *> Containers;
};

/// A launch value gets a place in the argument block only if the final code uses it.
struct LaunchValue {
  abi::Value Record;
  /// If the value is a copy of an object's bytes, these replace the addresses in it. Their positions count from its
  /// start.
  std::vector<abi::Value> Patches;
};

struct KernelArguments : LeafPlan {
  /// The `Value` and `InBlock` markers name these by number.
  std::vector<LaunchValue> Values;
  /// Whether some access goes through `ferry::unchecked`, so that the summary does not list all of them.
  bool HasUncheckedAccess = false;
  /// Whether some launch value is a number that a raw pointer leads to.
  bool HasPointedNumbers = false;

  /// Returns the number of an equal value, or else of a new one.
  unsigned addValue(const abi::Value &Value);
  /// The launch value that `V` reads, or null if `V` is not a `Value` marker.
  [[nodiscard]] const abi::Value *valueReadBy(const llvm::Value *V) const;
  /// The leaf that a load, a store or an atomic update falls into, if there is just one.
  [[nodiscard]] std::optional<uint32_t> onlyLeafOf(llvm::Instruction &I) const;
};

} // namespace ferry
