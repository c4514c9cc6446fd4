// Describes, as nodes of the summary, the conditions under which control takes an edge or reaches a block.
#pragma once

#include "Proof/Expressions.h"

namespace ferry {

class Conditions {
public:
  Conditions(const llvm::Function &F, const ControlFlow &Flow, Expressions &Nodes);

  /// A condition that holds exactly if `From` goes on to `To`. Nothing if it always does, or if that cannot be
  /// described.
  std::optional<NodeId> ofEdge(const llvm::BasicBlock &From, const llvm::BasicBlock &To);
  /// A condition that holds whenever the block is reached. It is for a block where only some of the paths from its
  /// dominator meet, as after `a || b`.
  std::optional<NodeId> ofJoin(const llvm::BasicBlock &Block);

private:
  std::optional<NodeId> ofSwitch(const llvm::SwitchInst &Switch, const llvm::BasicBlock &To);
  std::optional<NodeId> reaching(const llvm::BasicBlock *Block, const llvm::BasicBlock &Top, int &EdgesLeft);

  const ControlFlow &Flow;
  Expressions &Nodes;
  bool IsReducible;
};

} // namespace ferry
