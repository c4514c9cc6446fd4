#include "Loops/Variables.h"

#include "Loops/Fetch.h"
#include "Writes/Values.h"

using namespace llvm;

namespace ferry {

/// Returns the loop's loads and stores of the same element, or none if the loop may use it in another way.
static SmallVector<Touch> touchesOfElement(const Touch &Place, const Loop &L, const Nest &Code) {
  SmallVector<Touch> Same;
  for (const Touch &T : Code.touchesIn(L))
    if (T.Pointer == Place.Pointer && isa<LoadInst, StoreInst>(T.I) && !T.I->isAtomic() && !T.I->isVolatile() &&
        getLoadStoreType(T.I) == getLoadStoreType(Place.I))
      Same.push_back(T);
    else if (T.Leaf == Place.Leaf &&
             !(Code.Offsets.of(Place.Pointer) - Code.Offsets.of(T.Pointer)).keepsApart(Place.Size, T.Size))
      return {};
  return Same;
}

bool keepElementInVariable(Kernel &K, Function &F) {
  const Nest Code(K, F);
  for (Loop *L : Code.Flow.Loops.getLoopsInPreorder())
    for (const Touch &Place : Code.touchesIn(*L)) {
      BasicBlock *Exit = Place.Where == Memory::Written && isa<StoreInst>(Place.I) && isNumber(Place) &&
                                 L->isLoopInvariant(Place.Pointer)
                             ? onlyExitOf(*L, Code.Flow)
                             : nullptr;
      const SmallVector<Touch> Same = Exit ? touchesOfElement(Place, *L, Code) : SmallVector<Touch>();
      if (Same.empty())
        continue;

      Writer W(K, *L->getLoopPreheader()->getTerminator());
      AllocaInst *IsChanged = W.variable(W.getInt1(Code.isInEachRound(Place.block(), *L)));
      const auto *Read = find_if(Same, [](const Touch &T) { return !T.Writes; });
      AllocaInst *Element =
          W.variable(Read != Same.end() ? Fetch{.Load = *Read, .IsGuarded = true}.load(W, Slice(), Slice::Copies())
                                        : Constant::getNullValue(getLoadStoreType(Place.I)));
      W.SetInsertPoint(Exit->getFirstInsertionPt());
      W.when(W.get(IsChanged), [&] {
        Instruction *Store = Place.I->clone();
        Store->setOperand(0, W.get(Element));
        W.Insert(Store);
      });
      for (const Touch &T : Same) {
        W.SetInsertPoint(T.I);
        if (T.Writes) {
          W.CreateStore(T.I->getOperand(0), Element);
          W.CreateStore(W.getTrue(), IsChanged);
        } else {
          T.I->replaceAllUsesWith(W.get(Element));
        }
        T.I->eraseFromParent();
      }
      return true;
    }
  return false;
}

namespace {

/// `Best = Test(key(Best), key(New)) ? New : Best`, with the operands in any order.
class KeyedChoice {
public:
  KeyedChoice(const Nest &Code, Loop &L, PHINode &Best, SelectInst &Step)
      : Code(Code), L(L), Best(Best), Step(Step), New(Step.getOperand(Step.getTrueValue() == &Best ? 2 : 1)),
        Start(Best.getIncomingValueForBlock(L.getLoopPreheader())) {}

  /// Returns whether it has changed anything.
  bool simplify() {
    auto *Test = dyn_cast<CmpInst>(Step.getCondition());
    if (!Test || !findWhatFollowsFromBest(*Test) || FromBest.Steps.empty() ||
        !all_of(Checks, [&](BranchInst *Check) { return isPassedByNew(*Check); }))
      return false;
    for (Use &OldKey : Test->operands())
      if (Value *NewKey = Test->getOperand(1 - OldKey.getOperandNo());
          FromBest.Steps.contains(dyn_cast<Instruction>(OldKey))) {
        if (!isForNew(NewKey, OldKey))
          return false;
        OldKey = carry(OldKey, NewKey);
        break;
      }
    // A check that each new value has passed can only fail for the first.
    Best.replaceUsesWithIf(Start, [&](Use &U) { return FromBest.Steps.contains(cast<Instruction>(U.getUser())); });
    return true;
  }

private:
  [[nodiscard]] const Touch *fetchableTouchOf(const Instruction &I) const {
    const auto Found = find_if(Code.Touches, [&](const Touch &T) { return T.I == &I; });
    return Found != Code.Touches.end() && Found->Where == Memory::Fixed && isFetchable(*Found, Code, L) ? &*Found
                                                                                                        : nullptr;
  }

