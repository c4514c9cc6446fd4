#include "Writes/Updates.h"

#include "Kernel/Access.h"
#include "Kernel/Checks.h"
#include "Writes/Settling.h"
#include "Writes/Sides.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace ferry {
namespace {

using OperationKind = Operation::Kind;

/// Whether a load or a store is of a kind that can become an atomic one.
bool isPlainWord(Instruction &I, const KernelArguments &Arguments) {
  if (!isa<LoadInst, StoreInst>(I) || I.isAtomic() || I.isVolatile())
    return false;
  Type *Held = getLoadStoreType(&I);
  const uint64_t Bits = I.getDataLayout().getTypeSizeInBits(Held);
  const std::optional<Announcement> Marker = Announcement::of(I, Arguments);
  return (Held->isIntOrPtrTy() || Held->isFloatingPointTy()) && is_contained({8, 16, 32, 64}, Bits) &&
         getLoadStoreAlignment(&I).value() >= Bits / 8 && Marker && !is_exempt(Marker->kind());
}

/// Whether two accesses lie at different constant distances from one address, as members do.
bool areDisjoint(Instruction &A, Instruction &B, const KernelArguments &Arguments) {
  const DataLayout &Layout = A.getDataLayout();
  int64_t First = 0;
  int64_t Second = 0;
  return isSameValue(GetPointerBaseWithConstantOffset(getLoadStorePointerOperand(&A), First, Layout),
                     GetPointerBaseWithConstantOffset(getLoadStorePointerOperand(&B), Second, Layout), Arguments) &&
         (std::cmp_greater_equal(Second - First, Layout.getTypeStoreSize(getLoadStoreType(&A)).getFixedValue()) ||
          std::cmp_greater_equal(First - Second, Layout.getTypeStoreSize(getLoadStoreType(&B)).getFixedValue()));
}

/// The loads of a leaf that a value may come from.
SmallVector<LoadInst *> loadsBehind(Value *V, uint32_t Leaf, const KernelArguments &Arguments) {
  SmallVector<LoadInst *> Found;
  SmallSetVector<Value *, 16> Seen;
  Seen.insert(V);
  for (size_t Next = 0; Next < Seen.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
    if (auto *Load = dyn_cast<LoadInst>(Seen[Next]); Load && Arguments.onlyLeafOf(*Load) == Leaf)
      Found.push_back(Load);
    else if (auto *I = dyn_cast<Instruction>(Seen[Next]); I && !Load)
      Seen.insert_range(I->operand_values());
  return Found;
}

/// Follows the value of one load to wherever it goes.
class Web {
public:
  Web(const Kernel &K, const ControlFlow &Flow, LoadInst &Old, uint32_t Leaf)
      : Arguments(K.Arguments), Flow(Flow), Old(Old), Held(Old.getType()), Leaf(Leaf) {
    addLoad(Old);
    for (size_t Next = 0; Next < Members.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
      if (isa<PHINode>(Members[Next]))
        for (LoadInst *Other : loadsBehind(Members[Next], Leaf, Arguments))
          if (!has(Other) && isPlainWord(*Other, Arguments) && Other->getType() == Held &&
              isSame(Other->getPointerOperand(), Old.getPointerOperand()))
            addLoad(*Other);
  }

  std::optional<Update> recognise() {
    const bool IsBool = Held->isIntegerTy(8) && all_of(Old.users(), [](const User *U) {
                          return isa<TruncInst>(U) && U->getType()->isIntegerTy(1);
                        });
    if (IsBool)
      for (const bool Settled : {true, false})
        if (const auto Stores = storesIfSettledBy(Old, Settled, Flow);
            !Stores.empty() && all_of(Stores, [&](StoreInst *Store) { return storesBack(*Store); }))
          return Update{.Op = {Settled ? OperationKind::Or : OperationKind::All, Held},
                        .Loads = {&Old},
                        .Stores = {Stores.begin(), Stores.end()}};
    Found = {.Op = {OperationKind::Assign, Held}, .Loads = Loads};
    if (!all_of(Members, [&](Instruction *I) { return is_contained(Loads, I) || follow(*I); }) ||
        Found.Stores.empty() || Found.Op.is(OperationKind::Assign) ||
        (Found.Branches && Members.size() > MembersOfTest))
      return std::nullopt;
    const bool MayWiden = Found.Op.rounds() || Found.Op.is(OperationKind::MinNum) ||
                          Found.Op.is(OperationKind::MaxNum) ||
                          (Held->isIntegerTy() && !Found.Op.is(OperationKind::Choose));
    return !Widens || MayWiden ? std::optional(Found) : std::nullopt;
  }

private:
  void addLoad(LoadInst &Load) {
    Loads.push_back(&Load);
    Earliest = Earliest ? Flow.Dominators.findNearestCommonDominator(Earliest, &Load) : &Load;
    size_t Next = Members.size();
    for (Members.insert(&Load); Next < Members.size(); ++Next)
      for (User *U : Members[Next]->users())
        Members.insert(cast<Instruction>(U));
  }

  [[nodiscard]] bool has(const Value *V) const {
    return isa<Instruction>(V) && Members.contains(const_cast<Instruction *>(cast<Instruction>(V)));
  }
  [[nodiscard]] bool isSame(Value *A, Value *B) const { return isSameValue(A, B, Arguments); }

  bool note(OperationKind Kind, CmpInst::Predicate Wins = CmpInst::BAD_ICMP_PREDICATE) {
    const Operation Op{.TheKind = Kind, .Held = Held, .Wins = Wins};
    if (Found.Op.is(OperationKind::Assign))
      Found.Op = Op;
    return Found.Op == Op;
  }

  /// Whether a store goes to the load's address, and no other can have changed that since the load.
  [[nodiscard]] bool storesBack(StoreInst &Store) const {
    if (!isPlainWord(Store, Arguments) || Store.getValueOperand()->getType() != Held ||
        !isSame(Store.getPointerOperand(), Old.getPointerOperand()))
      return false;
    SmallSetVector<Instruction *, 16> Between;
    const auto AddBefore = [&](Instruction &I) {
      if (Instruction *Before = I.getPrevNode())
        Between.insert(Before);
      else
        Between.insert_range(map_range(predecessors(I.getParent()), [](BasicBlock *B) { return B->getTerminator(); }));
    };
    AddBefore(Store);
    for (size_t Next = 0; Next < Between.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
      Instruction &I = *Between[Next];
      if (&I == Earliest)
        continue;
      if (isMarker(&I, Marker::Access) && I.getNextNode() != &Store)
        if (const Announcement Other{cast<CallInst>(&I)}; Other.leaf() == Leaf && writes(Other.kind()))
          if (Instruction *Write = I.getNextNode(); !isa<StoreInst>(Write) || !areDisjoint(*Write, Store, Arguments))
            return false;
      if (&I == &Store)
        return false;
      AddBefore(I);
    }
    return true;
  }

  /// Whether exactly one operand carries the old value, and it is at one of those positions.
  [[nodiscard]] bool carriesAt(const Instruction &I, std::initializer_list<unsigned> Positions) const {
    return count_if(I.operand_values(), [&](const Value *V) { return has(V); }) == 1 &&
           any_of(Positions, [&](unsigned Position) { return has(I.getOperand(Position)); });
  }

  bool followCall(IntrinsicInst &Call) {
    if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(&Call))
      return carriesAt(Call, {0, 1}) && note(OperationKind::Choose, Extreme->getPredicate());
    switch (Call.getIntrinsicID()) {
    case Intrinsic::fmuladd:
    case Intrinsic::fma:
      return carriesAt(Call, {2}) && note(OperationKind::Add);
    case Intrinsic::minnum:
    case Intrinsic::minimumnum:
      return carriesAt(Call, {0, 1}) && note(OperationKind::MinNum);
    case Intrinsic::maxnum:
    case Intrinsic::maximumnum:
      return carriesAt(Call, {0, 1}) && note(OperationKind::MaxNum);
    default:
      return false;
    }
  }

  bool follow(Instruction &I) {
    if (isa<CmpInst>(I))
      return followTest(cast<CmpInst>(I));
    if (I.getType()->isIntegerTy(1) || isa<BranchInst>(I))
      return Found.Branches && OfBranch.contains(&I);
    switch (I.getOpcode()) {
    case Instruction::Store:
      Found.Stores.push_back(cast<StoreInst>(&I));
      return carriesAt(I, {0}) && storesBack(cast<StoreInst>(I));
    case Instruction::PHI:
      return all_of(I.operand_values(), [&](const Value *V) { return has(V); });
    case Instruction::Select: // One that a test decides is judged with that test.
      return has(I.getOperand(0)) ? isa<CmpInst>(I.getOperand(0)) : has(I.getOperand(1)) && has(I.getOperand(2));
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::FPExt:
    case Instruction::Trunc:
    case Instruction::FPTrunc:
      Widens |= !all_of(I.users(), IsaPred<CmpInst>);
      return I.getType()->getScalarSizeInBits() >= Held->getScalarSizeInBits();
    case Instruction::Add:
    case Instruction::FAdd:
      return carriesAt(I, {0, 1}) && note(OperationKind::Add);
    case Instruction::Sub:
    case Instruction::FSub:
      return carriesAt(I, {0}) && note(OperationKind::Add);
    case Instruction::Mul:
    case Instruction::FMul:
      return carriesAt(I, {0, 1}) && note(OperationKind::Multiply);
    case Instruction::And:
      return carriesAt(I, {0, 1}) && note(OperationKind::And);
    case Instruction::Or:
      return carriesAt(I, {0, 1}) && note(OperationKind::Or);
    case Instruction::Xor:
      return carriesAt(I, {0, 1}) && note(OperationKind::Xor);
    default:
      return isa<IntrinsicInst>(I) && followCall(cast<IntrinsicInst>(I));
    }
  }

  /// A comparison, arranged as `New Holds Best`, with the widening that C++ applies to small types taken off.
  struct Contest {
    Value *New, *Best;
    CmpInst::Predicate Holds;
  };

  [[nodiscard]] std::optional<Contest> contestIn(CmpInst &Test) const {
    const bool OldIsFirst = has(Test.getOperand(0));
    Contest C{.New = Test.getOperand(OldIsFirst ? 1 : 0),
              .Best = Test.getOperand(OldIsFirst ? 0 : 1),
              .Holds = OldIsFirst ? Test.getSwappedPredicate() : Test.getPredicate()};
    if (auto *Cast = dyn_cast<CastInst>(C.Best)) {
      C.Best = Cast->getOperand(0);
      if (isa<ZExtInst>(Cast))
        C.Holds = ICmpInst::getUnsignedPredicate(C.Holds);
      if (auto *Number = dyn_cast<Constant>(C.New))
        C.New = getLosslessInvCast(Number, Held, Cast->getOpcode(), Test.getDataLayout());
      else
        C.New = Operator::getOpcode(C.New) == Cast->getOpcode() ? cast<User>(C.New)->getOperand(0) : nullptr;
    }
    const bool Orders = CmpInst::isStrictPredicate(C.Holds) || CmpInst::isNonStrictPredicate(C.Holds);
    return Orders && C.New && !has(C.New) && C.New->getType() == Held && C.Best->getType() == Held ? std::optional(C)
                                                                                                   : std::nullopt;
  }

  /// Equal integers cannot be told apart, so `<` and `<=` differ for them only if something goes along.
  bool noteChoice(CmpInst::Predicate Wins) {
    return note(OperationKind::Choose,
                Held->isIntegerTy() && Found.Companions.empty() ? CmpInst::getStrictPredicate(Wins) : Wins);
  }

  bool followTest(CmpInst &Test) {
    const std::optional<Contest> C = contestIn(Test);
    Found.Tests.push_back(&Test);
    return C && all_of(Test.users(), [&](User *U) {
             if (U->getType() != Held)
               return Test.hasOneUse() && followBranch(Test, *C);
             const auto *Choice = dyn_cast<SelectInst>(U);
             const bool TakesIfTrue = Choice && Choice->getOperand(2) == C->Best;
             return Choice && Choice->getOperand(TakesIfTrue ? 2 : 1) == C->Best &&
                    isSame(Choice->getOperand(TakesIfTrue ? 1 : 2), C->New) &&
                    noteChoice(TakesIfTrue ? C->Holds : CmpInst::getInversePredicate(C->Holds));
           });
  }

  /// Judges `if (... && New < Best && ...) { Best = New; ... }`.
  bool followBranch(CmpInst &Test, const Contest &C) {
    using namespace PatternMatch;
    Instruction *Last = Test.user_back();
    while (Last->hasOneUse() && match(Last, m_LogicalAnd())) {
      OfBranch.insert(Last);
      Last = Last->user_back();
    }
    auto *Branch = dyn_cast<BranchInst>(Last);
    if (!Branch || C.Best != &Old || std::exchange(Found.Branches, true))
      return false;
    const bool IsAlone = OfBranch.empty();
    OfBranch.insert(Branch);
    MembersOfTest = 2 + OfBranch.size() + (is_contained(Test.operand_values(), &Old) ? 0 : 1);

    for (const unsigned Taken : {0, 1}) {
      const std::optional<Side> Winning = Taken == 0 || IsAlone ? sideOf(*Branch, Taken, Flow) : std::nullopt;
      const std::optional<SmallVector<StoreInst *>> Stores = Winning ? storesOn(*Winning) : std::nullopt;
      if (!Stores || Stores->empty() || Winning->Join != Branch->getSuccessor(1 - Taken) ||
          !leavesNoTrace(*Branch, *Winning))
        continue;
      // More conditions may follow the test, provided that all the stores happen together.
      const BasicBlock *First = Stores->front()->getParent();
      for (StoreInst *Store : *Stores) {
        if (!Flow.Dominators.dominates(First, Store->getParent()) ||
            !Flow.PostDominators.dominates(Store->getParent(), First))
          return false;
        if (isSame(Store->getValueOperand(), C.New) && storesBack(*Store))
          Found.Stores.push_back(Store);
        else if (isPlainWord(*Store, Arguments) && isUniform(Store->getPointerOperand()) &&
                 !isSame(Store->getPointerOperand(), Old.getPointerOperand()))
          Found.Companions.push_back(Store);
        else
          return false;
      }
      return noteChoice(Taken == 0 ? C.Holds : CmpInst::getInversePredicate(C.Holds));
    }
    return false;
  }

  const KernelArguments &Arguments;
  const ControlFlow &Flow;
  LoadInst &Old;
  Type *Held;
  uint32_t Leaf;
  SmallVector<LoadInst *, 1> Loads;
  Instruction *Earliest = nullptr;          ///< It comes before all of the loads.
  SmallSetVector<Instruction *, 8> Members; ///< The load, and all that depends on it.
  SmallPtrSet<Instruction *, 2> OfBranch;   ///< A branch, and the conjunctions between the test and it.
  size_t MembersOfTest = 0;                 ///< How many members a web has that consists of nothing but that test.
  bool Widens = false;
  Update Found{};
};

} // namespace

SmallVector<Instruction *> Update::accesses() const {
  SmallVector<Instruction *> All(Stores.begin(), Stores.end());
  append_range(All, Companions);
  append_range(All, Loads);
  return All;
}

void Update::refuseNans() const {
  if (!Op.Held->isFloatingPointTy() || !Op.is(OperationKind::Choose) || CmpInst::isOrdered(Op.Wins))
    return;
  for (CmpInst *Test : Tests)
    Fault{.Kind = abi::FaultKind::nan}.createIf(
        IRBuilder<>(Test).CreateFCmpUNO(Test->getOperand(0), Test->getOperand(1)), Test);
}

void separateUpdates(const Kernel &K, uint32_t Leaf) {
  Function &Body = *K.Code.Body;
  SmallPtrSet<Instruction *, 16> Paired;
  SmallVector<StoreInst *> Stores;
  bool AreAllPaired = true;
  for (Instruction &I : instructions(Body)) {
    if (const std::optional<Announcement> Marker = Announcement::of(I, K.Arguments)) {
      Paired.insert(Marker->Call);
      if (Marker->leaf() == Leaf && isa<StoreInst>(I))
        Stores.push_back(cast<StoreInst>(&I));
      continue;
    }
    AreAllPaired &= !isMarker(&I, Marker::Part);
    for (const Access &Use : accessesOf(I)) {
      SmallVector<const Value *> Origins;
      getUnderlyingObjects(*Use.Pointer, Origins, nullptr, /*MaxLookup=*/0);
      AreAllPaired &= all_of(Origins, [&](const Value *Origin) {
        const abi::Value *Record = K.Arguments.valueReadBy(Origin);
        return Record ? Record->kind == abi::ValueKind::address && Record->source != Leaf
                      : isa<AllocaInst, Constant>(Origin) || isMarker(Origin, Marker::InBlock);
      });
    }
  }
  for (const Announcement Marker : announcementsIn(Body))
    if (AreAllPaired && Marker.leaf() == Leaf && !Paired.contains(Marker.Call) &&
        Marker.kind() != abi::AccessKind::claim)
      Marker.Call->eraseFromParent();

  // In `y += a; y += b`, the second statement has come to use the first one's sum in place of a load.
  const DominatorTree Dominators(Body);
  for (StoreInst *Store : Stores) {
    Value *Stored = Store->getValueOperand();
    const auto IsLater = [&](const Use &U) { return Dominators.dominates(Store, U); };
    if (!isa<Instruction>(Stored) || none_of(Stored->uses(), IsLater) || loadsBehind(Stored, Leaf, K.Arguments).empty())
      continue;
    IRBuilder<> Builder(Store->getNextNode());
    Builder.SetCurrentDebugLocation(Store->getDebugLoc());
    Announcement{cast<CallInst>(Builder.Insert(Store->getPrevNode()->clone()))}.setKind(abi::AccessKind::read, 0);
    Stored->replaceUsesWithIf(
        Builder.CreateAlignedLoad(Stored->getType(), Store->getPointerOperand(), Store->getAlign()), IsLater);
  }
}

std::vector<Update> findUpdates(const Kernel &K, const ControlFlow &Flow, uint32_t Leaf) {
  std::vector<Update> All;
  SmallSetVector<StoreInst *, 8> Stores;
  for (Instruction &I : instructions(*K.Code.Body)) {
    if (!isPlainWord(I, K.Arguments) || K.Arguments.onlyLeafOf(I) != Leaf)
      continue;
    if (auto *Store = dyn_cast<StoreInst>(&I))
      Stores.insert(Store);
    else if (any_of(All, [&](const Update &Known) { return is_contained(Known.Loads, &I); }))
      continue;
    else if (std::optional<Update> Found = Web(K, Flow, cast<LoadInst>(I), Leaf).recognise())
      All.push_back(std::move(*Found));
  }
  for (const Update &Found : All)
    Stores.set_subtract(Found.Stores);
  for (StoreInst *Store : Stores)
    All.push_back({.Op = {OperationKind::Assign, Store->getValueOperand()->getType()}, .Stores = {Store}});
  return All;
}

} // namespace ferry
