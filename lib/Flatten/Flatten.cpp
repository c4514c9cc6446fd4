#include "Flatten/Flatten.h"

#include "Flatten/Dispatch.h"
#include "Flatten/Faults.h"
#include "Flatten/Legality.h"
#include "Flatten/Prepare.h"
#include "Kernel/Markers.h"

#include "Kernel/Checks.h"
#include "Kernel/MathFunctions.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

/// Each function is flattened before its callers, which in a long chain of calls would take quadratic time. So one that
/// holds many levels of inlined calls is *tall*, and is inlined only into the kernel itself.
bool Flattener::isTall(Function *F) const {
  constexpr unsigned MaxHeight = 32;
  return Heights.lookup(F) >= MaxHeight && States.lookup(F) == State::Inlinable;
}

/// Whether a function, once flattened, calls only what devices have.
bool Flattener::canRun(Function &F) {
  if (F.isDeclaration())
    return mathFunction(F.getName()) || mathIntrinsic(F.getName()) || libraryFunction(*F.getParent(), F.getName());
  const auto Fails = [&](Instruction &I) {
    Function *Callee = isa<CallInst>(I) ? cast<CallInst>(I).getCalledFunction() : nullptr;
    return callsHostCode(I) || (isTall(Callee) && !canRun(*Callee));
  };
  return visit(F) == State::Recursive || none_of(instructions(F), Fails);
}

/// Without `Code`, this leaves the calls through pointers whose targets may yet become known in a caller.
bool Flattener::expandCalls(Function &F, const KernelCode *Code) {
  const auto CanRun = [&](Function &Target) { return canRun(Target); };
  const Dispatcher Choices(*Signature, CanRun);
  if (Choices.foldChoices(F))
    return true;
  // A function that a pointer may lead to could reach itself in that way, which shows only if it is done here.
  const bool TakesAll = Code || Signature->positionOfCallee(F.getName()) != abi::none;
  bool Expanded = false;
  for (Value *V : SmallVector<WeakVH>(make_pointer_range(instructions(F))))
    if (auto *Call = dyn_cast_or_null<CallInst>(V);
        Call && Call->isIndirectCall() && (TakesAll || isVirtualCall(*Call)))
      Expanded |= Choices.expand(*Call, Code);
  return Expanded;
}

bool Flattener::inlineCalls(Function &F, bool TakesTall) {
  bool Inlined = false;
  // Inlining can turn a call through a pointer into a direct one, so go on until nothing changes.
  for (bool Changed = true; Changed && !Overflow;) {
    Changed = false;
    SmallVector<WeakVH> Calls(make_filter_range(make_pointer_range(instructions(F)), IsaPred<CallInst>));
    unsigned Size = F.getInstructionCount();
    // Inlining splits a block and moves what follows the call. Going backwards keeps that part short.
    while (!Calls.empty()) {
      auto *Call = cast_or_null<CallInst>(static_cast<Value *>(Calls.pop_back_val()));
      if (Call)
        useDeviceLibrary(*Call); // It may have been a call through a pointer until now.
      Function *Callee = Call ? Call->getCalledFunction() : nullptr;
      if (!Callee || Callee->isDeclaration() || isFaultReport(*Call))
        continue;
      if (Depth == MaxDepth) {
        Overflow = Call;
        OverflowedLimit = "calls nest more than " + std::to_string(MaxDepth) + " deep";
      }
      if (Overflow || visit(*Callee) != State::Inlinable || Overflow)
        continue;
      if (isTall(Callee) && !TakesTall)
        continue;
      Size += Callee->getInstructionCount();
      if (Size > MaxInstructions) {
        Overflow = Call;
        OverflowedLimit = "it has more than " + std::to_string(MaxInstructions) + " instructions once inlined";
        continue;
      }
      InlineFunctionInfo Info;
      Changed |= InlineFunction(*Call, Info).isSuccess();
      Heights[&F] = std::max(Heights.lookup(&F), Heights.lookup(Callee) + 1);
      append_range(Calls, make_filter_range(Info.InlinedCallSites,
                                            [&](const CallBase *Inner) { return isTall(Inner->getCalledFunction()); }));
    }
    if (Changed && !Overflow)
      Simplify.quickly(F);
    Inlined |= Changed;
  }
  return Inlined;
}

Flattener::State Flattener::visit(Function &F) {
  if (const auto [Known, IsNew] = States.try_emplace(&F, State::InProgress); !IsNew) {
    if (Known->second == State::InProgress)
      Known->second = State::Recursive;
    return Known->second;
  }
  prepareFunction(F, Simplify);
  ++Depth;
  inlineCalls(F, /*TakesTall=*/false);
  const auto IsIndirect = [](const Instruction &I) { return isa<CallInst>(I) && cast<CallInst>(I).isIndirectCall(); };
  const bool HasChoices = any_of(instructions(F), IsIndirect);
  while (HasChoices && !Overflow && expandCalls(F, nullptr)) {
    Simplify.quickly(F);
    inlineCalls(F, /*TakesTall=*/false);
  }
  --Depth;
  noteSubscripts(F);
  const bool Stays = States[&F] == State::Recursive || isTrusted(F) || F.hasFnAttribute(BodyAttribute);
  return States[&F] = Stays ? State::Outlined : State::Inlinable;
}

KernelCode Flattener::clone(const KernelCode &Code) {
  KernelCode Copy = Code.clone();
  for (Function *F : Copy.functions())
    States[F] = State::Outlined;
  return Copy;
}

KernelCode Flattener::flatten(const KernelSignature &Of, KernelCode Code, Findings &Found) {
  assert(Code.Body->hasFnAttribute(BodyAttribute) && "without this attribute the body would be inlined too");
  constexpr unsigned MaxRounds = 16; // Each resolves one level of calls through pointers.
  Signature = &Of;
  visit(*Code.Thread);

  // Later stages rewrite a function for one kernel's arguments, so each kernel needs its own copy of a recursive one.
  DenseMap<Function *, Function *> Copies;
  for (size_t Next = 0; Next < Code.functions().size() && !Overflow; ++Next) {
    Function *F = Code.functions()[Next];
    unsigned Rounds = 0;
    do {
      Simplify.thoroughly(*F);
      const bool Expanded = expandCalls(*F, &Code);
      if (!inlineCalls(*F) && !Expanded)
        break;
    } while (++Rounds < MaxRounds);
    for (Instruction &I : instructions(*F)) {
      auto *Call = dyn_cast<CallInst>(&I);
      Function *Callee = Call ? Call->getCalledFunction() : nullptr;
      if (!Callee || Callee->isDeclaration() || Callee == Code.Body || isTrusted(*Callee))
        continue;
      Function *&Copy = Copies[Callee];
      if (!Copy) {
        ValueToValueMapTy Map;
        Copy = Code.Helpers.emplace_back(CloneFunction(Callee, Map));
        States[Copy] = State::Outlined;
      }
      Call->setCalledFunction(Copy);
    }
  }
  if (Overflow)
    Found.report(Problem::Limit, *cast<Instruction>(Overflow), {OverflowedLimit});
  Overflow = nullptr;
  return Code;
}

} // namespace ferry
