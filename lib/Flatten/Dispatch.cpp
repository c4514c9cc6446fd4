#include "Flatten/Dispatch.h"

#include "Kernel/Markers.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

/// On a virtual call: its class, as the tables' own `!type` names it. Otherwise a hash of the function's type.
static constexpr StringLiteral CalleeMetadata = "ferry.callee";

struct Dispatcher::Case {
  Function *Target;
  Constant *Own;                 ///< The device's value of the pointer.
  uint32_t Position = abi::none; ///< That of the host's value, in the host's table of addresses.
  uint32_t Class = abi::none;
};

/// The load of the pointer to the virtual table that a call goes through, and the call's offset from that pointer.
static std::pair<LoadInst *, int64_t> tableOf(const CallBase &Call) {
  auto *Entry = dyn_cast<LoadInst>(Call.getCalledOperand()->stripPointerCasts());
  int64_t Offset = 0;
  Value *Table =
      Entry ? GetPointerBaseWithConstantOffset(Entry->getPointerOperand(), Offset, Call.getDataLayout()) : nullptr;
  return {dyn_cast_or_null<LoadInst>(Table), Offset};
}

static IntrinsicInst *asTypeTest(Value *V) {
  auto *Call = dyn_cast<CallInst>(V);
  auto *Callee = Call ? dyn_cast<Function>(Call->getCalledOperand()) : nullptr;
  return Callee && is_contained({Intrinsic::type_test, Intrinsic::public_type_test}, Callee->getIntrinsicID())
             ? static_cast<IntrinsicInst *>(Call)
             : nullptr;
}

static void noteType(CallBase &Call) {
  if (const std::optional<OperandBundleUse> Hash = Call.getOperandBundle(LLVMContext::OB_kcfi)) {
    CallBase *Plain = CallBase::removeOperandBundle(&Call, LLVMContext::OB_kcfi, Call.getIterator());
    Plain->copyMetadata(Call);
    Plain->setMetadata(CalleeMetadata,
                       MDNode::get(Call.getContext(), ConstantAsMetadata::get(cast<Constant>(Hash->Inputs[0]))));
    Call.replaceAllUsesWith(Plain);
    Call.eraseFromParent();
  } else if (LoadInst *Table = tableOf(Call).first) {
    for (User *U : Table->users())
      if (const IntrinsicInst *Test = asTypeTest(U))
        Call.setMetadata(CalleeMetadata,
                         MDNode::get(Call.getContext(), cast<MetadataAsValue>(Test->getOperand(1))->getMetadata()));
  }
}

void noteTypesOfCalls(Module &M) {
  SmallVector<Instruction *> Tests;
  for (Function &F : M) {
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (asTypeTest(&I))
        Tests.push_back(&I);
      else if (auto *Call = dyn_cast<CallBase>(&I))
        noteType(*Call);
    F.setMetadata(CalleeMetadata, F.getMetadata(LLVMContext::MD_kcfi_type));
    F.setMetadata(LLVMContext::MD_kcfi_type, nullptr);
  }
  for (Instruction *Test : Tests) {
    Test->replaceAllUsesWith(ConstantInt::getTrue(M.getContext())); // It is only ever assumed.
    Test->eraseFromParent();
  }
  NamedMDNode &Flags = *M.getOrInsertModuleFlagsMetadata();
  const SmallVector<MDNode *> All(Flags.operands());
  Flags.clearOperands();
  for (MDNode *Flag : All)
    if (!cast<MDString>(Flag->getOperand(1))->getString().starts_with("kcfi"))
      Flags.addOperand(Flag);
  for (GlobalVariable &Global : M.globals())
    if (Global.hasMetadata(LLVMContext::MD_type))
      Global.setUnnamedAddr(GlobalValue::UnnamedAddr::None); // Its address now stands for its class.
}

bool isVirtualCall(const CallBase &Call) {
  const MDNode *Type = Call.getMetadata(CalleeMetadata);
  return Type && Call.isIndirectCall() && !isa<ConstantAsMetadata>(Type->getOperand(0));
}

