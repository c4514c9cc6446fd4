// Describes the variables that a loop changes, as functions of the loop's counter.

#include "Proof/Expressions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace ferry {

using abi::Op;

/// How often a loop goes round. It must have the form `for (k = first; k < limit; ++k)`, or test `k != limit`, and have
/// no other way out than a fault.
std::optional<NodeId> Expressions::roundsOf(const Loop &L) {
  using namespace PatternMatch;
  const auto Leaves = [&](const BasicBlock *Block) { return Flow.isExiting(Block, L); };
  const auto *Branch = dyn_cast<BranchInst>(L.getHeader()->getTerminator());
  if (!Branch || !Leaves(L.getHeader()) || count_if(L.blocks(), Leaves) != 1)
    return std::nullopt;
  const auto *Test = dyn_cast<ICmpInst>(Branch->getCondition());
  const auto *Counter = Test ? dyn_cast<PHINode>(Test->getOperand(0)) : nullptr;
  if (!Counter || !isNumber(Counter) || Counter->getParent() != L.getHeader() ||
      !match(Counter->getIncomingValueForBlock(L.getLoopLatch()), m_Add(m_Specific(Counter), m_One())))
    return std::nullopt;
  const CmpInst::Predicate GoesOn =
      L.contains(Branch->getSuccessor(0)) ? Test->getPredicate() : Test->getInversePredicate();
  if (GoesOn != CmpInst::ICMP_NE && !ICmpInst::isLT(GoesOn))
    return std::nullopt;
  const NodeId First = of(Counter->getIncomingValueForBlock(L.getLoopPreheader()));
  const NodeId Limit = of(Test->getOperand(1));
  return choice(comparison(GoesOn, First, Limit), binary(Op::sub, Limit, First), constant(0, Nodes[Limit].bits));
}

/// How much greater than `Phi` a variable of an inner loop is, once that loop has ended.
std::optional<NodeId> Expressions::incrementThrough(PHINode &Inner, const PHINode &Phi, const Loop &L) {
  const Loop *Nested = Flow.Loops.getLoopFor(Inner.getParent());
  if (Nested->getParentLoop() != &L || Nested->getHeader() != Inner.getParent() || !Nested->getLoopPreheader() ||
      !Nested->getLoopLatch())
    return std::nullopt;
  const std::optional<NodeId> SoFar = incrementOf(Inner.getIncomingValueForBlock(Nested->getLoopPreheader()), Phi, L);
  const std::optional<NodeId> Each =
      SoFar ? incrementOf(Inner.getIncomingValueForBlock(Nested->getLoopLatch()), Inner, *Nested) : std::nullopt;
  const std::optional<NodeId> Rounds = Each ? roundsOf(*Nested) : std::nullopt;
  if (!SoFar || !Each || !Rounds || variesIn(*Each, L) || variesIn(*Rounds, L))
    return std::nullopt;
  const uint8_t Bits = Nodes[*SoFar].bits;
  const NodeId Times =
      Nodes[*Rounds].bits < Bits ? add({.op = Op::zext, .bits = Bits, .a = *Rounds}) : narrowed(*Rounds, Bits);
  return binary(Op::add, *SoFar, binary(Op::mul, narrowed(*Each, Bits), Times));
}

/// How much greater than `Phi` the value `Next` is, if that is the same in every round of the loop.
std::optional<NodeId> Expressions::incrementOf(Value *Next, const PHINode &Phi, const Loop &L) {
  const unsigned Bits = Phi.getType()->getIntegerBitWidth();
  if (Next == &Phi)
    return constant(0, Bits);
  auto *I = dyn_cast<Instruction>(Next);
  if (!I || !L.contains(I) || !isNumber(I) || I->getType()->getIntegerBitWidth() < Bits)
    return std::nullopt;
  if (auto *Inner = dyn_cast<PHINode>(I))
    return incrementThrough(*Inner, Phi, L);
  // A narrow counter is widened for its arithmetic, which leaves its own bits as they would be.
  if (isa<TruncInst, ZExtInst, SExtInst>(I))
    return incrementOf(I->getOperand(0), Phi, L);
  const bool Adds = I->getOpcode() == Instruction::Add;
  if (!Adds && I->getOpcode() != Instruction::Sub)
    return std::nullopt;

  for (unsigned Side = 0; Side < (Adds ? 2U : 1U); ++Side) {
    const std::optional<NodeId> SoFar = incrementOf(I->getOperand(Side), Phi, L);
    if (!SoFar)
      continue;
    const NodeId Amount = of(I->getOperand(1 - Side));
    if (variesIn(Amount, L))
      return std::nullopt;
    return binary(Adds ? Op::add : Op::sub, *SoFar, narrowed(Amount, Bits));
  }
  return std::nullopt;
}

