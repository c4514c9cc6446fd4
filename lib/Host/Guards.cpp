#include "Host/Guards.h"

#include "Host/KnownCalls.h"

#include "Host/Functions.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

Instruction &rarely(Value *Condition, Instruction &Before) {
  return *SplitBlockAndInsertIfThen(Condition, &Before, /*Unreachable=*/false,
                                    MDBuilder(Before.getContext()).createUnlikelyBranchWeights());
}

/// Where control goes when the call returns.
static Instruction &after(CallBase &Call) {
  auto *Invoke = dyn_cast<InvokeInst>(&Call);
  if (!Invoke)
    return *Call.getNextNode();
  if (!Invoke->getNormalDest()->getSinglePredecessor())
    SplitEdge(Invoke->getParent(), Invoke->getNormalDest());
  return *Invoke->getNormalDest()->getFirstInsertionPt();
}

CallInst *callRuntime(StringRef Name, ArrayRef<Value *> Arguments, Instruction &Before, Type *Result) {
  IRBuilder<> Builder(&Before);
  const auto Types = map_to_vector(Arguments, [](const Value *V) { return V->getType(); });
  CallInst *Call = Builder.CreateCall(
      Before.getModule()->getOrInsertFunction(("ferry_v1_" + Name).str(),
                                              FunctionType::get(Result ? Result : Builder.getVoidTy(), Types, false)),
      Arguments);
  Call->setDoesNotThrow();
  for (const auto &[Position, Held] : enumerate(Types))
    if (Held->isIntegerTy(1))
      Call->addParamAttr(Position, Attribute::ZExt);
  return Call;
}

unsigned WindowDealer::windowFor(const Value &Pointer) {
  constexpr unsigned ForLocals = abi::window_count / 4;
  if (const Value *Object = getUnderlyingObject(&Pointer); isa<AllocaInst>(Object))
    return OfLocals.try_emplace(Object, OfLocals.size()).first->second % ForLocals;
  return ForLocals + (Others++ % (abi::window_count - ForLocals));
}

/// The operands are the window's address, and then those of the runtime's `touch`.
static void compareWithWindow(ArrayRef<Value *> Operands, Instruction &Before) {
  IRBuilder<> Builder(&Before);
  const auto Bound = [&](uint64_t Offset) {
    LoadInst *Load = Builder.CreateLoad(Builder.getInt64Ty(),
                                        Builder.CreateConstInBoundsGEP1_64(Builder.getInt8Ty(), Operands[0], Offset));
    Load->setNoSanitizeMetadata(); // A thread that stages may close the window at any time.
    return Load;
  };
  Value *IsBelow = Builder.CreateICmpSLT(Operands[1], Bound(offsetof(abi::Window, begin)));
  Value *IsAbove = Builder.CreateICmpSGT(Operands[2], Bound(offsetof(abi::Window, end)));
  callRuntime("touch", Operands.drop_front(), rarely(Builder.CreateOr(IsBelow, IsAbove), Before));
}

static Function &sharedGuard(Module &M, ArrayRef<Value *> Operands) {
  constexpr StringRef Name = "ferry.guard";
  if (Function *Known = M.getFunction(Name))
    return *Known;
  LLVMContext &Context = M.getContext();
  Function *Guard = Function::Create(
      FunctionType::get(Type::getVoidTy(Context), map_to_vector(Operands, std::mem_fn(&Value::getType)), false),
      GlobalValue::InternalLinkage, Name, M);
  Guard->addFnAttr(Attribute::NoInline);
  Guard->setDoesNotThrow();
  compareWithWindow(to_vector_of<Value *>(make_pointer_range(Guard->args())),
                    *ReturnInst::Create(Context, BasicBlock::Create(Context, "", Guard)));
  return *Guard;
}

void Guards::touch(const Value &Base, Value *Begin, Value *Size, abi::Touch How, Instruction &Before) {
  assert(Begin->getType()->isIntegerTy(64) && "a window's bounds are integers");
  assert(Before.getFunction() == &F && "the windows are loaded once for each function");
  IRBuilder<> Builder(&Before);
  if (!Windows)
    Windows = callRuntime("windows", {}, *F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca(), Builder.getPtrTy());
  const unsigned Number = Dealer.windowFor(Base);
  const uint64_t Position = Number + (abi::window_kind(How) * abi::window_count);
  Value *Window = Builder.CreateConstInBoundsGEP1_64(Builder.getInt8Ty(), Windows, Position * sizeof(abi::Window));
  // The guard may run for an access that never happens, whose address may be poison.
  Begin = Builder.CreateFreeze(Begin);
  Size = Builder.CreateZExtOrTrunc(isa<Constant>(Size) ? Size : Builder.CreateFreeze(Size), Builder.getInt64Ty());
  const std::array<Value *, 5> Operands = {Window, Begin, Builder.CreateAdd(Begin, Size),
                                           Builder.getInt32(static_cast<uint32_t>(How)), Builder.getInt32(Number)};
  if (SharesGuard)
    Builder.CreateCall(&sharedGuard(*F.getParent(), Operands), Operands);
  else
    compareWithWindow(Operands, Before);
}

void Guards::sync(Instruction &Before) { callRuntime("sync", {}, Before); }

void Guards::touchUnsized(const Effect &Needs, Instruction &I) {
  for (Value *Text : Needs.Texts)
    if (const auto *Literal = dyn_cast<GlobalVariable>(Text); !Literal || !Literal->isConstant())
      callRuntime("touch_text", Text, I);
  for (Value *Buffer : Needs.Buffers)
    callRuntime("touch_buffer", Buffer, I);
  for (const UsedRange &Object : Needs.Objects)
    callRuntime("touch_object", {Object.Pointer, Object.Size}, I);
  if (Needs.IsMpi)
    surroundMpi(cast<CallBase>(I));
  if (Needs.FreedBlock)
    callRuntime("discard_block", {Needs.FreedBlock, cast<CallBase>(I).getCalledOperand()}, I);
}

