// Reads and changes the `Access` markers, by which a bound kernel announces its accesses to the summary.
#pragma once

#include "Kernel/Arguments.h"
#include "Kernel/Markers.h"

namespace ferry {

struct Announcement {
  llvm::CallInst *Call;

  [[nodiscard]] uint32_t leaf() const { return constantArgument(Call, 0); }
  [[nodiscard]] abi::AccessKind kind() const { return static_cast<abi::AccessKind>(constantArgument(Call, 1) % 256); }
  [[nodiscard]] uint32_t operation() const { return constantArgument(Call, 1) / 256; }
  [[nodiscard]] llvm::Use &offset() const { return Call->getArgOperandUse(2); }
  [[nodiscard]] llvm::Value *size() const { return Call->getArgOperand(3); }
  [[nodiscard]] llvm::Value *happens() const { return Call->getArgOperand(4); }
  void setKind(abi::AccessKind Kind, uint32_t Operation) const;

  /// The marker of a load, a store or an atomic update that can touch only one leaf.
  static std::optional<Announcement> of(llvm::Instruction &I, const KernelArguments &Arguments);
};

/// The markers in a function, in the order of its code.
llvm::SmallVector<Announcement> announcementsIn(llvm::Function &F);

} // namespace ferry
