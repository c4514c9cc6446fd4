#include "Schedule/Instance.h"

#include "Flatten/Faults.h"
#include "Kernel/Markers.h"
#include "Schedule/Barriers.h"
#include "Schedule/CpuTeams.h"
#include "Schedule/Grid.h"
#include "Schedule/Tuning.h"
#include "Target/Machine.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

using abi::ValueKind;

Value *Instance::fieldAddress(IRBuilderBase &Builder, Value *Context, ContextField Field, unsigned Dimension) {
  return Builder.CreateConstInBoundsGEP1_32(Builder.getInt64Ty(), Context, static_cast<unsigned>(Field) + Dimension);
}

Value *Instance::read(IRBuilderBase &Builder, ContextField Field, unsigned Dimension) {
  Type *Held = Field <= ContextField::Task ? static_cast<Type *>(Builder.getPtrTy()) : Builder.getInt64Ty();
  return Builder.CreateLoad(Held,
                            fieldAddress(Builder, Builder.GetInsertBlock()->getParent()->getArg(0), Field, Dimension));
}

static Function *copyWithContext(Instance &In, Function &Original) {
  if (Function *Known = In.Copies.lookup(&Original))
    return Known;
  SmallVector<Type *> Parameters = {PointerType::getUnqual(Original.getContext())};
  append_range(Parameters, Original.getFunctionType()->params());
  Function *Copy = Function::Create(FunctionType::get(Original.getReturnType(), Parameters, Original.isVarArg()),
                                    GlobalValue::InternalLinkage, Original.getName(), Original.getParent());
  In.Copies[&Original] = Copy;
  ValueToValueMapTy Map;
  for (Argument &Parameter : Original.args())
    Map[&Parameter] = Copy->getArg(Parameter.getArgNo() + 1);
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Copy, &Original, Map, CloneFunctionChangeType::LocalChangesOnly, Returns);
  Copy->setVisibility(GlobalValue::DefaultVisibility);
  Copy->setLinkage(GlobalValue::InternalLinkage);
  Copy->setCallingConv(CallingConv::C);
  Copy->setAttributes({});
  Copy->setDoesNotThrow();
  if (!is_contained(In.K.Helpers, &Original))
    Copy->addFnAttr(Attribute::AlwaysInline);
  if (In.Variant == abi::Variant::tuned)
    removeChecks(*Copy, [](const BranchInst &Check, uint64_t) { return Check.hasMetadata(HoistedMetadata); });

  for (Instruction &I : make_early_inc_range(instructions(*Copy))) {
    auto *Call = dyn_cast<CallInst>(&I);
    Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (!Callee || Callee->isDeclaration())
      continue;
    SmallVector<Value *> Arguments = {Copy->getArg(0)};
    append_range(Arguments, Call->args());
    Value *WithContext = IRBuilder<>(Call).CreateCall(copyWithContext(In, *Callee), Arguments);
    if (!Call->use_empty())
      Call->replaceAllUsesWith(WithContext);
    Call->eraseFromParent();
  }
  return Copy;
}

/// Has all of a function's faults share one report, which would otherwise be inlined at each.
static void mergeReports(Function &F, Function *Report) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I); Call && Call->getCalledFunction() == Report)
      Calls.push_back(Call);
  if (Calls.size() < 2)
    return;

  IRBuilder<> Builder(BasicBlock::Create(F.getContext(), "fault", &F));
  SmallVector<Value *> Arguments;
  for (const Argument &Parameter : Report->args())
    Arguments.push_back(Builder.CreatePHI(Parameter.getType(), Calls.size()));
  Builder.CreateCall(Report, Arguments);
  Builder.CreateUnreachable();
  for (CallInst *Call : Calls) {
    BasicBlock *Block = Call->getParent();
    for (const auto &[Phi, Argument] : zip(Arguments, Call->args()))
      cast<PHINode>(Phi)->addIncoming(Argument, Block);
    Block->erase(Call->getIterator(), Block->end());
    BranchInst::Create(Builder.GetInsertBlock(), Block);
  }
}