void Guards::surroundMpi(CallBase &Call) {
  IRBuilder<> Builder(&Call);
  Value *Words =
      IRBuilder<>(&F.getEntryBlock().front()).CreateAlloca(ArrayType::get(Builder.getInt64Ty(), Call.arg_size()));
  for (const auto &[Position, Argument] : enumerate(Call.args()))
    Builder.CreateStore(Argument->getType()->isPointerTy() ? Argument
                                                           : Builder.CreateSExt(Argument, Builder.getInt64Ty()),
                        Builder.CreateConstGEP1_64(Builder.getInt64Ty(), Words, Position));
  const StringRef Name = Call.getCalledOperand()->getName().drop_front(StringRef("MPI_").size());
  Value *Text = Builder.CreateGlobalString(Name);
  callRuntime("before_mpi", {Text, Call.getCalledOperand(), Words}, Call);
  if (Name.starts_with("I") && !Name.starts_with("Init"))
    callRuntime("after_mpi", {Text, Words}, after(Call));
}

void Guards::lookUp(Use &Callee, CallBase &Call) {
  IRBuilder<> Builder(&Call);
  Callee = callRuntime("callee", {Callee, Builder.getInt1(Call.isCallee(&Callee) && Call.onlyReadsMemory())}, Call,
                       Builder.getPtrTy());
  dropMemoryPromises(Call);
}

void Guards::prepareForRisk(Hazard Risk, Value *Output, Instruction &I) {
  IRBuilder<> Builder(&I);
  Module &M = *F.getParent();
  Value *Null = ConstantPointerNull::get(Builder.getPtrTy());
  Value *Callee = isa<CallBase>(I) ? cast<CallBase>(I).getCalledOperand() : Null;
  switch (Risk) {
  case Hazard::Allocation:
    if (!isAllocationFunction(*cast<Function>(Callee->stripPointerCastsAndAliases())))
      Callee = M.getOrInsertFunction("_Znwm", Builder.getPtrTy(), Builder.getInt64Ty()).getCallee();
    callRuntime("before_allocation",
                {Callee, Builder.CreateCall(M.getOrInsertFunction("_ZSt15get_new_handlerv", Builder.getPtrTy()))}, I);
    break;
  case Hazard::Deallocation:
    callRuntime("before_allocation", {Callee, Null}, I);
    break;
  case Hazard::FileOutput:
  case Hazard::FileUse:
    callRuntime(Risk == Hazard::FileUse ? "before_file_use" : "before_file_output", Output ? Output : Null, I);
    break;
  case Hazard::StreamOutput: {
    const auto Library =
        Callee->getName().starts_with("_ZNSt3__1") ? abi::StandardLibrary::libcxx : abi::StandardLibrary::libstdcxx;
    callRuntime("before_stream_output", {Output, Builder.getInt32(static_cast<uint32_t>(Library))}, I);
    break;
  }
  case Hazard::Sharing:
  case Hazard::RandomState:
    callRuntime(Risk == Hazard::Sharing ? "before_sharing" : "before_random", {}, I);
    break;
  }
}

void Guards::prepare(const Effect &Needs, Instruction &I) {
  if (Needs.ReadsClock)
    callRuntime("settle", {}, I);
  for (const Hazard Risk : Needs.Risks)
    prepareForRisk(Risk, Needs.Output, I);
  if (constexpr uint64_t LeastBlank = 4096; Needs.BlankBytes) {
    Instruction &Next = after(cast<CallBase>(I));
    IRBuilder<> Builder(&Next);
    Value *Bytes = Builder.CreateZExt(Needs.BlankBytes, Builder.getInt64Ty());
    if (Value *IsLarge = Builder.CreateICmpUGE(Bytes, Builder.getInt64(LeastBlank)); IsLarge != Builder.getFalse())
      callRuntime("note_blank", {&I, Bytes}, rarely(IsLarge, Next));
  }
  if (Needs.Observes) {
    Instruction &Next = *I.getNextNode();
    IRBuilder<> Builder(&Next);
    Value *Bits =
        Builder.CreateBitOrPointerCast(&I, Builder.getIntNTy(I.getDataLayout().getTypeSizeInBits(I.getType())));
    callRuntime("observe", {getLoadStorePointerOperand(&I), Builder.CreateZExt(Bits, Builder.getInt64Ty())}, Next);
  }
}

void Guards::syncOnUnwind(CallBase &Call) {
  if (auto *Invoke = dyn_cast<InvokeInst>(&Call)) {
    Invoke->getLandingPadInst()->setCleanup(true); // Otherwise an exception that it does not catch would skip it.
    if (SyncingPads.insert(Invoke->getUnwindDest()).second)
      sync(*Invoke->getLandingPadInst()->getNextNode());
    return;
  }
  if (Call.doesNotThrow() || F.doesNotThrow())
    return;
  if (!Cleanup) {
    Cleanup = BasicBlock::Create(F.getContext(), "ferry.unwind", &F);
    IRBuilder<> Builder(Cleanup);
    if (!F.hasPersonalityFn())
      F.setPersonalityFn(cxxPersonality(*F.getParent()));
    LandingPadInst *Pad = Builder.CreateLandingPad(StructType::get(Builder.getPtrTy(), Builder.getInt32Ty()), 0);
    Pad->setCleanup(true);
    sync(*Builder.CreateResume(Pad));
  }
  changeToInvokeAndSplitBasicBlock(cast<CallInst>(&Call), Cleanup);
}

} // namespace ferry
