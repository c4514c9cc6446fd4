#include "Writes/Reductions.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Support/KnownFPClass.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

/// A variable that a reduction ends up writing, and the thread's running value for it.
struct Result {
  Value *Address; ///< In the body, where it is uniform.
  Type *Held;
  unsigned Field;
};

struct Running {
  Operation Op;
  SmallVector<Result, 1> Results; ///< The variable itself, and then its companions.
  /// If it matters which of two equal values wins: the field for the winner's place in the serial order, or -1.
  std::optional<unsigned> Place;
};

class ReductionBuilder {
public:
  ReductionBuilder(Kernel &K, Flattener &Flatten)
      : K(K), Thread(*K.Code.Thread), Flatten(Flatten), Builder(Thread.getContext()) {}

  void run(ArrayRef<Reduction> Reductions) {
    for (const Reduction &Updates : Reductions)
      All.push_back(plan(Updates));
    Constant *Initial = ConstantStruct::getAnon(Starts);
    Fields = Initial->getType();

    // A bound kernel has no more use for the root, so the body's first parameter can point to the running values.
    auto &CallOfBody = *cast<CallInst>(
        *find_if(K.Code.Body->users(), [&](User *U) { return cast<Instruction>(U)->getFunction() == &Thread; }));
    Where = CallOfBody.getDebugLoc();
    goTo(CallOfBody);
    State = createLocal(Fields);
    Builder.CreateStore(Initial, State);
    CallOfBody.setArgOperand(0, State);
    for (const auto &[Updates, R] : zip(Reductions, All))
      for (const Update *U : Updates)
        redirect(*U, R);

    if (!hasMarker(Thread, Marker::ReservePartials)) {
      goTo(*CallOfBody.getNextNode());
      call("finish_reductions", {});
      inlineCalls();
    }
    uint64_t Words = constantArgument(&marker(Marker::ReservePartials), 0) / sizeof(uint32_t);
    for (const Running &R : All)
      if (!R.Place)
        Words += finishWord(R, Words);
    Words += finishChoices(Words);
    marker(Marker::ReservePartials).setOperand(0, Builder.getInt64(Words * sizeof(uint32_t)));

    for (Instruction *Store : Replaced)
      Store->eraseFromParent();
  }

private:
  /// Equal numbers have the same bits, apart from the two zeros.
  static bool mayChooseNegativeZero(const Update *U) {
    return U->Op.Held->isFloatingPointTy() && any_of(U->Stores, [&](StoreInst *Store) {
             Value *New = Store->getValueOperand();
             if (auto *Select = dyn_cast<SelectInst>(New); Select && is_contained(U->Loads, Select->getTrueValue()))
               New = Select->getFalseValue();
             else if (Select && is_contained(U->Loads, Select->getFalseValue()))
               New = Select->getTrueValue();
             return !computeKnownFPClass(New, Store->getDataLayout(), fcNegZero).isKnownNeverNegZero();
           });
  }

  Running plan(const Reduction &Updates) {
    const Update &U = *Updates.front();
    const auto AddField = [&](Constant *Start) {
      Starts.push_back(Start);
      return static_cast<unsigned>(Starts.size() - 1);
    };
    Running R{.Op = U.Op, .Results = {{U.address(), U.Op.Held, AddField(U.Op.identity())}}};
    for (StoreInst *Store : U.Companions) {
      Type *Held = Store->getValueOperand()->getType();
      R.Results.push_back({Store->getPointerOperand(), Held, AddField(Constant::getNullValue(Held))});
    }
    if (U.Op.is(Operation::Kind::Assign) ||
        (U.Op.is(Operation::Kind::Choose) && (any_of(Updates, mayChooseNegativeZero) || !U.Companions.empty())))
      R.Place = AddField(Builder.getInt64(-1));
    return R;
  }

