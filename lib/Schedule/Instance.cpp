#include "Schedule/Instance.h"

#include "Kernel/Checks.h"
#include "Kernel/Columns.h"
#include "Kernel/Markers.h"
#include "Schedule/Barriers.h"
#include "Schedule/CpuTeams.h"
#include "Schedule/LateValues.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

using abi::ValueKind;

Value *Instance::fieldAddress(IRBuilderBase &Builder, Value *Context, ContextField Field, unsigned Offset) {
  return Builder.CreateConstInBoundsGEP1_32(Builder.getInt64Ty(), Context, static_cast<unsigned>(Field) + Offset);
}

Value *Instance::read(IRBuilderBase &Builder, ContextField Field, unsigned Offset) {
  Type *Held = Field <= ContextField::Task ? static_cast<Type *>(Builder.getPtrTy()) : Builder.getInt64Ty();
  return Builder.CreateLoad(Held,
                            fieldAddress(Builder, Builder.GetInsertBlock()->getParent()->getArg(0), Field, Offset));
}

Value *Instance::readTask(IRBuilderBase &Builder, size_t Offset, Type *Held) {
  return Builder.CreateLoad(Held,
                            Builder.CreateInBoundsPtrAdd(read(Builder, ContextField::Task), Builder.getInt64(Offset)));
}

/// Copies a function and all that it calls, and gives each copy the context as a first parameter.
static Function *copyWithContext(Instance &In, Function &Original, abi::Assumptions Assumes) {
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
  if (!In.K.Code.isHelper(&Original))
    Copy->addFnAttr(Attribute::AlwaysInline);
  if ((Assumes & abi::hoisted_checks_pass) && !In.Shape)
    removeSettledCode(*Copy, In.K.Arguments);
  lowerColumns(*Copy, (Assumes & abi::rows_are_regular) != 0);

  for (Instruction &I : make_early_inc_range(instructions(*Copy))) {
    auto *Call = dyn_cast<CallInst>(&I);
    Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (!Callee || Callee->isDeclaration())
      continue;
    SmallVector<Value *> Arguments = {Copy->getArg(0)};
    append_range(Arguments, Call->args());
    Value *WithContext = IRBuilder<>(Call).CreateCall(copyWithContext(In, *Callee, Assumes), Arguments);
    if (!Call->use_empty())
      Call->replaceAllUsesWith(WithContext);
    Call->eraseFromParent();
  }
  return Copy;
}

/// Has all of a function's faults share one call of `Report`, which would otherwise be inlined once for each.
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
  if (Dimension >= In.Plan.indices.size())
    return Dimension < In.rank() ? Instance::read(Builder, ContextField::FirstIndex, Dimension) : Builder.getInt64(0);
  // The runtime has checked that the index fits its parameter. Told so, the optimiser widens it again at no cost.
  const abi::IndexType &Held = In.Plan.indices[Dimension];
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
  if (const abi::Value &Record = In.Arguments.record(Number); Record.kind == ValueKind::address)
    if (const std::optional<int64_t> Elsewhere = In.Arrays[Record.source].AddressAt)
      Block = Builder.CreatePtrAdd(Block, Builder.getInt64(*Elsewhere - In.Arguments.positionOf(Number)));
  return In.Arguments.load(Builder, Block, Number, Call.getType());
}

/// The dimensions that were loops come last, as their rounds did.
static Value *lowerPlace(const Instance &In, IRBuilderBase &Builder) {
  Value *Place = Builder.getInt64(0);
  for (uint32_t Dimension = 0; Dimension < In.rank(); ++Dimension) {
    const auto Load = [&](ValueKind Kind) {
      return In.Arguments.load(Builder, Instance::read(Builder, ContextField::Block),
                               {.kind = Kind, .source = Dimension}, Builder.getInt64Ty());
    };
    Value *Index = Instance::read(Builder, ContextField::FirstIndex, Dimension);
    Value *Along = Builder.CreateSub(Index, Load(ValueKind::begin));
    Place = Dimension == 0 ? Along : Builder.CreateAdd(Builder.CreateMul(Place, Load(ValueKind::index_count)), Along);
  }
  return Place;
}

/// To the code in Ferry's headers, a task looks like a block of one thread.
static Value *taskFact(IRBuilderBase &Builder, detail::GridFact Which) {
  using enum detail::GridFact;
  if (Which == block || Which == blocks)
    return Instance::readTask(Builder, Which == block ? offsetof(abi::CpuTask, number) : offsetof(abi::CpuTask, count),
                              Builder.getInt64Ty());
  return Builder.getInt64(Which == thread ? 0 : 1);
}