NodeId Expressions::replaced(NodeId Id, DenseMap<NodeId, NodeId> &Replacements) {
  abi::Node Node = Nodes[Id];
  const unsigned Count = abi::operand_count(Node.op);
  if (Replacements.contains(Id) || Count == 0 || Node.op == Op::load)
    return Replacements.lookup_or(Id, Id);
  const std::array Operands = {&Node.a, &Node.b, &Node.c};
  for (NodeId *Operand : ArrayRef(Operands).take_front(Count))
    *Operand = replaced(*Operand, Replacements);
  return Replacements[Id] = add(Node);
}

/// The one value, other than its own, that a variable may have in the next round.
static Value *onlyChange(PHINode &Phi, const Loop &L) {
  SmallSetVector<Value *, 8> Seen;
  Seen.insert(&Phi);
  Seen.insert(Phi.getIncomingValueForBlock(L.getLoopLatch()));
  SmallVector<Value *> Changes;
  for (size_t Next = 1; Next < Seen.size(); ++Next) {
    auto *Select = dyn_cast<SelectInst>(Seen[Next]);
    auto *Join = dyn_cast<PHINode>(Seen[Next]);
    if (Select && L.contains(Select))
      Seen.insert_range(std::array{Select->getTrueValue(), Select->getFalseValue()});
    else if (Join && L.contains(Join) && Join->getParent() != L.getHeader())
      Seen.insert_range(Join->incoming_values());
    else
      Changes.push_back(Seen[Next]);
  }
  return Changes.size() == 1 ? Changes.front() : nullptr;
}

/// Describes a variable that only some rounds change, such as the length of a list or the place of the largest element
/// so far. It has the value that it would get in some unknown earlier round.
std::optional<NodeId> Expressions::occasional(PHINode &Phi, const Loop &L) {
  Value *Change = Phi.getType()->isIntegerTy(1) ? nullptr : onlyChange(Phi, L);
  const auto *Where = dyn_cast_or_null<Instruction>(Change);
  if (!Where || Flow.Loops.getLoopFor(Where->getParent()) != &L)
    return std::nullopt;
  const std::optional<NodeId> Increment = incrementOf(Change, Phi, L);
  if (!Increment && variesUnpredictably(of(Change), L))
    return std::nullopt;

  const NodeId Start = of(Phi.getIncomingValueForBlock(L.getLoopPreheader()));
  const NodeId Now = counterOf(L);
  const NodeId Round = anything();
  Origins[Round] = {.Source = &Phi, .Block = L.getHeader()};
  const NodeId IsEarlier = comparison(CmpInst::ICMP_ULT, Round, Now);
  if (Increment)
    return binary(Op::add, Start,
                  binary(Op::mul, *Increment, narrowed(choice(IsEarlier, Round, Now), Nodes[Start].bits)));
  DenseMap<NodeId, NodeId> Replacements = {{Now, Round}};
  return choice(IsEarlier, replaced(of(Change), Replacements), Start);
}

std::optional<NodeId> Expressions::recurrence(PHINode &Phi, const Loop &L) {
  if (!L.getLoopPreheader() || !L.getLoopLatch())
    return std::nullopt;
  const std::optional<NodeId> Increment = incrementOf(Phi.getIncomingValueForBlock(L.getLoopLatch()), Phi, L);
  if (!Increment)
    return FollowsOccasionalChanges ? occasional(Phi, L) : std::nullopt;
  const NodeId Start = of(Phi.getIncomingValueForBlock(L.getLoopPreheader()));
  return binary(Op::add, Start, binary(Op::mul, *Increment, narrowed(counterOf(L), Nodes[Start].bits)));
}

} // namespace ferry