  void goTo(Instruction &Before) {
    Builder.SetInsertPoint(&Before);
    if (Before.getFunction() == &Thread)
      Builder.SetCurrentDebugLocation(Where);
  }
  Instruction &marker(Marker Which) {
    return *find_if(instructions(Thread), [&](const Instruction &I) { return isMarker(&I, Which); });
  }
  Value *createLocal(Type *Held) {
    return Builder.CreatePointerBitCastOrAddrSpaceCast(IRBuilder<>(&Thread.getEntryBlock().front()).CreateAlloca(Held),
                                                       Builder.getPtrTy());
  }
  Value *field(unsigned Number) {
    const bool InBody = Builder.GetInsertBlock()->getParent() == K.Code.Body;
    return Builder.CreateStructGEP(Fields, InBody ? K.Code.Body->getArg(0) : State, Number);
  }
  Value *load(unsigned Number) { return Builder.CreateLoad(Starts[Number]->getType(), field(Number)); }
  Value *call(StringRef Name, ArrayRef<Value *> Arguments) {
    return Builder.CreateCall(libraryFunction(K.Code.module(), Name), Arguments);
  }

  /// The library's code is trusted not to fault. The kernel's own faults are numbered by now, and have no markers.
  void inlineCalls() {
    Flatten.inlineCalls(Thread);
    for (Instruction &I : make_early_inc_range(instructions(Thread)))
      if (isMarker(&I, Marker::Fault))
        I.eraseFromParent();
  }

  void redirect(const Update &U, const Running &R) {
    const unsigned Own = R.Results.front().Field;
    for (LoadInst *Old : U.Loads) {
      goTo(*Old);
      Old->replaceAllUsesWith(U.Branches ? load(Own) : R.Op.identity());
      Replaced.push_back(Old);
    }
    for (StoreInst *Store : U.Stores) {
      goTo(*Store);
      Value *Before = load(Own);
      Builder.CreateStore(R.Op.combine(Before, Store->getValueOperand(), Builder), field(Own));
      if (R.Place) {
        Value *Wins = R.Op.is(Operation::Kind::Assign) ? Builder.getTrue()
                                                       : Builder.CreateCmp(R.Op.Wins, Store->getValueOperand(), Before);
        Value *Now = createMarker(Builder, Marker::Place, Builder.getInt64Ty(), {});
        Builder.CreateStore(Builder.CreateSelect(Wins, Now, load(*R.Place)), field(*R.Place));
      }
      Replaced.push_back(Store);
    }
    for (StoreInst *Store : U.Companions) {
      goTo(*Store);
      const Result &Beside = *find_if(R.Results, [&](const Result &Some) {
        return isSameValue(Some.Address, Store->getPointerOperand(), K.Arguments);
      });
      Builder.CreateStore(Store->getValueOperand(), field(Beside.Field));
      Replaced.push_back(Store);
    }
  }

  void onlyIf(Value *Condition) {
    goTo(*SplitBlockAndInsertIfThen(Condition, Builder.GetInsertPoint(), /*Unreachable=*/false));
  }

  /// Other blocks may have updated the variable atomically, under another name.
  Value *loadVariable(const Result &Variable) {
    LoadInst *Load = Builder.CreateLoad(Variable.Held, recompute(Variable.Address, Builder));
    Load->setAtomic(AtomicOrdering::Monotonic);
    return Load;
  }

  /// Returns how many words of the partial results it uses. The variable is touched only if some index has updated it,
  /// since only then has its address been checked.
  uint64_t finishWord(const Running &R, uint64_t FirstWord) {
    const Result &Variable = R.Results.front();
    goTo(marker(Marker::ReservePartials));
    call("contribute_word", {toWord(load(Variable.Field), Builder), Builder.getInt64(FirstWord)});
    goTo(marker(Marker::Concluding));
    Value *Identity = toWord(R.Op.identity(), Builder);
    Value *Total = call("conclude_word", {Identity, Builder.getInt64(FirstWord)});
    onlyIf(Builder.CreateICmpNE(Total, Identity));
    Value *Combined = R.Op.combine(loadVariable(Variable), fromWord(Total, Variable.Held, Builder), Builder);
    Builder.CreateStore(Combined, recompute(Variable.Address, Builder));

    inlineCalls();
    for (Instruction &I : make_early_inc_range(instructions(Thread)))
      if (isMarker(&I, Marker::Combine)) {
        goTo(I);
        Value *First = fromWord(I.getOperand(0), Variable.Held, Builder);
        I.replaceAllUsesWith(
            toWord(R.Op.combine(First, fromWord(I.getOperand(1), Variable.Held, Builder), Builder), Builder));
        I.eraseFromParent();
      }
    return sizeof(uint64_t) / sizeof(uint32_t);
  }