static Value *lowerArena(const Instance &In, Value *Room, IRBuilderBase &Builder) {
  if (!In.usesGrid())
    return Builder.CreateCall(FunctionType::get(Builder.getPtrTy(), Room->getType(), false),
                              Instance::readTask(Builder, offsetof(abi::CpuTask, frames), Builder.getPtrTy()), Room);
  using enum detail::GridFact;
  const auto Fact = [&](detail::GridFact Which) {
    return In.target().gridFact(Builder, Instance::read(Builder, ContextField::Task), Which);
  };
  Value *Before = Builder.CreateMul(Fact(block), Fact(threads));
  Value *Offset = Builder.CreateMul(Builder.CreateAdd(Before, Fact(thread)), Room);
  return Builder.CreatePtrAdd(In.Arguments.load(Builder, Instance::read(Builder, ContextField::Block),
                                                {.kind = ValueKind::arena}, Builder.getPtrTy()),
                              Offset);
}

/// The lanes that have lost a partner to a fault stop, since what they would get in its place could keep them in a loop
/// for ever. Where a warp stops as one they only return, since the partner may not have reported the fault yet.
static void leaveBrokenWarp(const Instance &In, Instruction &Before) {
  constexpr unsigned Lanes = 32;
  IRBuilder<> Builder(&Before);
  Value *Task = Instance::read(Builder, ContextField::Task);
  const LaneRange Own{.First = Builder.CreateAnd(In.target().laneInWarp(Builder, Task), Lanes),
                      .Count = Builder.getInt32(Lanes)};
  Instruction *End = SplitBlockAndInsertIfThen(Builder.CreateNot(In.target().gather(Builder, Task, Own, Own)),
                                               Before.getIterator(), /*Unreachable=*/true);
  Builder.SetInsertPoint(End);
  if (In.target().traits().LanesStopAlone)
    In.target().abandonThread(Builder, Task);
  ReplaceInstWithInst(End, ReturnInst::Create(Builder.getContext()));
}

/// Inserts the code that a marker stands for, and returns its result if it has one.
static Value *lowerMarker(const Instance &In, Marker Which, Instruction &Call) {
  IRBuilder<> Builder(&Call);
  const auto Task = [&] { return Instance::read(Builder, ContextField::Task); };
  const auto LoadValue = [&](ValueKind Kind) {
    return In.Arguments.load(Builder, Instance::read(Builder, ContextField::Block), {.kind = Kind}, Call.getType());
  };
  const auto Store = [&](ContextField First) {
    Builder.CreateStore(Call.getOperand(1), Instance::fieldAddress(Builder, Call.getFunction()->getArg(0), First,
                                                                   constantArgument(&Call, 0)));
    return nullptr;
  };
  switch (Which) {
  case Marker::Index:
    return lowerIndex(In, Builder, Call);
  case Marker::SetIndex:
    return Store(ContextField::FirstIndex);
  case Marker::Place:
    return lowerPlace(In, Builder);
  case Marker::Status:
    return LoadValue(ValueKind::status);
  case Marker::Tag:
    return LoadValue(ValueKind::tag);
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
    In.target().abandonThread(Builder, Task());
    return nullptr;
  case Marker::Partials:
    return LoadValue(ValueKind::partials);
  case Marker::Arena:
    return lowerArena(In, Call.getOperand(0), Builder);
  case Marker::Grid: {
    const auto Fact = static_cast<detail::GridFact>(constantArgument(&Call, 0));
    const bool IsInARow = In.Shape && In.Shape->Mapping;
    return In.usesGrid() ? In.target().gridFact(Builder, Task(), Fact, IsInARow ? 1 : abi::max_rank)
                         : taskFact(Builder, Fact);
  }
  case Marker::Barrier:
    if (In.usesGrid())
      In.target().barrier(Builder, Task());
    return nullptr;
  case Marker::Shuffle:
    return In.usesGrid() ? In.target().shuffle(Builder, Task(), Call.getOperand(0), Call.getOperand(1))
                         : Call.getOperand(0);
  case Marker::Ballot:
    return In.usesGrid() ? In.target().ballot(Builder, Task(), Call.getOperand(0))
                         : Builder.CreateZExt(Call.getOperand(0), Call.getType());
  case Marker::Peers:
    return In.usesGrid() ? In.target().peers(Builder, Task(), Call.getOperand(0)) : Builder.getInt32(1);
  case Marker::Exchange:
    return In.target().exchange(Builder, Task(), Call.getOperand(0), Call.getOperand(1),
                                {.First = Call.getOperand(2), .Count = Call.getOperand(3)});
  case Marker::Gather:
    return In.target().gather(Builder, Task(), {.First = Call.getOperand(0), .Count = Call.getOperand(1)},
                              {.First = Call.getOperand(2), .Count = Call.getOperand(3)});
  case Marker::Meet:
    if (In.Copies.contains(faultReporter(In.module())))
      leaveBrokenWarp(In, Call);
    return nullptr;
  case Marker::Uniform:
    return Call.getOperand(0);
  case Marker::Keep:
    return Store(ContextField::FirstKept);
  case Marker::Kept:
    return Instance::read(Builder, ContextField::FirstKept, constantArgument(&Call, 0));
  default:
    reportFatalInternalError("a proved kernel has a marker that an earlier stage should have removed");
  }
}

