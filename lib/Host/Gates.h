// Joins a file's functions to their lazy copies, and tells the runtime of the file (see ferry/abi/host_code.hpp).
#pragma once

#include "Host/CallGraph.h"

namespace ferry {

class Gates {
public:
  Gates(llvm::Module &M, const HostCallGraph &Graph);

  /// Lets guarded code in any file find the copy. That may be the function itself, if it needs no guards.
  void addPrefix(llvm::Function &F, llvm::Function &Copy);
  /// Has the function begin with `if (gate is open) { copy(...); sync(); return; }`.
  void addGate(llvm::Function &F, llvm::Function &Copy);
  /// Has the copy begin with `if (gate is closed && nothing is on a device) return F(...);`.
  void addWayBack(llvm::Function &F, llvm::Function &Copy);

  /// Adds the file's record, and the constructor that hands it to the runtime, if the program has that.
  void finish(llvm::ArrayRef<llvm::GlobalVariable *> Arrays, llvm::ArrayRef<abi::DefinitionHash> Definitions);

  static constexpr llvm::StringLiteral Symbol = "ferry.gates";

private:
  [[nodiscard]] llvm::Constant *gateOf(llvm::Function &F) const;
  llvm::Value *isOpen(llvm::Function &F, llvm::Instruction &Before) const;

  llvm::Module &M;
  const HostCallGraph &Graph;
  llvm::GlobalVariable *Bytes;
};

} // namespace ferry
