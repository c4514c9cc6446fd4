#include "Flatten/Prepare.h"

#include "Flatten/Allocations.h"
#include "Flatten/Faults.h"
#include "Kernel/Markers.h"
#include "Kernel/MathFunctions.h"
#include "Kernel/Simplify.h"
#include "Memory/Subarrays.h"

#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

static Value *createLocal(Function &F, Type *Held, Align Alignment) {
  IRBuilder<> Builder(&*F.getEntryBlock().begin());
  AllocaInst *Local = Builder.CreateAlloca(Held);
  Local->setAlignment(Alignment);
  return Builder.CreatePointerBitCastOrAddrSpaceCast(Local, Builder.getPtrTy());
}

static AttributeList withoutPromises(LLVMContext &Context, AttributeList List, unsigned Parameters) {
  AttributeMask Promises;
  for (const Attribute::AttrKind Kind :
       {Attribute::ByVal, Attribute::NoAlias, Attribute::NoUndef, Attribute::NonNull, Attribute::Dereferenceable,
        Attribute::DereferenceableOrNull, Attribute::Alignment})
    Promises.addAttribute(Kind);
  for (unsigned Position = 0; Position < Parameters; ++Position)
    List = List.removeParamAttributes(Context, Position, Promises);
  return List.removeRetAttributes(Context, Promises);
}

static void prepareSignature(Function &F) {
  for (Argument &Parameter : F.args()) {
    if (!Parameter.hasByValAttr())
      continue;
    Type *Held = Parameter.getParamByValType();
    const Align Alignment = Parameter.getParamAlign().valueOrOne();
    Value *Copy = createLocal(F, Held, Alignment);
    Parameter.replaceAllUsesWith(Copy);
    IRBuilder<>(cast<Instruction>(Copy)->getNextNode())
        .CreateMemCpy(Copy, Alignment, &Parameter, Alignment, F.getDataLayout().getTypeAllocSize(Held));
  }
  // Attributes such as `const`, `norecurse` and `noinline` are untrue or unwanted once faults are in.
  AttributeList List = withoutPromises(F.getContext(), F.getAttributes(), F.arg_size());
  List = List.removeFnAttributes(F.getContext()).addFnAttribute(F.getContext(), Attribute::NoUnwind);
  for (const StringRef Kept : {TrustedAttribute, BodyAttribute})
    if (F.hasFnAttribute(Kept))
      List = List.addFnAttribute(F.getContext(), Kept);
  F.setAttributes(List.addFnAttribute(F.getContext(), Attribute::NullPointerIsValid));
  F.setConvergent(); // It may hold a barrier, so its calls must not be duplicated.
  F.setPersonalityFn(nullptr);
}

/// Has `remquo` and its like write to a local, so that the store through the user's pointer is a plain one.
static void redirectResult(CallInst &Call) {
  Use &Out = Call.getArgOperandUse(Call.arg_size() - 1);
  Value *Destination = Out;
  if (!Destination->getType()->isPointerTy())
    return;
  IRBuilder<> Builder(Call.getNextNode());
  Builder.SetCurrentDebugLocation(Call.getDebugLoc());
  Type *Held = Call.getCalledFunction()->getName().starts_with("modf") ? Call.getType() : Builder.getInt32Ty();
  Out = createLocal(*Call.getFunction(), Held, Call.getDataLayout().getABITypeAlign(Held));
  Builder.CreateStore(Builder.CreateLoad(Held, Out), Destination);
}

/// libstdc++ adds to an atomic floating-point number in a compare-and-swap loop; GPUs have an instruction.
static bool replaceAtomicLoop(CallInst &Call) {
  const StringRef Name = Call.getCalledFunction()->getName();
  const bool Adds = Name.contains("__fetch_add_flt") || Name.contains("__add_fetch_flt");
  const bool Subtracts = Name.contains("__fetch_sub_flt") || Name.contains("__sub_fetch_flt");
  if (!Name.starts_with("_ZNSt13__atomic_impl") || (!Adds && !Subtracts))
    return false;
  IRBuilder<> Builder(&Call);
  Value *Amount = Adds ? Call.getArgOperand(1) : Builder.CreateFNeg(Call.getArgOperand(1));
  // The memory order may not be a constant yet. So the update is relaxed, and stands between two fences that fold away
  // if the order turns out to be relaxed.
  const auto Fence = [&] {
    if (Call.arg_size() < 3)
      return;
    Builder.CreateCall(libraryFunction(*Call.getModule(), "fence_for"), {Call.getArgOperand(2)});
  };
  Fence();
  Value *Old =
      Builder.CreateAtomicRMW(AtomicRMWInst::FAdd, Call.getArgOperand(0), Amount, {}, AtomicOrdering::Monotonic);
  Fence();
  Call.replaceAllUsesWith(Name.contains("__fetch_") ? Old : Builder.CreateFAdd(Old, Amount));
  Call.eraseFromParent();
  return true;
}

