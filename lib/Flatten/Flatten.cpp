#include "Flatten/Flatten.h"

#include "Flatten/Faults.h"
#include "Flatten/Prepare.h"
#include "Kernel/Markers.h"

#include "Kernel/Checks.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

static void collectFunctions(Constant *C, SetVector<Constant *> &Seen) {
  if (!Seen.insert(C) || isa<Function>(C))
    return;
  for (Value *Operand : C->operand_values())
    collectFunctions(cast<Constant>(Operand), Seen);
}

/// The constants that the target of an indirect call may be: the entries of the table that it is loaded from, or else
/// all that the kernel mentions.
static SetVector<Constant *> possibleTargets(const CallInst &Call, const KernelCode &Code) {
  SetVector<Constant *> Found;
  auto *Load = dyn_cast<LoadInst>(Call.getCalledOperand());
  if (auto *Table = Load ? dyn_cast<GlobalVariable>(getUnderlyingObject(Load->getPointerOperand(), 0)) : nullptr) {
    if (Table->isConstant())
      collectFunctions(Table, Found);
    return Found;
  }
  for (Instruction *I : Code.instructions())
    for (Use &Operand : isa<CallInst>(I) ? cast<CallInst>(I)->args() : I->operands())
      if (auto *C = dyn_cast<Constant>(Operand))
        collectFunctions(C, Found);
  return Found;
}

/// Turns an indirect call in a library's code into a choice of direct ones. `std::visit` makes such calls through a
/// table, and `std::sort` does when it is given a function.
static bool expandLibraryCall(CallInst &Call, const KernelCode &Code, const SourceFiles &Files) {
  if (const CallChain Chain = Files.chainOf(Call); Chain.empty() || !Chain.front().InLibrary)
    return false;
  bool Expanded = false;
  for (Constant *Candidate : possibleTargets(Call, Code))
    if (auto *Target = dyn_cast<Function>(Candidate); Target && Target->getFunctionType() == Call.getFunctionType()) {
      promoteCallWithIfThenElse(Call, Target);
      Expanded = true;
    }
  if (Expanded) {
    IRBuilder<> Builder(&Call);
    Fault{.Kind = abi::FaultKind::unreachable}.create(Builder);
    changeToUnreachable(&Call);
  }
  return Expanded;
}

static bool expandLibraryCalls(Function &F, const KernelCode &Code, const SourceFiles &Files) {
  bool Expanded = false;
  for (Value *V : SmallVector<WeakVH>(make_pointer_range(instructions(F))))
    if (auto *Call = dyn_cast_or_null<CallInst>(V); Call && Call->isIndirectCall())
      Expanded |= expandLibraryCall(*Call, Code, Files);
  return Expanded;
}

bool Flattener::inlineCalls(Function &F) {
  bool Inlined = false;
  // Inlining can turn a call through a pointer into a direct one, so go on until nothing changes.
  for (bool Changed = true; Changed && !Overflow;) {
    Changed = false;
    SmallVector<WeakVH> Calls;
    for (Instruction &I : instructions(F))
      if (isa<CallInst>(I))
        Calls.emplace_back(&I);

    unsigned Size = F.getInstructionCount();
    // Inlining splits a block and moves what follows the call. Going backwards keeps that part short.
    for (Value *V : reverse(Calls)) {
      auto *Call = cast_or_null<CallInst>(V);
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
      Size += Callee->getInstructionCount();
      if (Size > MaxInstructions) {
        Overflow = Call;
        OverflowedLimit = "it has more than " + std::to_string(MaxInstructions) + " instructions once inlined";
        continue;
      }
      InlineFunctionInfo Info;
      Changed |= InlineFunction(*Call, Info).isSuccess();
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
  inlineCalls(F);
  --Depth;
  noteSubscripts(F);
  const bool Stays = States[&F] == State::Recursive || isTrusted(F) || F.hasFnAttribute(BodyAttribute);
  return States[&F] = Stays ? State::Outlined : State::Inlinable;
}

void emptyBody(const KernelCode &Code) {
  LLVMContext &Context = Code.Body->getContext();
  ReturnInst::Create(Context, BasicBlock::Create(Context, "", Code.Body, &Code.Body->front()));
  EliminateUnreachableBlocks(*Code.Body);
}

KernelCode Flattener::flatten(KernelCode Code, Findings &Found) {
  assert(Code.Body->hasFnAttribute(BodyAttribute) && "without this attribute the body would be inlined too");
  constexpr unsigned MaxRounds = 8; // Each resolves one level of calls through pointers.
  visit(*Code.Thread);

  // Later stages rewrite a function for one kernel's arguments, so each kernel needs its own copy of a recursive one.
  DenseMap<Function *, Function *> Copies;
  for (size_t Next = 0; Next < Code.functions().size() && !Overflow; ++Next) {
    Function *F = Code.functions()[Next];
    unsigned Rounds = 0;
    do {
      Simplify.thoroughly(*F);
      const bool Expanded = expandLibraryCalls(*F, Code, Files);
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