static Constant *addressPoint(GlobalVariable &Table, uint64_t Offset) {
  IRBuilder<> Builder(Table.getContext());
  return cast<Constant>(Builder.CreateInBoundsPtrAdd(&Table, Builder.getInt64(Offset)));
}

std::vector<Dispatcher::Case> Dispatcher::overridersFor(CallInst &Call) const {
  std::vector<Case> Found;
  for (GlobalVariable &Table : Call.getModule()->globals()) {
    SmallVector<MDNode *> Types;
    if (Table.hasInitializer())
      Table.getMetadata(LLVMContext::MD_type, Types);
    for (const MDNode *Type : Types) {
      if (Type->getOperand(1) != Call.getMetadata(CalleeMetadata)->getOperand(0))
        continue;
      const uint64_t Point = mdconst::extract<ConstantInt>(Type->getOperand(0))->getZExtValue();
      Constant *Entry = ConstantFoldLoadFromConst(Table.getInitializer(), Table.getType(),
                                                  APInt(64, Point + tableOf(Call).second), Call.getDataLayout());
      auto *Target = Entry ? dyn_cast<Function>(Entry->stripPointerCastsAndAliases()) : nullptr;
      if (!Target || Target->getName().starts_with("__cxa_"))
        continue;
      Case &New = Found.emplace_back(Target, addressPoint(Table, Point));
      for (const auto &[Number, Class] : enumerate(Signature.Classes))
        if (Class.Table == Table.getName() && Class.AddressPoint == Point)
          std::tie(New.Position, New.Class) = std::pair(Class.Position, Number);
    }
  }
  return Found;
}

static void collectFunctions(Constant *C, SetVector<Constant *> &Seen) {
  if (!Seen.insert(C) || isa<Function>(C))
    return;
  for (Value *Operand : C->operand_values())
    collectFunctions(cast<Constant>(Operand), Seen);
}

std::vector<Dispatcher::Case> Dispatcher::functionsFor(CallInst &Call, const KernelCode *Code) const {
  SetVector<Constant *> Candidates;
  auto *Load = dyn_cast<LoadInst>(Call.getCalledOperand());
  if (auto *Table = Load ? dyn_cast<GlobalVariable>(getUnderlyingObject(Load->getPointerOperand(), 0)) : nullptr;
      Table && Table->isConstant() && Table->hasInitializer()) {
    collectFunctions(Table, Candidates);
  } else {
    for (const KernelCallee &Callee : Signature.Callees)
      Candidates.insert(Call.getModule()->getFunction(Callee.Symbol));
    for (Instruction *I : Code ? Code->instructions() : std::vector<Instruction *>())
      for (Use &Operand : isa<CallInst>(I) ? cast<CallInst>(I)->args() : I->operands())
        if (auto *C = dyn_cast<Constant>(Operand); C && !isMarker(I, Marker::IsTarget))
          collectFunctions(C, Candidates);
  }
  std::vector<Case> Found;
  const MDNode *Wanted = Call.getMetadata(CalleeMetadata);
  for (Constant *Candidate : Candidates)
    if (auto *Target = dyn_cast_or_null<Function>(Candidate);
        Target && Target->getFunctionType() == Call.getFunctionType() &&
        (!Wanted || is_contained({Wanted, static_cast<const MDNode *>(nullptr)}, Target->getMetadata(CalleeMetadata))))
      Found.push_back({.Target = Target, .Own = Target, .Position = Signature.positionOfCallee(Target->getName())});
  return Found;
}

