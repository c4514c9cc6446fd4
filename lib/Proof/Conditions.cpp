#include "Proof/Conditions.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"

using namespace llvm;

namespace ferry {

static constexpr int MaxEdges = 32;

Conditions::Conditions(const Function &F, const ControlFlow &Flow, Expressions &Nodes) : Flow(Flow), Nodes(Nodes) {
  ReversePostOrderTraversal<const Function *> Order(&F);
  IsReducible = !containsIrreducibleCFG<const BasicBlock *>(Order, Flow.Loops);
}

std::optional<NodeId> Conditions::ofEdge(const BasicBlock &From, const BasicBlock &To) {
  if (From.getUniqueSuccessor())
    return std::nullopt;
  if (const auto *Switch = dyn_cast<SwitchInst>(From.getTerminator()))
    return ofSwitch(*Switch, To);
  const auto *Branch = dyn_cast<BranchInst>(From.getTerminator());
  if (!Branch)
    return std::nullopt;
  const NodeId Condition = Nodes.of(Branch->getCondition());
  return Branch->getSuccessor(0) == &To ? Condition : Nodes.negation(Condition);
}

std::optional<NodeId> Conditions::ofSwitch(const SwitchInst &Switch, const BasicBlock &To) {
  const unsigned Bits = Switch.getCondition()->getType()->getIntegerBitWidth();
  const bool IsDefault = Switch.getDefaultDest() == &To;
  const auto Listed = to_vector(make_filter_range(
      Switch.cases(), [&](const auto &Case) { return (Case.getCaseSuccessor() == &To) != IsDefault; }));
  if (Bits > 64 || std::ssize(Listed) > MaxEdges)
    return std::nullopt;
  std::optional<NodeId> Any;
  for (const auto &Case : Listed) {
    const NodeId This =
        Nodes.equality(Nodes.of(Switch.getCondition()), Nodes.constant(Case.getCaseValue()->getSExtValue(), Bits));
    Any = Any ? Nodes.either(*Any, This) : This;
  }
  return Any && IsDefault ? Nodes.negation(*Any) : Any;
}

std::optional<NodeId> Conditions::ofJoin(const BasicBlock &Block) {
  // If a cycle has two ways in, a condition that held on the way here may have changed since.
  const DomTreeNode *Above = Flow.Dominators[&Block]->getIDom();
  if (!IsReducible || !Above || Flow.Loops.getLoopFor(Above->getBlock()) != Flow.Loops.getLoopFor(&Block))
    return std::nullopt;
  int EdgesLeft = MaxEdges;
  return reaching(&Block, *Above->getBlock(), EdgesLeft);
}

/// A condition that holds whenever control comes from `Top` to `Block`. Nothing stands for true.
std::optional<NodeId> Conditions::reaching(const BasicBlock *Block, const BasicBlock &Top, int &EdgesLeft) {
  const auto IsInInnerLoop = [&](const BasicBlock *Some) {
    return Flow.Loops.getLoopFor(Some) != Flow.Loops.getLoopFor(&Top);
  };
  while (Block != &Top) {
    const BasicBlock *Above = Flow.Dominators[Block]->getIDom()->getBlock();
    if (!IsInInnerLoop(Block) && !IsInInnerLoop(Above) && !Flow.PostDominators.dominates(Block, Above))
      break;
    Block = Above;
  }
  if (Block == &Top)
    return std::nullopt;

  std::optional<NodeId> Any;
  for (const BasicBlock *From : SmallSetVector<const BasicBlock *, 4>(from_range, predecessors(Block))) {
    if (!Flow.Dominators.isReachableFromEntry(From))
      continue;
    if (--EdgesLeft < 0)
      return std::nullopt;
    std::optional<NodeId> This = reaching(From, Top, EdgesLeft);
    if (const std::optional<NodeId> Edge = IsInInnerLoop(From) ? std::nullopt : ofEdge(*From, *Block))
      This = This ? Nodes.both(*This, *Edge) : *Edge;
    if (!This)
      return std::nullopt;
    Any = Any ? Nodes.either(*Any, *This) : *This;
  }
  return Any;
}

} // namespace ferry
