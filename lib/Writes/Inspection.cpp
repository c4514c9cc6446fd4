#include "Writes/Inspection.h"

#include "Writes/Collisions.h"
#include "Writes/Values.h"
#include "prover/operands.hpp"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace ferry {

void Needs::add(const Needs &More) {
  IsPossible &= More.IsPossible;
  Leaves.insert(More.Leaves.begin(), More.Leaves.end());
  Values.insert(More.Values.begin(), More.Values.end());
  Counters.insert(More.Counters.begin(), More.Counters.end());
}

/// Whether a copy of an instruction is sure to give the same bits. It is not if the optimiser may fuse or reorder the
/// two in different ways.
static bool isReproducible(const Instruction &I) {
  if (isa<FPMathOperator>(I) && !isa<FCmpInst, SelectInst>(I) &&
      (I.hasAllowReassoc() || I.hasAllowReciprocal() || I.hasApproxFunc()))
    return false;
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I); Call && Call->getType()->isFloatingPointTy())
    return is_contained({Intrinsic::fabs, Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc, Intrinsic::round,
                         Intrinsic::rint, Intrinsic::sqrt, Intrinsic::minnum, Intrinsic::maxnum},
                        Call->getIntrinsicID());
  const auto IsProduct = [](const Value *V) {
    return is_contained<unsigned>({Instruction::FMul, Instruction::FNeg}, Operator::getOpcode(V));
  };
  if (is_contained({Instruction::FAdd, Instruction::FSub}, I.getOpcode()) && I.hasAllowContract())
    return none_of(I.operand_values(), IsProduct);
  return !isa<PHINode, AllocaInst>(I) && (isa<IntrinsicInst>(I) || !isa<CallInst>(I)) &&
         isSafeToSpeculativelyExecute(&I);
}

std::optional<uint32_t> Inspection::nodeFor(const Value *V) const {
  const auto Known = Sources.Nodes.find(V);
  return Known != Sources.Nodes.end() && K.Summary.Record.nodes[Known->second].op != abi::Op::opaque
             ? std::optional(Known->second)
             : std::nullopt;
}

Needs Inspection::needsOfLoad(LoadInst &Load) {
  if (const std::optional<Announcement> Marker = Announcement::of(Load, K.Arguments)) {
    Needs All{.IsPossible = Load.isSimple() && !K.Arguments.Leaves[Marker->leaf()].written &&
                            !K.Arguments.Leaves[Marker->leaf()].is_level(),
              .Leaves = {Marker->leaf()}};
    All.add(needsOf(Marker->offset()));
    return All;
  }
  const Value *Table = getUnderlyingObject(Load.getPointerOperand(), /*MaxLookup=*/0);
  const auto *Global = dyn_cast<GlobalVariable>(Table);
  return isMarker(Table, Marker::InBlock) || (Global && Global->isConstant()) ? needsOf(Load.getPointerOperand())
                                                                              : Needs{.IsPossible = false};
}

const Needs &Inspection::needsOf(Value *V) {
  if (const std::optional<uint32_t> Node = nodeFor(V))
    return needsOf(*Node);
  const auto [Known, IsNew] = OfValues.try_emplace(V);
  Needs &All = Known->second;
  auto *I = dyn_cast<Instruction>(V);
  if (!IsNew || isa<Constant>(V) || isMarker(V, Marker::Index))
    return All;
  if (isMarker(V, Marker::Value) || isMarker(V, Marker::InBlock))
    All.Values = {static_cast<uint32_t>(constantArgument(V, 0))};
  else if (auto *Load = dyn_cast<LoadInst>(V))
    All = needsOfLoad(*Load);
  else if (!I || !(isReproducible(*I) || isMarker(I, Marker::Opaque)))
    All.IsPossible = false;
  else
    for (Value *Operand : I->operand_values())
      All.add(needsOf(Operand));
  return All;
}

const Needs &Inspection::needsOf(uint32_t Id) {
  const auto [Known, IsNew] = OfNodes.try_emplace(Id);
  Needs &All = Known->second;
  if (!IsNew)
    return All;
  const abi::Node &Node = K.Summary.Record.nodes[Id];
  if (Node.op == abi::Op::opaque) {
    Value *Source = Sources.Opaques.lookup(Id);
    All = Source && !isa<PHINode>(Source) ? needsOf(Source) : Needs{.IsPossible = false};
  } else if (Node.op == abi::Op::input) {
    All.Values = {K.Summary.Inputs[Node.number]};
  } else if (Node.op == abi::Op::counter) {
    All.Counters = {Id};
  } else if (Node.op == abi::Op::load) {
    All.Leaves = {static_cast<uint32_t>(Node.number)};
  }
  for (const uint32_t Operand : prover::Operands(Node))
    All.add(needsOf(Operand));
  return All;
}

SmallVector<uint32_t> Inspection::testsOf(uint32_t Counter) {
  return filter_to_vector(Sources.RoundTests.lookup(Counter), [&](uint32_t Test) {
    return needsOf(Test).IsPossible && needsOf(Test).Counters.contains(Counter);
  });
}

Needs Inspection::needsOfAccess(const abi::Access &Access) {
  Needs All{.IsPossible = Access.kind == abi::AccessKind::read || Access.kind == abi::AccessKind::write};
  All.add(needsOf(Access.offset));
  All.add(needsOf(Access.size));
  for (size_t Before = 0; std::exchange(Before, All.Counters.size()) != All.Counters.size();)
    for (const uint32_t Counter : std::set(All.Counters)) {
      All.IsPossible &= !testsOf(Counter).empty();
      for (const uint32_t Test : testsOf(Counter))
        All.add(needsOf(Test));
    }
  return All;
}

Inspection::Inspection(const Kernel &K, const SummarySources &Sources, ArrayRef<prover::Collision> Collisions)
    : K(K), Sources(Sources), Covered(K.Summary.Record.accesses.size()) {
  const std::vector<abi::Access> &Accesses = K.Summary.Record.accesses;
  const std::vector<Ingredients> Made = ingredientsOf(K.Summary.Record);
  std::set<uint32_t> Doubtful;
  for (const auto &[First, Second] : Collisions)
    for (const abi::Access &Write : {Accesses[First], Accesses[Second]})
      if (writes(Write.kind) && (Made[Write.offset].HasData || Made[Write.offset].HasProduct) &&
          K.Signature.Team.empty() && needsOfAccess(Write).IsPossible)
        Doubtful.insert(Write.leaf);
  if (Doubtful.empty())
    return;

  for (const auto &[Number, Access] : enumerate(Accesses))
    if (const Needs Own = needsOfAccess(Access); Doubtful.contains(Access.leaf) && Own.IsPossible) {
      Covered[Number] = true;
      Addresses.add(Own);
    }
  // Another array may turn out to be one of those. Its accesses are covered too where that costs little.
  constexpr unsigned MaxOthers = 32;
  unsigned Others = 0;
  for (const auto &[Number, Access] : enumerate(Accesses))
    if (const Needs Own = needsOfAccess(Access); !Covered[Number] && Own.IsPossible && !Own.Leaves.empty() &&
                                                 std::ranges::includes(Addresses.Leaves, Own.Leaves) &&
                                                 std::ranges::includes(Addresses.Counters, Own.Counters) &&
                                                 ++Others <= MaxOthers) {
      Covered[Number] = true;
      Addresses.add(Own);
    }
}

} // namespace ferry