bool Dispatcher::expand(CallInst &Call, const KernelCode *Code) const {
  LoadInst *Table = isVirtualCall(Call) ? tableOf(Call).first : nullptr;
  std::vector<Case> Cases = Table ? overridersFor(Call) : functionsFor(Call, Code);
  std::erase_if(Cases, [&](const Case &One) { return One.Target->getFunctionType() != Call.getFunctionType(); });
  if (Cases.empty())
    return false;
  // If none can run, one stays, so that the user hears why.
  const Case First = Cases.front();
  if (std::erase_if(Cases, [&](const Case &One) { return !CanRun(*One.Target); }); Cases.empty())
    Cases = {First};

  IRBuilder<> Builder(&Call);
  Value *Pointer =
      Builder.CreatePointerBitCastOrAddrSpaceCast(Table ? Table : Call.getCalledOperand(), Builder.getPtrTy());
  BasicBlock *Rest = SplitBlock(Call.getParent(), Call.getNextNode());
  PHINode *Result = Call.use_empty() ? nullptr : PHINode::Create(Call.getType(), Cases.size(), "", Rest->begin());
  for (const Case &One : Cases) {
    Builder.SetInsertPoint(&Call);
    Value *Holds = createMarker(
        Builder, Marker::IsTarget, Builder.getInt1Ty(),
        {Pointer, ConstantExpr::getPointerCast(One.Own, Builder.getPtrTy()), Builder.getInt32(One.Position)});
    Instruction *End = SplitBlockAndInsertIfThen(Holds, &Call, /*Unreachable=*/false);
    End->setSuccessor(0, Rest);
    Builder.SetInsertPoint(End);
    auto *Direct = cast<CallInst>(Call.clone());
    Direct->setCalledFunction(One.Target);
    // A destructor changes its object's class as it goes.
    if (One.Class != abi::none && !One.Target->getName().ends_with("D0Ev") && !One.Target->getName().ends_with("D1Ev"))
      Direct->replaceUsesOfWith(Table->getPointerOperand(),
                                createMarker(Builder, Marker::Derived, Builder.getPtrTy(),
                                             {Table->getPointerOperand(), Builder.getInt32(One.Class)}));
    Builder.Insert(Direct);
    if (Result)
      Result->addIncoming(Direct, End->getParent());
  }
  if (Result) {
    Result->addIncoming(PoisonValue::get(Call.getType()), Call.getParent());
    Call.replaceAllUsesWith(Result);
  }
  Builder.SetInsertPoint(&Call);
  Fault{.Kind = abi::FaultKind::target, .Text = Table ? nullptr : Builder.CreateGlobalString("a function pointer")}
      .create(Builder);
  Value *Callee = Call.getCalledOperand();
  changeToUnreachable(&Call);
  RecursivelyDeleteTriviallyDeadInstructions(Callee);
  return true;
}

/// Within one case of a virtual call, the object's pointers to virtual tables are known.
Constant *Dispatcher::knownTable(LoadInst &Load) const {
  int64_t Offset = 0;
  const Value *Object = GetPointerBaseWithConstantOffset(Load.getPointerOperand(), Offset, Load.getDataLayout());
  if (!Load.getType()->isPointerTy() || !isMarker(Object, Marker::Derived))
    return nullptr;
  const KernelClass &Seen = Signature.Classes[constantArgument(Object, 1)];
  for (const KernelClass &Class : Signature.Classes)
    if (Class.Table == Seen.Table && Class.Place == Seen.Place + Offset)
      return ConstantExpr::getPointerCast(
          addressPoint(*Load.getModule()->getNamedGlobal(Class.Table), Class.AddressPoint), Load.getType());
  return nullptr;
}

bool Dispatcher::foldChoices(Function &F) const {
  const auto Place = [&](Value *Pointer) {
    int64_t Offset = 0;
    const Value *Base = GetPointerBaseWithConstantOffset(Pointer->stripPointerCasts(), Offset, F.getDataLayout());
    return std::pair(Base, Offset);
  };
  bool Folded = false;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    Constant *Known = isa<LoadInst>(I) && !Signature.Classes.empty() ? knownTable(cast<LoadInst>(I)) : nullptr;
    if (isMarker(&I, Marker::IsTarget) && isa<Constant>(I.getOperand(0)))
      Known = ConstantInt::getBool(I.getContext(), Place(I.getOperand(0)) == Place(I.getOperand(1)));
    if (Known) {
      I.replaceAllUsesWith(Known);
      I.eraseFromParent();
      Folded = true;
    }
  }
  return Folded;
}

} // namespace ferry
