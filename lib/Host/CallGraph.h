// What a file's functions call, as far as that decides which of them may lead to a launch.
#pragma once

#include "ferry/abi/host_code.hpp"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"

namespace ferry {

/// It describes the originals, so make it before they change.
class HostCallGraph {
public:
  explicit HostCallGraph(llvm::Module &M);

  using Functions = llvm::SetVector<llvm::Function *>;
  /// Those that launch, or that stage, by themselves or through functions of this file.
  Functions Launchers, Stagers;
  /// Those, and all that call something which is known only at run time.
  Functions Uncertain;

  /// Whether the function does anything that would need a guard.
  [[nodiscard]] bool needsGuards(llvm::Function &F) const { return Nodes.find(&F)->second.NeedsGuards; }
  [[nodiscard]] bool isLeaf(llvm::Function &F) const {
    return Nodes.find(&F)->second.Near.empty() && Nodes.find(&F)->second.Far.empty();
  }
  /// Each defined function has a gate.
  [[nodiscard]] uint32_t gateOf(llvm::Function &F) const { return Nodes.find(&F) - Nodes.begin(); }
  [[nodiscard]] uint32_t gateCount() const { return Nodes.size(); }

  /// The edges for the runtime, which opens a gate if its function may come to a launch through a call that is looked
  /// up. The gates' nodes are numbered from `FirstNode`.
  std::vector<abi::CallEdge> Edges;
  uint32_t FirstNode = 0;

private:
  struct Calls {
    llvm::SmallSetVector<llvm::Function *, 4> Near;
    llvm::SmallSetVector<uint32_t, 4> Far;
    bool NeedsGuards = false;
  };

  void describe(llvm::Function &F);
  void addCallers(Functions &Some) const;
  [[nodiscard]] uint32_t nodeOf(const llvm::GlobalValue &F) const;
  void addWaysToCall(const llvm::GlobalValue &Callee, const llvm::Function &Definition);

  llvm::MapVector<llvm::Function *, Calls> Nodes;
  llvm::DenseMap<llvm::Function *, llvm::SmallVector<llvm::Function *, 2>> Callers;
};

} // namespace ferry
