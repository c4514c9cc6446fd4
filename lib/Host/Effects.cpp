#include "Host/Effects.h"

#include "Host/KnownCalls.h"

#include "Host/CLibrary.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsX86.h"

using namespace llvm;

namespace ferry {

using enum abi::Touch;

static Value *sizeOf(Type *Stored, const Instruction &I) {
  return ConstantInt::get(Type::getInt64Ty(I.getContext()),
                          I.getDataLayout().getTypeStoreSize(Stored).getKnownMinValue());
}

static Effect touching(Value *Pointer, Type *Stored, abi::Touch How, const Instruction &I) {
  if (Pointer->getType()->getScalarType()->getPointerAddressSpace() != 0 || Stored->isScalableTy())
    return {.Sync = Obstacle::Assembly};
  return {.Touches = {{.Pointer = Pointer, .Size = sizeOf(Stored, I), .How = How}}};
}

static std::optional<Effect> effectOfIntrinsic(IntrinsicInst &Call) {
  if (auto *Transfer = dyn_cast<MemTransferInst>(&Call))
    return Effect{.Touches = {{.Pointer = Transfer->getRawSource(), .Size = Transfer->getLength(), .How = read},
                              {.Pointer = Transfer->getRawDest(), .Size = Transfer->getLength(), .How = discard}}};
  if (auto *Fill = dyn_cast<MemSetInst>(&Call))
    return Effect{.Touches = {{.Pointer = Fill->getRawDest(), .Size = Fill->getLength(), .How = discard}}};

  switch (Call.getIntrinsicID()) {
  case Intrinsic::masked_load:
  case Intrinsic::masked_expandload:
    return touching(Call.getArgOperand(0), Call.getType(), read, Call);
  case Intrinsic::masked_store:
  case Intrinsic::masked_compressstore:
    return touching(Call.getArgOperand(1), Call.getArgOperand(0)->getType(), write, Call);
  case Intrinsic::masked_gather:
    return touching(Call.getArgOperand(0), Call.getType()->getScalarType(), read, Call);
  case Intrinsic::masked_scatter:
    return touching(Call.getArgOperand(1), Call.getArgOperand(0)->getType()->getScalarType(), write, Call);
  case Intrinsic::lifetime_end: {
    auto *Local = dyn_cast<AllocaInst>(Call.getArgOperand(0));
    if (!Local)
      return Effect();
    if (const std::optional<TypeSize> Size = Local->getAllocationSize(Call.getDataLayout()))
      return touching(Local, ArrayType::get(Type::getInt8Ty(Call.getContext()), Size->getKnownMinValue()), dispose,
                      Call);
    return Effect{.Sync = Obstacle::Unremarkable};
  }
  case Intrinsic::readcyclecounter:
  case Intrinsic::readsteadycounter:
  case Intrinsic::x86_rdtsc:
  case Intrinsic::x86_rdtscp:
    return Effect{.ReadsClock = true};
  case Intrinsic::prefetch:
  case Intrinsic::stacksave:
    return Effect();
  default:
    return Call.isAssumeLikeIntrinsic() ? std::optional(Effect()) : std::nullopt;
  }
}

bool canBeCopied(const Function &F) {
  return !F.isDeclaration() && !F.hasFnAttribute(Attribute::Naked) && !F.isPresplitCoroutine() &&
         none_of(F, [](const BasicBlock &Block) { return Block.hasAddressTaken(); });
}

/// Touches the first byte behind each pointer operand of a processor's intrinsic, or each memory operand of assembly.
static SmallVector<UsedRange, 2> firstBytesOfOperands(CallBase &Call) {
  SmallVector<UsedRange, 2> Found;
  for (const Use &Operand : Call.args())
    if (Operand->getType() == PointerType::getUnqual(Call.getContext()) &&
        (!Call.isInlineAsm() || Call.getParamElementType(Operand.getOperandNo())))
      Found.push_back({.Pointer = Operand,
                       .Size = sizeOf(Type::getInt8Ty(Call.getContext()), Call),
                       .How = Call.onlyReadsMemory() ? read : write});
  return Found;
}

static Effect effectOfCallee(CallBase &Call) {
  if (auto *Builtin = dyn_cast<IntrinsicInst>(&Call))
    if (std::optional<Effect> Known = effectOfIntrinsic(*Builtin))
      return std::move(*Known);
  auto *Callee = dyn_cast<Function>(Call.getCalledOperand()->stripPointerCasts());
  // A constructor or a destructor is often an alias of its base-object form.
  if (auto *Alias = dyn_cast<GlobalAlias>(Call.getCalledOperand()); Alias && !Alias->isInterposable())
    Callee = dyn_cast<Function>(Alias->getAliasee());
  if (Call.isMustTailCall() || Call.hasFnAttr(Attribute::ReturnsTwice))
    return {.Sync = Obstacle::Unremarkable};
  // The runtime itself allocates, so it must not be called from inside the program's own allocator.
  if (Callee && !Callee->isDeclaration() && isAllocationFunction(*Callee))
    return {.FreedBlock = Callee->getReturnType()->isVoidTy() && !Call.arg_empty() ? Call.getArgOperand(0) : nullptr,
            .Sync = Obstacle::Allocator};
  if (Callee)
    if (std::optional<Effect> Known = effectOfKnownCall(Call, *Callee))
      return std::move(*Known);

  const MemoryEffects Visible =
      Call.getMemoryEffects().getWithoutLoc(IRMemLocation::InaccessibleMem).getWithoutLoc(IRMemLocation::ErrnoMem);
  // The linker or the loader may choose another definition, unless all are the same.
  const bool IsFinal = Callee && !Callee->isDeclaration() && !Callee->isInterposable() &&
                       (Callee->isDSOLocal() || Callee->hasLinkOnceODRLinkage() || Callee->hasWeakODRLinkage());
  const bool IsOwn = IsFinal && canBeCopied(*Callee) && Callee->getFunctionType() == Call.getFunctionType();
  if (Visible.doesNotAccessMemory() && Call.doesNotThrow() && !Call.doesNotReturn() &&
      (!IsOwn || Call.doesNotAccessMemory())) // This file's function may free memory, which LLVM calls inaccessible.
    return {};
  if (IsOwn)
    return {.Callee = Callee};
  if (Call.isInlineAsm() || (Callee && Callee->isIntrinsic()))
    return {.Touches = firstBytesOfOperands(Call), .Sync = Obstacle::Assembly};
  if (!Callee)
    return {.LooksUp = true, .MaySync = Obstacle::IndirectCall};
  if (IsFinal)
    return {.Sync = Obstacle::NotCopied};
  Effect Unknown = someEffectOf(Call, *Callee);
  Unknown.LooksUp = true;
  Unknown.MaySync = Obstacle::OtherFile;
  return Unknown;
}

/// Whether it leads to a variable that no other thread can know of.
static bool isLocal(const Value &Pointer) {
  const auto *Variable = dyn_cast<AllocaInst>(Pointer.stripInBoundsOffsets());
  return Variable && all_of(Variable->uses(), [](const Use &U) {
           const User *By = U.getUser();
           return isa<LoadInst, LifetimeIntrinsic>(By) ||
                  (isa<StoreInst>(By) && U.getOperandNo() == StoreInst::getPointerOperandIndex());
         });
}

static Effect effectOfLoad(LoadInst &Load) {
  Effect Result = touching(Load.getPointerOperand(), Load.getType(), read, Load);
  const Value &Pointer = *Load.getPointerOperand();
  // The flag that says whether a function's static variable is initialised hands over nothing but that variable.
  const bool Acquires =
      isAcquireOrStronger(Load.getOrdering()) && !(isa<GlobalValue>(Pointer) && Pointer.getName().starts_with("_ZGV"));
  if (Result.Sync || (!Acquires && (!Load.isVolatile() || isLocal(Pointer))))
    return Result;
  Type *Loaded = Load.getType();
  Result.Observes =
      (Loaded->isIntOrPtrTy() || Loaded->isFloatingPointTy()) && Load.getDataLayout().getTypeSizeInBits(Loaded) <= 64;
  if (!Result.Observes)
    Result.Sync = Acquires ? Obstacle::Atomic : Obstacle::Volatile;
  return Result;
}

static Effect effectOfWrite(Instruction &I, Value *Pointer, const Value &Stored) {
  Effect Result = touching(Pointer, Stored.getType(), write, I);
  if (I.isAtomic() || (I.isVolatile() && !isLocal(*Pointer))) {
    Result.Risks = {Hazard::Sharing};
    Result.MaySync = I.isAtomic() ? Obstacle::Atomic : Obstacle::Volatile;
  }
  return Result;
}

Effect effectOf(Instruction &I) {
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return effectOfLoad(*Load);
  if (auto *Store = dyn_cast<StoreInst>(&I))
    return effectOfWrite(I, Store->getPointerOperand(), *Store->getValueOperand());
  if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
    return effectOfWrite(I, Update->getPointerOperand(), *Update->getValOperand());
  if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I))
    return effectOfWrite(I, Exchange->getPointerOperand(), *Exchange->getNewValOperand());
  if (I.isAtomic())
    return {.Risks = {Hazard::Sharing}, .MaySync = Obstacle::Atomic};
  if (isa<ResumeInst>(I)) // A destructor may have launched since the exception was thrown.
    return {.Sync = Obstacle::Unremarkable};
  if (auto *Call = dyn_cast<CallBase>(&I)) {
    Effect Result = effectOfCallee(*Call);
    for (unsigned Position = 0; Position < Call->arg_size(); ++Position)
      if (Type *Copied = Call->getParamByValType(Position))
        Result.Touches.push_back({.Pointer = Call->getArgOperand(Position), .Size = sizeOf(Copied, I), .How = read});
    if (I.isVolatile())
      Result.Sync = Obstacle::Volatile;
    return Result;
  }
  return I.mayReadOrWriteMemory() ? Effect{.Sync = Obstacle::Unremarkable} : Effect();
}

} // namespace ferry