  /// Returns whether the loop uses `Best` only for the test and for checks, along with values that it does not change.
  bool findWhatFollowsFromBest(const CmpInst &Test) {
    const auto Judge = [&](Instruction &I) {
      if (&I == &Best || !L.contains(&I))
        return Slice::Given;
      return Slice::isHarmless(I) || fetchableTouchOf(I) ? Slice::Repeat : Slice::Refuse;
    };
    SetVector<Value *> Reached(from_range, ArrayRef<Value *>(&Best));
    for (size_t Position = 0; Position < Reached.size(); ++Position) // NOLINT(modernize-loop-convert): it grows.
      for (User *U : Reached[Position]->users()) {
        auto *I = cast<Instruction>(U);
        if (I == &Test || (I == &Step && Position == 0) ||
            (!L.contains(I) && (Position == 0 || Code.Flow.isDoomed(I->getParent()))))
          continue;
        if (isa<BranchInst>(I) && Code.endsInCheck(I->getParent()) && Code.isInEachRound(I->getParent(), L))
          Checks.push_back(cast<BranchInst>(I));
        else if (L.contains(I) && FromBest.add(I, Judge))
          Reached.insert(I);
        else
          return false;
      }
    return true;
  }

  /// Whether a value is what one that follows from `Best` would be for `New`.
  bool isForNew(Value *V, Value *OfBest) {
    Slice::Copies Copies = {{&Best, New}};
    IRBuilder<> Builder(&Step);
    Value *ForNew = Slice::copy(OfBest, FromBest, Copies, Builder);
    const bool IsSame = isSameValue(V, ForNew, Code.K.Arguments);
    for (Instruction *I : reverse(FromBest.Steps))
      if (Value *Copy = Copies.lookup(I))
        cast<Instruction>(Copy)->eraseFromParent();
    return IsSame;
  }

  bool isPassedByNew(const BranchInst &Check) {
    return any_of(L.blocks(), [&](BasicBlock *Block) {
      auto *Other = dyn_cast<BranchInst>(Block->getTerminator());
      return Other && Code.endsInCheck(Block) && Code.isInEachRound(Block, L) &&
             L.contains(Other->getSuccessor(0)) == L.contains(Check.getSuccessor(0)) &&
             isForNew(Other->getCondition(), Check.getCondition());
    });
  }

  PHINode *carry(Value *OldKey, Value *NewKey) {
    PHINode *Key = PHINode::Create(OldKey->getType(), 2, "", Best.getIterator());
    const bool KeepsIfTrue = Step.getTrueValue() == &Best;
    Key->addIncoming(
        IRBuilder<>(&Step).CreateSelect(Step.getCondition(), KeepsIfTrue ? Key : NewKey, KeepsIfTrue ? NewKey : Key),
        L.getLoopLatch());
    Writer W(Code.K, *L.getLoopPreheader()->getTerminator());
    Slice::Copies Known = {{&Best, Start}};
    for (Instruction *I : FromBest.Steps)
      if (const Touch *T = fetchableTouchOf(*I))
        Known.try_emplace(I, Fetch{.Load = *T, .IsGuarded = true}.load(W, FromBest, Known));
    Value *First = Slice::copy(OldKey, FromBest, Known, W);
    Key->addIncoming(First, W.GetInsertBlock());
    return Key;
  }

  const Nest &Code;
  Loop &L;
  PHINode &Best;
  SelectInst &Step;
  Value *New, *Start;
  Slice FromBest; ///< With the invariants that it needs from the loop.
  SmallVector<BranchInst *> Checks;
};

} // namespace

static bool simplifyOneChoice(Kernel &K, Function &F) {
  const Nest Code(K, F);
  for (Loop *L : Code.Flow.Loops.getLoopsInPreorder())
    for (PHINode &Best : L->getHeader()->phis())
      if (auto *Step = dyn_cast<SelectInst>(Best.getIncomingValueForBlock(L->getLoopLatch()));
          Step && Best.getType()->isIntOrPtrTy() &&
          (Step->getTrueValue() == &Best) != (Step->getFalseValue() == &Best) &&
          Code.isInEachRound(Step->getParent(), *L) && KeyedChoice(Code, *L, Best, *Step).simplify())
        return true;
  return false;
}

void carryKeysOfChoices(Kernel &K, Function &F) {
  while (simplifyOneChoice(K, F))
    ;
}

} // namespace ferry
