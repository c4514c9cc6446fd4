#include "Host/Assignments.h"

#include "Host/Functions.h"
#include "Host/Guards.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

using abi::Arithmetic;

static bool isNumber(const Value &V) { return V.getType()->isFloatTy() || V.getType()->isDoubleTy(); }

static bool isPlainAccess(const Instruction &I) {
  return isa<LoadInst, StoreInst>(I) && !I.isAtomic() && !I.isVolatile() && getLoadStoreAddressSpace(&I) == 0 &&
         (getLoadStoreType(&I)->isFloatTy() || getLoadStoreType(&I)->isDoubleTy());
}

static User::op_range operandsOf(Instruction &I) { return isa<CallInst>(I) ? cast<CallInst>(I).args() : I.operands(); }

static std::optional<Arithmetic> arithmeticOfCall(const CallInst &Call) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::fma:
  case Intrinsic::fmuladd:
    return Arithmetic::multiply_add;
  case Intrinsic::fabs:
    return Arithmetic::absolute;
  case Intrinsic::sqrt:
    return Arithmetic::square_root;
  default:
    break;
  }
  const Function *Callee = Call.getCalledFunction();
  const bool IsRoot = Callee && Callee->isDeclaration() && is_contained({"sqrt", "sqrtf"}, Callee->getName());
  return IsRoot && Call.arg_size() == 1 && !Call.isNoBuiltin() && !Call.isStrictFP()
             ? std::optional(Arithmetic::square_root)
             : std::nullopt;
}

/// These are the operations that every device rounds as the host does.
static std::optional<Arithmetic> arithmeticOf(Instruction &I) {
  if (!isNumber(I) || !all_of(operandsOf(I), [](const Value *Operand) { return isNumber(*Operand); }))
    return std::nullopt;
  switch (I.getOpcode()) {
  case Instruction::FAdd:
    return Arithmetic::add;
  case Instruction::FSub:
    return Arithmetic::subtract;
  case Instruction::FMul:
    return Arithmetic::multiply;
  case Instruction::FDiv:
    return Arithmetic::divide;
  case Instruction::FNeg:
    return Arithmetic::negate;
  case Instruction::FPExt:
  case Instruction::FPTrunc:
    return Arithmetic::convert;
  case Instruction::Call:
    return arithmeticOfCall(cast<CallInst>(I));
  default:
    return std::nullopt;
  }
}