  /// Each result of a choice becomes one candidate of the library's `ChoiceReducer`.
  uint64_t finishChoices(uint64_t FirstWord) {
    enum Member : uint8_t { Rank, Turn, Word, Members };
    const auto Choices = make_filter_range(All, [](const Running &R) { return R.Place.has_value(); });
    uint64_t Count = 0;
    for (const Running &R : Choices)
      Count += R.Results.size();
    if (Count == 0)
      return 0;

    goTo(marker(Marker::ReservePartials));
    Type *Wide = Builder.getInt64Ty();
    Value *None = Builder.getInt64(-1);
    Value *Candidates = createLocal(ArrayType::get(Wide, Count * Members));
    const auto At = [&](uint64_t Number, Member Which) {
      return Builder.CreateConstGEP1_64(Wide, Candidates, (Number * Members) + Which);
    };
    const std::array<Value *, 3> Arguments = {Candidates, Builder.getInt64(Count), Builder.getInt64(FirstWord)};
    for (uint64_t Number = 0; const Running &R : Choices) {
      Value *Place = load(*R.Place); // NOLINT(bugprone-unchecked-optional-access): each choice has one.
      Value *HasNone = Builder.CreateICmpEQ(Place, None);
      Value *Ranked = R.Op.is(Operation::Kind::Assign) ? None : R.Op.rank(load(R.Results.front().Field), Builder);
      Value *InTurn = R.Op.prefersLater() ? Builder.CreateSub(Builder.getInt64(-2), Place) : Place;
      for (const Result &Variable : R.Results) {
        Builder.CreateStore(Builder.CreateSelect(HasNone, None, Ranked), At(Number, Rank));
        Builder.CreateStore(InTurn, At(Number, Turn));
        Builder.CreateStore(toWord(load(Variable.Field), Builder), At(Number++, Word));
      }
    }
    call("contribute_choices", Arguments);

    goTo(marker(Marker::Concluding));
    call("conclude_choices", Arguments);
    for (uint64_t Number = 0; const Running &R : Choices) {
      const auto Best = [&](const Result &Variable) {
        return fromWord(Builder.CreateLoad(Wide, At(Number, Word)), Variable.Held, Builder);
      };
      goTo(marker(Marker::Concluding));
      onlyIf(Builder.CreateICmpNE(Builder.CreateLoad(Wide, At(Number, Turn)), None));
      if (R.Op.is(Operation::Kind::Choose)) {
        Value *Before = loadVariable(R.Results.front());
        onlyIf(Builder.CreateCmp(R.Op.Wins, Best(R.Results.front()), Before));
      }
      for (const Result &Variable : R.Results) {
        Value *Winner = Best(Variable);
        Builder.CreateStore(Winner, recompute(Variable.Address, Builder));
        ++Number;
      }
    }
    inlineCalls();
    return Count * Members * sizeof(uint64_t) / sizeof(uint32_t);
  }

  Kernel &K;
  Function &Thread;
  Flattener &Flatten;
  IRBuilder<> Builder;
  DebugLoc Where;
  std::vector<Running> All;
  std::vector<Constant *> Starts; ///< For each field.
  Type *Fields = nullptr;
  Value *State = nullptr;
  std::vector<Instruction *> Replaced;
};

} // namespace

void buildReductions(Kernel &K, ArrayRef<Reduction> Reductions, Flattener &Flatten) {
  if (!Reductions.empty())
    ReductionBuilder(K, Flatten).run(Reductions);
}

} // namespace ferry