/// The C function that the device library has in place of a call's target.
static StringRef libraryName(const CallInst &Call) {
  const bool IsFloat = !Call.arg_empty() && Call.getArgOperand(0)->getType()->isFloatTy();
  switch (Call.getIntrinsicID()) {
  case Intrinsic::lrint:
  case Intrinsic::llrint:
    return IsFloat ? "lrintf" : "lrint";
  case Intrinsic::lround:
  case Intrinsic::llround:
    return IsFloat ? "lroundf" : "lround";
  default:
    return Call.getCalledFunction()->getName();
  }
}

bool useDeviceLibrary(CallInst &Call) {
  if (!Call.getCalledFunction() || !Call.getCalledFunction()->isDeclaration())
    return false;
  Function *Own = libraryFunction(*Call.getModule(), libraryName(Call));
  if (const Intrinsic::ID Same = mathIntrinsic(libraryName(Call)); Same && Call.getType()->isFloatingPointTy())
    Own = Intrinsic::getOrInsertDeclaration(Call.getModule(), Same, Call.getType());
  if (!Own || Own->getFunctionType() != Call.getFunctionType())
    return false;
  Call.setCalledFunction(Own);
  return true;
}

static void splitSincos(CallInst &Call) {
  IRBuilder<> Builder(&Call);
  Value *Pair = PoisonValue::get(Call.getType());
  for (const auto &[Position, Part] : enumerate(std::array{Intrinsic::sin, Intrinsic::cos}))
    Pair = Builder.CreateInsertValue(Pair, Builder.CreateUnaryIntrinsic(Part, Call.getArgOperand(0)), Position);
  Call.replaceAllUsesWith(Pair);
  Call.eraseFromParent();
}

static void prepareCall(CallInst &Call) {
  // A block copy keeps its alignment, as loads and stores do. Without it, a GPU would move single bytes.
  const unsigned Promising = isa<MemIntrinsic>(Call) ? 0 : Call.arg_size();
  Call.setAttributes(
      withoutPromises(Call.getContext(), Call.getAttributes(), Promising).removeFnAttributes(Call.getContext()));
  Call.setTailCallKind(CallInst::TCK_None);
  if (auto *Alias = dyn_cast<GlobalAlias>(Call.getCalledOperand()))
    Call.setCalledOperand(Alias->getAliaseeObject());
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || replaceAtomicLoop(Call) || markAllocation(Call))
    return;

  switch (Callee->getIntrinsicID()) {
  case Intrinsic::assume:
  case Intrinsic::prefetch:
  case Intrinsic::invariant_start:
    Call.eraseFromParent();
    return;
  case Intrinsic::sincos:
    return splitSincos(Call);
  default:
    break;
  }
  if (Callee->isDeclaration() && !useDeviceLibrary(Call) && mathFunction(Callee->getName()))
    redirectResult(Call);
}

void prepareFunction(Function &F, Simplifier &Simplify) {
  // An access through null must stay, to be checked like any other.
  F.addFnAttr(Attribute::NullPointerIsValid);
  for (BasicBlock &Block : F)
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator()))
      changeToCall(Invoke);
  removeUnreachableBlocks(F);
  for (BasicBlock &Block : make_early_inc_range(F))
    MergeBlockIntoPredecessor(&Block); // Undoes the splits after each invoke.
  prepareSignature(F);
  markFaults(F);
  markMemberArrays(F);

  for (Instruction &I : make_early_inc_range(instructions(F))) {
    // Signed arithmetic and addresses wrap, so that a check sees the very value that the access uses.
    if (isa<OverflowingBinaryOperator, GetElementPtrInst>(I))
      I.dropPoisonGeneratingFlags();
    I.dropPoisonGeneratingMetadata();
    I.setMetadata(LLVMContext::MD_noundef, nullptr);
    if (auto *Call = dyn_cast<CallInst>(&I))
      prepareCall(*Call);
  }
  Simplify.quickly(F);
}

void undoPreparation(Module &M) {
  for (Function &F : M) {
    eraseSubarrayMarkers(F);
    F.removeFnAttr(Attribute::NullPointerIsValid);
  }
}

} // namespace ferry
