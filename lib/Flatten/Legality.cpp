#include "Flatten/Legality.h"

#include "Flatten/Dispatch.h"
#include "Flatten/Printf.h"
#include "Kernel/Access.h"
#include "Kernel/Markers.h"
#include "Kernel/MathFunctions.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

/// "ns::f" for the symbol of `ns::f(int)`.
static std::string readableName(const GlobalValue &Symbol) {
  const std::string Mangled = Symbol.getName().str();
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Mangled.c_str()) || !Demangler.isFunction()) {
    const std::string Name = demangle(Mangled);
    return StringRef(Name).starts_with("guard variable for ") ? StringRef(Name).split("for ").second.str() : Name;
  }
  const std::unique_ptr<char, decltype(&std::free)> Name(Demangler.getFunctionName(nullptr, nullptr), std::free);
  return Name.get();
}

static bool belongsToAnotherTarget(const Function &Intrinsic) {
  const StringRef Own = Triple::getArchTypePrefix(Intrinsic.getParent()->getTargetTriple().getArch());
  return Intrinsic.isTargetIntrinsic() && Intrinsic.getName().split('.').second.split('.').first != Own;
}

/// Whether an intrinsic touches the machine's state, or memory in a way that later stages do not follow.
static bool isOpaque(const IntrinsicInst &Call) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::readcyclecounter:
  case Intrinsic::returnaddress:
  case Intrinsic::frameaddress:
  case Intrinsic::get_rounding:
  case Intrinsic::set_rounding:
    return true;
  case Intrinsic::stackrestore:
  case Intrinsic::vaend:
  case Intrinsic::vacopy:
    return false;
  default:
    return isa<ConstrainedFPIntrinsic>(Call) ||
           (!isa<MemIntrinsic, LifetimeIntrinsic>(Call) && Call.mayReadOrWriteMemory() &&
            any_of(Call.args(), [](const Value *V) { return V->getType()->isPointerTy(); }));
  }
}

static bool isUndefined(const CallInst &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee && Callee->isDeclaration() && !Callee->isIntrinsic() && !markerOf(&Call) &&
         !mathFunction(Callee->getName());
}

bool callsHostCode(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && isUndefined(*Call) && !isPrinting(*Call->getCalledFunction()) &&
         !Call->getCalledFunction()->getName().starts_with("__cxa_guard");
}

static void checkCall(Findings &Found, const CallInst &Call) {
  if (const auto *Assembly = dyn_cast<InlineAsm>(Call.getCalledOperand())) {
    if (!Assembly->getAsmString().empty() || !Call.arg_empty() || !Call.getType()->isVoidTy())
      Found.report(Problem::InlineAssembly, Call);
    return;
  }
  const Function *Callee = Call.getCalledFunction();
  if (!Callee)
    Found.report(isVirtualCall(Call) ? Problem::VirtualCall : Problem::FunctionPointer, Call);
  else if (isMarker(&Call, Marker::Refused))
    Found.report(static_cast<Problem>(constantArgument(&Call, 0)), Call);
  else if (isa<VAStartInst>(Call))
    Found.report(Problem::Variadic, Call);
  else if (Callee->getName().starts_with("__atomic_") && Callee->getName() != "__atomic_is_lock_free")
    Found.report(Problem::WideAtomic, Call);
  else if (Callee->isIntrinsic() ? belongsToAnotherTarget(*Callee) || isOpaque(cast<IntrinsicInst>(Call))
                                 : isUndefined(Call))
    Found.report(Problem::HostOnlyCall, Call, {readableName(*Callee)});
}

static void checkConstant(Findings &Found, const Constant &C, const Instruction &User,
                          SmallPtrSetImpl<const Constant *> &Seen) {
  if (isa<ConstantData>(C) || !Seen.insert(&C).second)
    return;
  if (const auto *Global = dyn_cast<GlobalVariable>(&C)) {
    // An object's table of virtual functions is harmless as long as nothing calls through it.
    if (isVirtualTable(*Global))
      return;
    if (!Global->isConstant() || !Global->hasInitializer()) {
      Found.report(Problem::MutableGlobal, User, {readableName(*Global)});
      return;
    }
  } else if (isa<GlobalValue, BlockAddress>(C)) {
    return;
  }
  for (const Value *Operand : C.operand_values())
    checkConstant(Found, *cast<Constant>(Operand), User, Seen);
}

static bool isWideFloat(const Value *V) {
  const Type *Scalar = V->getType()->getScalarType();
  return Scalar->isFloatingPointTy() && Scalar->getPrimitiveSizeInBits() > 64;
}

/// Whether an atomic access is too wide or too little aligned for one instruction. A back end would call a library.
static bool isWideAtomic(Instruction &I) {
  if (!I.isAtomic() || isa<FenceInst>(I))
    return false;
  Align Alignment;
  if (const auto *Update = dyn_cast<AtomicRMWInst>(&I))
    Alignment = Update->getAlign();
  else
    Alignment = isa<AtomicCmpXchgInst>(I) ? cast<AtomicCmpXchgInst>(I).getAlign() : getLoadStoreAlignment(&I);
  return accessesOf(I).front().constantSize() > std::min<uint64_t>(sizeof(uint64_t), Alignment.value());
}

void checkLegality(const KernelCode &Code, Findings &Found) {
  SmallPtrSet<const Constant *, 16> Seen;
  for (Instruction *I : Code.instructions()) {
    if (isWideAtomic(*I))
      Found.report(Problem::WideAtomic, *I);
    if (isWideFloat(I) || any_of(I->operand_values(), isWideFloat)) {
      Found.report(Problem::WideFloat, *I);
      continue;
    }
    if (const auto *Call = dyn_cast<CallInst>(I))
      checkCall(Found, *Call);
    for (const Value *Operand : I->operand_values())
      if (const auto *C = dyn_cast<Constant>(Operand))
        checkConstant(Found, *C, *I, Seen);
  }
}

} // namespace ferry
