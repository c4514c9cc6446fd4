#include "Host/Gates.h"

#include "Host/Functions.h"
#include "Host/Guards.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace ferry {

Gates::Gates(Module &M, const HostCallGraph &Graph)
    : M(M), Graph(Graph),
      Bytes(defineTable(M, Constant::getNullValue(ArrayType::get(Type::getInt8Ty(M.getContext()), Graph.gateCount())),
                        Symbol,
                        /*IsConstant=*/false)) {}

Constant *Gates::gateOf(Function &F) const {
  IRBuilder<> Builder(M.getContext());
  return ConstantExpr::getGetElementPtr(Builder.getInt8Ty(), Bytes, Builder.getInt64(Graph.gateOf(F)));
}

void Gates::addPrefix(Function &F, Function &Copy) {
  // The function must stay aligned, and nothing else but a sanitizer's mark may come between.
  if (F.hasPrefixData() || F.getAlign().valueOrOne() > sizeof(abi::FunctionPrefix))
    return;
  IRBuilder<> Builder(M.getContext());
  const auto DistanceTo = [&](Constant *Target) {
    return ConstantExpr::getTrunc(ConstantExpr::getSub(ConstantExpr::getPtrToInt(Target, Builder.getInt64Ty()),
                                                       ConstantExpr::getPtrToInt(&F, Builder.getInt64Ty())),
                                  Builder.getInt32Ty());
  };
  F.setPrefixData(
      ConstantStruct::getAnon({DistanceTo(&Copy), DistanceTo(gateOf(F)), Builder.getInt64(abi::prefix_magic)}));
}

Value *Gates::isOpen(Function &F, Instruction &Before) const {
  IRBuilder<> Builder(&Before);
  LoadInst *Gate = Builder.CreateLoad(Builder.getInt8Ty(), gateOf(F));
  Gate->setNoSanitizeMetadata(); // Another thread may stage at any time.
  return Builder.CreateIsNotNull(Builder.CreateAnd(Gate, abi::leads_to_launch | abi::serves_staged_data));
}

/// A function can hand its arguments on unless they are variable, or its own calls must not grow the stack.
static bool canForward(Function &F) {
  return !F.isVarArg() && none_of(F, [](const BasicBlock &Block) { return Block.getTerminatingMustTailCall(); });
}

/// Moves the function's variables to its start, so that they stay static, and returns the place after them.
static Instruction &startOfCode(Function &F) {
  BasicBlock &Entry = F.getEntryBlock();
  Instruction &First = *Entry.getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &I : make_early_inc_range(make_range(First.getIterator(), Entry.end())))
    if (const auto *Local = dyn_cast<AllocaInst>(&I); Local && Local->isStaticAlloca())
      I.moveBefore(First.getIterator());
  return First;
}

/// Replaces the end of a block by a call that passes the function's arguments on, and a return. Returns the return.
static Instruction &forward(Instruction &End, Function &Callee) {
  Function &F = *End.getFunction();
  IRBuilder<> Builder(&End);
  if (DISubprogram *Source = F.getSubprogram())
    Builder.SetCurrentDebugLocation(DILocation::get(F.getContext(), Source->getLine(), 0, Source));
  CallInst *Call = Builder.CreateCall(&Callee, to_vector_of<Value *>(make_pointer_range(F.args())));
  Call->setCallingConv(Callee.getCallingConv());
  Call->setAttributes(Callee.getAttributes().removeFnAttributes(F.getContext()));
  Call->setIsNoInline();
  Instruction *Return = Call->getType()->isVoidTy() ? Builder.CreateRetVoid() : Builder.CreateRet(Call);
  End.eraseFromParent();
  return *Return;
}

void Gates::addGate(Function &F, Function &Copy) {
  if (!canForward(F))
    return;
  dropMemoryPromises(F);
  Instruction &Start = startOfCode(F);
  Instruction *End = SplitBlockAndInsertIfThen(isOpen(F, Start), &Start, /*Unreachable=*/true,
                                               MDBuilder(M.getContext()).createUnlikelyBranchWeights());
  callRuntime("sync", {}, forward(*End, Copy));
}

void Gates::addWayBack(Function &F, Function &Copy) {
  if (!canForward(F))
    return;
  Instruction &Start = startOfCode(Copy);
  Value *IsOpen = isOpen(F, Start);
  Instruction &Closed =
      *SplitBlockAndInsertIfThen(IRBuilder<>(&Start).CreateNot(IsOpen), &Start, /*Unreachable=*/false);
  Value *IsIdle = callRuntime("is_idle", {}, Closed, Type::getInt1Ty(M.getContext()));
  forward(*SplitBlockAndInsertIfThen(IsIdle, &Closed, /*Unreachable=*/true), F);
}

void Gates::finish(ArrayRef<GlobalVariable *> Arrays, ArrayRef<abi::DefinitionHash> Definitions) {
  IRBuilder<> Builder(M.getContext());
  const auto AsTable = [&]<class Record>(ArrayRef<Record> All, StringRef Name) {
    const StringRef Raw(reinterpret_cast<const char *>(All.data()), All.size() * sizeof(Record));
    return defineTable(M, ConstantDataArray::getString(M.getContext(), Raw, /*AddNull=*/false), Name);
  };
  SmallVector<Constant *> Extents;
  for (GlobalVariable *Array : Arrays)
    Extents.append({Array, Builder.getInt64(M.getDataLayout().getTypeAllocSize(Array->getValueType()))});
  GlobalVariable *Record = defineTable(
      M,
      ConstantStruct::getAnon({Bytes, AsTable(ArrayRef(Graph.Edges), "ferry.edges"),
                               defineTable(M, ConstantStruct::getAnon(M.getContext(), Extents), "ferry.globals"),
                               AsTable(Definitions, "ferry.definitions"), Builder.getInt32(Graph.gateCount()),
                               Builder.getInt32(Graph.Edges.size()), Builder.getInt32(Arrays.size()),
                               Builder.getInt32(Definitions.size()), Builder.getInt32(Graph.FirstNode)}),
      "ferry.host_code");

  const auto Tell = [&](StringRef Name) {
    Function *Caller = Function::Create(FunctionType::get(Builder.getVoidTy(), false), GlobalValue::InternalLinkage,
                                        "ferry." + Name, M);
    Builder.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Caller));
    Instruction &End = *Builder.CreateRetVoid();
    CallInst *Call = callRuntime(Name, Record, End);
    Call->moveBefore(rarely(new ICmpInst(End.getIterator(), CmpInst::ICMP_NE, Call->getCalledOperand(),
                                         Constant::getNullValue(Builder.getPtrTy())),
                            End)
                         .getIterator());
    return Caller;
  };
  constexpr int BeforeTheProgramsOwn = 101;
  appendToGlobalCtors(M, Tell("add_host_code"), BeforeTheProgramsOwn);
  appendToGlobalDtors(M, Tell("remove_host_code"), BeforeTheProgramsOwn);
}

} // namespace ferry
