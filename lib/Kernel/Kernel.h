// One kernel in one device module, as the stages of the analysis hand it on.
#pragma once

#include "Kernel/Finding.h"
#include "Kernel/Layout.h"

#include "ferry/abi/manifest.hpp"

#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/InstIterator.h"

namespace ferry {

/// A launch value, which the argument block gets a place for if the final code uses it.
struct LaunchValue {
  abi::Value Record;
  /// For a copy of an object's bytes: the values that replace the addresses in it, at positions relative to its own.
  std::vector<abi::Value> Patches;
};

struct Kernel {
  // From the plugin.
  llvm::Function *Thread = nullptr; ///< What a device thread runs. It calls `Body` once.
  llvm::Function *Body = nullptr;   ///< Runs one index.
  const TypeLayout *HostRoot = nullptr;
  const TypeLayout *DeviceRoot = nullptr;
  std::vector<std::string> ParameterNames;
  const SourceFiles *Files = nullptr;
  /// For each dimension, the largest count among its launches, if all of those are constants.
  std::array<int64_t, abi::max_rank> MostIndices{};
  bool ChecksBounds = true;
  bool Coarsens = true;
  bool ThinsBarriers = true;
  bool WantsRemarks = false;

  // From the analysis. The plugin fills the plan's name, indices and team, and each container's `extent`.
  abi::Plan Plan;
  std::vector<const TypeLayout *> LeafContainers; ///< The host's type for each leaf; null for a part of an object.
  std::vector<llvm::Function *> Helpers;          ///< This kernel's own copies of what cannot be inlined.
  std::vector<LaunchValue> Values;
  std::vector<unsigned> SummaryInputs; ///< Into `Values`.
  unsigned KeptWords = 0;
  bool HasUncheckedAccess = false;       ///< The summary then lacks some.
  bool FollowsOccasionalChanges = false; ///< Of a loop's variables, as in `if (wanted) ++count`.
  bool IsLastAttempt = false;            ///< Nothing more will be tried to prove it free of races.
  bool MayRaceOnData = false; ///< With ordinary values, an address that cannot be described seems to collide.
  std::vector<Finding> Findings;
  std::vector<Remark> Remarks;

  [[nodiscard]] std::vector<llvm::Function *> functions() const;
  /// A snapshot, so that the caller may change the code.
  [[nodiscard]] std::vector<llvm::Instruction *> instructions() const;

  /// The number of an equal value, or of a new one.
  unsigned addValue(const abi::Value &Value);
  /// The one leaf that a load, a store or an atomic update reaches, once the arguments are bound.
  [[nodiscard]] std::optional<uint32_t> onlyLeafOf(llvm::Instruction &I) const;
  [[nodiscard]] std::string spell(const abi::Name &Name) const;
  void report(Problem Kind, const llvm::Instruction &At, std::vector<std::string> Arguments = {});
};

} // namespace ferry