static Value *lowerIndex(const Instance &In, IRBuilderBase &Builder, Instruction &Call) {
  const unsigned Dimension = constantArgument(&Call, 0);
  if (Dimension >= In.K.Plan.indices.size())
    return Builder.getInt64(0);
  // The runtime has checked that the index fits its parameter, so widening it again is free.
  const abi::IndexType &Held = In.K.Plan.indices[Dimension];
  for (User *U : Call.users())
    if (auto *Narrowed = dyn_cast<TruncInst>(U)) {
      const unsigned Bits = Narrowed->getType()->getIntegerBitWidth();
      Narrowed->setHasNoSignedWrap(isIntN(Bits, Held.min) && isIntN(Bits, Held.max));
      Narrowed->setHasNoUnsignedWrap(Held.min == 0 && isUIntN(Bits, Held.max));
    }
  return Instance::read(Builder, ContextField::FirstIndex, Dimension);
}

static Value *lowerValue(const Instance &In, IRBuilderBase &Builder, Instruction &Call) {
  const unsigned Number = constantArgument(&Call, 0);
  Value *Block = Instance::read(Builder, ContextField::Block);
  if (const abi::Value &Record = In.K.Values[Number].Record; Record.kind == ValueKind::address)
    if (const std::optional<int64_t> Elsewhere = In.Arrays[Record.source].AddressAt)
      Block = Builder.CreatePtrAdd(Block, Builder.getInt64(*Elsewhere - In.Arguments.positionOf(Number)));
  return In.Arguments.load(Builder, Block, Number, Call.getType());
}

static Value *lowerMarker(const Instance &In, Marker Which, Instruction &Call) {
  IRBuilder<> Builder(&Call);
  switch (Which) {
  case Marker::Index:
    return lowerIndex(In, Builder, Call);
  case Marker::Status:
    return In.launchValue(Builder, {.kind = ValueKind::status}, Call.getType());
  case Marker::Tag:
    return In.launchValue(Builder, {.kind = ValueKind::tag}, Call.getType());
  case Marker::Value:
    return lowerValue(In, Builder, Call);
  case Marker::InBlock:
    return In.Arguments.addressOf(Builder, Instance::read(Builder, ContextField::Block), constantArgument(&Call, 0));
  case Marker::StackUsed: {
    Value *Here = Builder.CreatePtrToInt(Builder.CreateStackSave(), Builder.getInt64Ty());
    Value *Distance = Builder.CreateSub(Here, Instance::read(Builder, ContextField::StackStart));
    return Builder.CreateBinaryIntrinsic(Intrinsic::abs, Distance, Builder.getFalse());
  }
  case Marker::Abandon:
    abandonThread(Builder, In.Family, Instance::read(Builder, ContextField::Task));
    return nullptr;
  case Marker::Partials:
    return In.launchValue(Builder, {.kind = ValueKind::partials}, Call.getType());
  case Marker::Grid:
    return gridFact(Builder, In.Family, static_cast<detail::GridFact>(constantArgument(&Call, 0)),
                    Instance::read(Builder, ContextField::Task));
  case Marker::Barrier:
    blockBarrier(Builder, In.Family);
    return nullptr;
  case Marker::Shuffle:
    return warpShuffle(Builder, In.Family, Call.getOperand(0), Call.getOperand(1));
  case Marker::Uniform:
    return Call.getOperand(0);
  case Marker::Keep:
    Builder.CreateStore(Call.getOperand(1),
                        Instance::fieldAddress(Builder, Call.getFunction()->getArg(0), ContextField::FirstKept,
                                               constantArgument(&Call, 0)));
    return nullptr;
  case Marker::Kept:
    return Instance::read(Builder, ContextField::FirstKept, constantArgument(&Call, 0));
  default:
    reportFatalInternalError("Ferry's analysis has left a marker that it should have removed");
  }
}

static Function *declare(Module &M, StringRef Name, unsigned Indices) {
  IRBuilder<> Builder(M.getContext());
  SmallVector<Type *> Parameters(FirstIndexParameter, Builder.getPtrTy());
  Parameters.append(Indices, Builder.getInt64Ty());
  Function *F = Function::Create(FunctionType::get(Builder.getVoidTy(), Parameters, false),
                                 GlobalValue::InternalLinkage, Name, M);
  F->setDoesNotThrow();
  return F;
}