namespace {

/// The value of one store, as the runtime gets it.
struct StoredExpression {
  StoreInst *Store;
  SmallVector<abi::Term> Terms;
  SmallVector<Value *> Operands;          ///< Addresses, and numbers that are known at once.
  SmallSetVector<Instruction *, 8> Parts; ///< Its loads and operations, operands first.
};

class AssignmentRewriter {
public:
  AssignmentRewriter(Function &F, ArrayRef<BasicBlock *> Blocks)
      : F(F), HasFusedOperation(F.getFnAttribute("target-features").getValueAsString().contains("+fma")) {
    // A square root that is put off does not set `errno` when it would have.
    const bool ReadsErrno = any_of(instructions(F), [](const Instruction &I) {
      return isa<CallBase>(I) && cast<CallBase>(I).getCalledOperand()->getName() == "__errno_location";
    });
    SmallPtrSet<Instruction *, 32> Eligible;
    SetVector<Instruction *> Fed;
    for (BasicBlock *Block : Blocks)
      for (Instruction &I : *Block) {
        if (isPlainAccess(I) && isa<StoreInst>(I))
          Stores.push_back(cast<StoreInst>(&I));
        else if (isPlainAccess(I))
          Fed.insert(&I);
        else if (isDemotablePhi(I) || (arithmeticOf(I) && !(ReadsErrno && I.mayWriteToMemory())))
          Eligible.insert(&I);
      }
    for (size_t Next = 0; Next < Fed.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
      for (User *U : Fed[Next]->users())
        if (Eligible.contains(cast<Instruction>(U)))
          Fed.insert(cast<Instruction>(U));
    const auto Reach = [&](Value *V) {
      if (auto *I = dyn_cast<Instruction>(V); I && Fed.contains(I))
        Slice.insert(I);
    };
    for (StoreInst *Store : Stores)
      Reach(Store->getValueOperand());
    for (Instruction *I : Fed) // The program may not come to that use, as with a sum that it prints now and then.
      if (I->isUsedOutsideOfBlock(I->getParent()))
        Slice.insert(I);
    for (size_t Next = 0; Next < Slice.size(); ++Next) // NOLINT(modernize-loop-convert): the slice grows meanwhile.
      if (!isa<LoadInst>(Slice[Next]))
        for_each(operandsOf(*Slice[Next]), Reach);
  }

  [[nodiscard]] size_t size() const { return Slice.size() + Stores.size(); }

  void run() {
    SmallVector<AllocaInst *> Demoted;
    for (Instruction *I : to_vector(Slice))
      if (auto *Phi = dyn_cast<PHINode>(I)) {
        Slice.remove(Phi);
        Demoted.push_back(DemotePHIToStack(Phi));
      }
    for (AllocaInst *Variable : Demoted)
      adoptStoresTo(*Variable);
    for (AllocaInst *Variable : Demoted)
      adoptLoadsOf(*Variable);
    for (Instruction *I : to_vector(Slice))
      if (any_of(I->users(), [&](User *U) { return isUsedApart(*I, *cast<Instruction>(U)); }))
        demote(*I);

    // An expression may give a part of another a variable, so all are described again until none does.
    std::vector<StoredExpression> Expressions;
    while (Expressions.size() < Stores.size()) {
      Expressions.push_back({.Store = Stores[Expressions.size()]});
      if (Instruction *Obstacle = describe(Expressions.back())) {
        demote(*Obstacle);
        Expressions.clear();
      }
    }
    for (const StoredExpression &Expression : Expressions)
      emit(Expression);
    // Each store now has its own copy of all that it needs.
    for (Instruction *I : Slice)
      I->dropAllReferences();
    for (Instruction *I : Slice)
      I->eraseFromParent();
  }

private:
  static bool isDemotablePhi(const Instruction &I) {
    return isa<PHINode>(I) && isNumber(I) && !I.getParent()->isEHPad() &&
           none_of(I.operands(), [](const Value *Incoming) { return isa<InvokeInst, CallBrInst>(Incoming); });
  }

  [[nodiscard]] bool isUsedApart(const Instruction &I, Instruction &User) const {
    return User.getParent() != I.getParent() || (!Slice.contains(&User) && !is_contained(Stores, &User));
  }

  void demote(Instruction &I) {
    AllocaInst &Variable = *DemoteRegToStack(I);
    adoptStoresTo(Variable);
    adoptLoadsOf(Variable);
  }

  void adoptStoresTo(AllocaInst &Variable) {
    Variables.insert(&Variable);
    for (User *U : Variable.users())
      if (auto *Store = dyn_cast<StoreInst>(U))
        Stores.push_back(Store);
  }

  /// Those that serve other code than the expressions stay as they are, and wait for the variable's value.
  void adoptLoadsOf(AllocaInst &Variable) {
    for (User *U : Variable.users())
      if (auto *Load = dyn_cast<LoadInst>(U);
          Load && any_of(Load->users(),
                         [&](User *By) { return Slice.contains(cast<Instruction>(By)) || is_contained(Stores, By); }))
        Slice.insert(Load);
  }

  /// Whether the load would give the same if it came just before the store.
  [[nodiscard]] bool staysUntil(LoadInst &Load, StoreInst &Store) const {
    const Value *Object = getUnderlyingObject(Load.getPointerOperand());
    return none_of(make_range(Load.getIterator(), Store.getIterator()), [&](Instruction &Between) {
      if (!Between.mayWriteToMemory() || arithmeticOf(Between))
        return false;
      const Value *Pointer =
          isa<LifetimeIntrinsic>(Between) ? Between.getOperand(0) : getLoadStorePointerOperand(&Between);
      if (!Pointer || Between.isAtomic() || Between.isVolatile())
        return !Variables.contains(Object);
      const Value *Other = getUnderlyingObject(Pointer);
      return Other == Object || (!Variables.contains(Object) && !Variables.contains(Other) &&
                                 !(isIdentifiedObject(Other) && isIdentifiedObject(Object)));
    });
  }

  /// Returns a part that must get a variable of its own first, or else null.
  Instruction *describe(StoredExpression &Whole) const {
    constexpr size_t MostTerms = 12;
    if (Instruction *Obstacle = describe(*Whole.Store->getValueOperand(), Whole))
      return Obstacle;
    if (Whole.Terms.size() <= MostTerms && Whole.Operands.size() <= abi::most_operands)
      return nullptr;
    // One operation on three loads always fits, so some operand of the last is an operation too.
    return *find_if(reverse(drop_end(Whole.Parts)), [](Instruction *Part) { return !isa<LoadInst>(Part); });
  }

  Instruction *describe(Value &Number, StoredExpression &Whole) const {
    const auto Add = [&](Arithmetic Operation, uint64_t Bits = 0) {
      Whole.Terms.push_back({.op = Operation, .is_double = Number.getType()->isDoubleTy(), .bits = Bits});
    };
    const auto AddOperand = [&](Arithmetic Operation, Value *Operand) {
      Add(Operation, find(Whole.Operands, Operand) - Whole.Operands.begin());
      if (!is_contained(Whole.Operands, Operand))
        Whole.Operands.push_back(Operand);
    };
    auto *I = dyn_cast<Instruction>(&Number);
    if (!Slice.contains(I)) {
      if (const auto *Literal = dyn_cast<ConstantFP>(&Number))
        Add(Arithmetic::constant, bit_cast<uint64_t>(Literal->getValue().convertToDouble()));
      else
        AddOperand(Arithmetic::operand, &Number);
      return nullptr;
    }
    if (auto *Load = dyn_cast<LoadInst>(I)) {
      AddOperand(Arithmetic::load, Load->getPointerOperand());
      Whole.Parts.insert(Load);
      return staysUntil(*Load, *Whole.Store) ? nullptr : Load;
    }
    // A part that is used twice is described twice, which could otherwise double with each operation.
    if (Whole.Parts.contains(I))
      return I;
    const auto *Call = dyn_cast<IntrinsicInst>(I);
    const bool RoundsTwice = Call && Call->getIntrinsicID() == Intrinsic::fmuladd && !HasFusedOperation;
    for (const Use &Operand : operandsOf(*I)) {
      if (Instruction *Obstacle = describe(*Operand, Whole))
        return Obstacle;
      if (RoundsTwice && Operand.getOperandNo() == 1)
        Add(Arithmetic::multiply);
    }
    Add(RoundsTwice ? Arithmetic::add : arithmeticOf(*I).value()); // NOLINT(bugprone-unchecked-optional-access)
    Whole.Parts.insert(I);
    return nullptr;
  }

  void emit(const StoredExpression &Whole) const {
    StoreInst &Store = *Whole.Store;
    IRBuilder<> Builder(&Store);
    const StringRef Bytes(reinterpret_cast<const char *>(Whole.Terms.data()), Whole.Terms.size() * sizeof(abi::Term));
    GlobalVariable *Terms = defineTable(
        *F.getParent(), ConstantDataArray::getString(F.getContext(), Bytes, /*AddNull=*/false), "ferry.terms");
    Terms->setAlignment(Align(alignof(abi::Term)));
    SmallVector<Value *> Arguments = {Terms, Builder.getInt64(Whole.Terms.size()), Store.getPointerOperand()};
    for (Value *Operand : Whole.Operands) {
      Value *Bits = Builder.CreateBitOrPointerCast(
          Operand, Builder.getIntNTy(F.getDataLayout().getTypeSizeInBits(Operand->getType())));
      Arguments.push_back(Builder.CreateZExt(Bits, Builder.getInt64Ty()));
    }
    Arguments.resize(3 + abi::most_operands, Builder.getInt64(0));
    Value *IsPutOff = callRuntime("assign", Arguments, Store, Builder.getInt1Ty());

    Instruction *End = SplitBlockAndInsertIfThen(Builder.CreateNot(IsPutOff), &Store, /*Unreachable=*/false);
    Store.moveBefore(End->getIterator());
    SmallDenseMap<Value *, Value *> Copies;
    const auto UseCopies = [&](Instruction &I) {
      for (Use &Operand : I.operands())
        Operand = Copies.lookup_or(Operand, Operand.get());
    };
    for (Instruction *Part : Whole.Parts) {
      Instruction *Copy = Part->clone();
      Copy->insertBefore(Store.getIterator());
      UseCopies(*Copy);
      Copies[Part] = Copy;
    }
    UseCopies(Store);
  }

  Function &F;
  bool HasFusedOperation;
  SmallVector<StoreInst *> Stores;
  SmallPtrSet<const Value *, 8> Variables; ///< The new ones, which nothing else can reach.
  SetVector<Instruction *> Slice; ///< All that is on a way from a load to one of the stores, or to another block.
};

} // namespace

void offerAssignments(Function &F, function_ref<bool(Instruction &)> Launches) {
  // Code with more arithmetic than this is not of the kind that only links launches, and would grow for nothing.
  constexpr size_t Most = 200;
  const DominatorTree Dominators(F);
  const LoopInfo Loops(Dominators);
  SmallPtrSet<const Loop *, 8> Launching;
  for (Instruction &I : instructions(F))
    for (const Loop *L = Launches(I) ? Loops.getLoopFor(I.getParent()) : nullptr; L; L = L->getParentLoop())
      Launching.insert(L);
  for (const bool TakesAll : {true, false}) {
    const auto Blocks = filter_to_vector(make_pointer_range(F), [&](const BasicBlock *Block) {
      const Loop *Around = Loops.getLoopFor(Block);
      return Around ? Launching.contains(Around) : TakesAll && Dominators.isReachableFromEntry(Block);
    });
    if (AssignmentRewriter Rewriter(F, Blocks); Rewriter.size() <= Most)
      return Rewriter.run();
  }
}

void encourageInlining(Module &M) {
  SetVector<Function *> Launchers;
  if (Function *Launch = M.getFunction(LaunchFunction))
    Launchers.insert(Launch);
  for (size_t Next = 0; Next < Launchers.size(); ++Next)
    for (User *U : Launchers[Next]->users())
      if (auto *Call = dyn_cast<CallBase>(U))
        Launchers.insert(Call->getFunction());
  for (Function *F : Launchers)
    if (any_of(F->getFunctionType()->subtypes(), [](const Type *T) { return T->isFloatTy() || T->isDoubleTy(); }) &&
        !F->hasOptSize())
      F->addFnAttr("function-inline-threshold", "1000");
}

} // namespace ferry