Instance instantiate(const Scheduling &S, abi::Assumptions Assumes, std::vector<ArrayFacts> Arrays) {
  assert((Arrays.empty() || Arrays.size() == S.Plan.leaves.size()) && "give the facts of all leaves or of none");
  Instance In{S, Arrays.empty() ? ownArrays(S.K.Arguments) : std::move(Arrays), {}};
  copyWithContext(In, *S.code().Thread, Assumes);
  copyWithContext(In, *S.code().Body, Assumes);
  Function *Report = In.Copies.lookup(faultReporter(S.module()));

  if ((Assumes & abi::no_written_aliases) && !S.Shape)
    separateArrays(In.body(), S.K.Arguments, In.Arrays);
  if (S.Options.ThinsBarriers && !S.Shape)
    thinBarriers(In);
  if (!S.Plan.team.empty())
    prepareProducts(In.body(), /*MayFault=*/Report != nullptr && S.usesGrid());
  if (!S.usesGrid() && !S.Plan.team.empty())
    loopOverMembers(In);
  if (Assumes == 0)
    acceptLateValues(In);
  for (Function *F : make_second_range(In.Copies)) {
    if (Report)
      mergeReports(*F, Report);
    for (Instruction *I : to_vector(make_pointer_range(instructions(*F)))) {
      if (I->isAtomic())
        S.target().lowerAtomic(*I);
      if (const std::optional<Marker> Which = markerOf(I); Which && !dependsOnArchitecture(*Which)) {
        if (Value *Lowered = lowerMarker(In, *Which, *I))
          I->replaceAllUsesWith(Lowered);
        I->eraseFromParent();
      }
    }
  }
  return In;
}

static Function &declareWithIndices(Module &M, StringRef Name, unsigned Indices) {
  IRBuilder<> Builder(M.getContext());
  SmallVector<Type *> Parameters(FirstIndexParameter, Builder.getPtrTy());
  Parameters.append(Indices, Builder.getInt64Ty());
  Function *F = Function::Create(FunctionType::get(Builder.getVoidTy(), Parameters, false),
                                 GlobalValue::InternalLinkage, Name, M);
  F->setDoesNotThrow();
  return *F;
}

Function &declareRun(Module &M) { return declareWithIndices(M, "ferry.run", 0); }

Function &declarePerIndex(Module &M) {
  Function &PerIndex = declareWithIndices(M, "ferry.per_index", abi::max_rank);
  PerIndex.addFnAttr(Attribute::AlwaysInline);
  return PerIndex;
}

/// Has a run or a per-index function put its parameters into a context, and call the instance's thread function.
static Function &callThreadFrom(Function &F, const Instance &In) {
  IRBuilder<> Builder(BasicBlock::Create(F.getContext(), "", &F));
  Type *Words =
      ArrayType::get(Builder.getInt64Ty(), static_cast<unsigned>(ContextField::FirstKept) + In.K.Code.keptWords());
  Value *Context = Builder.CreatePointerBitCastOrAddrSpaceCast(Builder.CreateAlloca(Words), Builder.getPtrTy());
  Builder.CreateStore(Constant::getNullValue(Words), Context);
  Builder.CreateStore(F.getArg(0), Instance::fieldAddress(Builder, Context, ContextField::Block));
  Builder.CreateStore(F.getArg(1), Instance::fieldAddress(Builder, Context, ContextField::Task));
  for (Argument &Index : drop_begin(F.args(), FirstIndexParameter))
    Builder.CreateStore(&Index, Instance::fieldAddress(Builder, Context, ContextField::FirstIndex,
                                                       In.dimensionAt(Index.getArgNo() - FirstIndexParameter)));
  if (In.Plan.recursive)
    Builder.CreateStore(Builder.CreatePtrToInt(Builder.CreateStackSave(), Builder.getInt64Ty()),
                        Instance::fieldAddress(Builder, Context, ContextField::StackStart));
  // The second argument was the address of the root, which a proved kernel no longer follows.
  Builder.CreateCall(&In.thread(), {Context, PoisonValue::get(Builder.getPtrTy())});
  Builder.CreateRetVoid();
  return F;
}

Function &defineRun(const Instance &In) { return callThreadFrom(declareRun(In.module()), In); }

Function &definePerIndex(const Instance &In) {
  assert(hasIndependentIndices(In.Plan) && "the thread function does more than the work of one index");
  return callThreadFrom(declarePerIndex(In.module()), In);
}

} // namespace ferry