Function *declareRun(Module &M) { return declare(M, "ferry.run", 0); }

Function *declareStep(Module &M) {
  Function *Step = declare(M, "ferry.step", abi::max_rank);
  Step->addFnAttr(Attribute::AlwaysInline);
  return Step;
}

/// Has a run or a step put its parameters into a context, and call the thread.
static Function *define(Function *Run, const Instance &In) {
  IRBuilder<> Builder(BasicBlock::Create(Run->getContext(), "", Run));
  Type *Words = ArrayType::get(Builder.getInt64Ty(), static_cast<unsigned>(ContextField::FirstKept) + In.K.KeptWords);
  Value *Context = Builder.CreatePointerBitCastOrAddrSpaceCast(Builder.CreateAlloca(Words), Builder.getPtrTy());
  Builder.CreateStore(Constant::getNullValue(Words), Context);
  Builder.CreateStore(Run->getArg(0), Instance::fieldAddress(Builder, Context, ContextField::Block));
  Builder.CreateStore(Run->getArg(1), Instance::fieldAddress(Builder, Context, ContextField::Task));
  for (Argument &Index : drop_begin(Run->args(), FirstIndexParameter))
    Builder.CreateStore(&Index, Instance::fieldAddress(Builder, Context, ContextField::FirstIndex,
                                                       Index.getArgNo() - FirstIndexParameter));
  if (In.K.Plan.recursive)
    Builder.CreateStore(Builder.CreatePtrToInt(Builder.CreateStackSave(), Builder.getInt64Ty()),
                        Instance::fieldAddress(Builder, Context, ContextField::StackStart));
  Builder.CreateCall(&In.thread(), {Context, PoisonValue::get(Builder.getPtrTy())});
  Builder.CreateRetVoid();
  return Run;
}

static Instance instantiate(ArgumentBlock &Arguments, abi::Family Family, abi::Variant Variant,
                            std::vector<ArrayFacts> Arrays) {
  Kernel &K = Arguments.kernel();
  for (uint32_t Leaf = Arrays.size(); Leaf < K.Plan.leaves.size(); ++Leaf)
    Arrays.push_back({.Number = Leaf, .IsWritten = K.Plan.leaves[Leaf].written});
  Instance In{.K = K, .Arguments = Arguments, .Family = Family, .Variant = Variant, .Arrays = std::move(Arrays)};
  copyWithContext(In, *K.Thread);
  copyWithContext(In, *K.Body);
  Function *Report = In.Copies.lookup(libraryFunction(*K.Body->getParent(), "report_fault"));

  if (Variant == abi::Variant::tuned)
    separateArrays(In);
  if (K.ThinsBarriers)
    thinBarriers(In);
  if (Family == abi::Family::cpu && !K.Plan.team.empty())
    loopOverMembers(In);
  for (Function *F : make_second_range(In.Copies)) {
    if (Report)
      mergeReports(*F, Report);
    for (Instruction *I : to_vector(make_pointer_range(instructions(*F)))) {
      if (I->isAtomic())
        lowerAtomic(*I, Family);
      if (const std::optional<Marker> Which = markerOf(I)) {
        if (Value *Lowered = lowerMarker(In, *Which, *I))
          I->replaceAllUsesWith(Lowered);
        I->eraseFromParent();
      }
    }
  }
  return In;
}

Function *instantiateRun(ArgumentBlock &Arguments, abi::Family Family, abi::Variant Variant) {
  const Instance In = instantiate(Arguments, Family, Variant, {});
  mapOntoGrid(In);
  return define(declareRun(*In.K.Body->getParent()), In);
}

Function *instantiateStep(ArgumentBlock &Arguments, abi::Family Family, std::vector<ArrayFacts> Arrays) {
  const Instance In = instantiate(Arguments, Family, abi::Variant::tuned, std::move(Arrays));
  return define(declareStep(*In.K.Body->getParent()), In);
}

} // namespace ferry
