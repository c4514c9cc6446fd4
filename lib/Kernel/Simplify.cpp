#include "Kernel/Simplify.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <map>

using namespace llvm;

namespace ferry {

struct Simplifier::Pipelines {
  PassBuilder Builder;
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  FunctionPassManager Quick, Thorough, Tidying, Optimizing;

  void run(FunctionPassManager &Pipeline, Function &F) {
    Pipeline.run(F, Functions);
    Functions.clear();
  }
};

Simplifier::Simplifier() : Passes(std::make_unique<Pipelines>()) {
  PassBuilder &Builder = Passes->Builder;
  Builder.registerModuleAnalyses(Passes->Modules);
  Builder.registerCGSCCAnalyses(Passes->Components);
  Builder.registerFunctionAnalyses(Passes->Functions);
  Builder.registerLoopAnalyses(Passes->Loops);
  Builder.crossRegisterProxies(Passes->Loops, Passes->Functions, Passes->Components, Passes->Modules);
  cantFail(Builder.parsePassPipeline(Passes->Quick, "lower-expect,sroa<modify-cfg>,lower-constant-intrinsics,"
                                                    "instsimplify,simplifycfg"));
  cantFail(Builder.parsePassPipeline(Passes->Thorough, "sroa<modify-cfg>,early-cse<memssa>,sccp,instsimplify,"
                                                       "simplifycfg,adce"));
  cantFail(Builder.parsePassPipeline(
      Passes->Tidying, "sroa<modify-cfg>,simplifycfg,early-cse<memssa>,loop-mssa(licm,loop-rotate,licm),instsimplify,"
                       "loop-unroll<O2;full-unroll-max=15;no-partial;no-runtime;no-peeling;no-upperbound>,"
                       "sroa<modify-cfg>,gvn<no-pre;no-load-pre>,simplifycfg,"
                       "loop-mssa(licm,simple-loop-unswitch<no-nontrivial;trivial>),"
                       "gvn<no-pre;no-load-pre>,adce"));
  cantFail(Builder.parsePassPipeline(
      Passes->Optimizing,
      "sroa<modify-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(licm,loop-rotate,licm),loop(indvars,loop-unroll-full),sroa<modify-cfg>,gvn,"
      "instcombine<no-verify-fixpoint>,simplifycfg<hoist-common-insts;sink-common-insts>,dse,adce"));
}

Simplifier::~Simplifier() = default;

void Simplifier::quickly(Function &F) { Passes->run(Passes->Quick, F); }

void Simplifier::tidyLoops(Function &F) { Passes->run(Passes->Tidying, F); }

void Simplifier::optimize(Function &F) { Passes->run(Passes->Optimizing, F); }

/// `*(c ? p : q)` becomes `c ? *p : *q`, as after `std::min` of two references.
static bool splitSelectedAccess(Instruction &Access) {
  auto *Select = dyn_cast_or_null<SelectInst>(getLoadStorePointerOperand(&Access));
  if (!Select || getUnderlyingObject(Select->getTrueValue()) == getUnderlyingObject(Select->getFalseValue()))
    return false;
  const unsigned Operand =
      isa<LoadInst>(Access) ? LoadInst::getPointerOperandIndex() : StoreInst::getPointerOperandIndex();

  Instruction *Then = nullptr;
  Instruction *Else = nullptr;
  SplitBlockAndInsertIfThenElse(Select->getCondition(), Access.getIterator(), &Then, &Else);
  PHINode *Result = isa<LoadInst>(Access) ? IRBuilder<>(&Access).CreatePHI(Access.getType(), 2) : nullptr;
  for (const auto &[End, Pointer] :
       {std::pair(Then, Select->getTrueValue()), std::pair(Else, Select->getFalseValue())}) {
    Instruction *Copy = Access.clone();
    Copy->setOperand(Operand, Pointer);
    Copy->insertBefore(End->getIterator());
    if (Result)
      Result->addIncoming(Copy, End->getParent());
  }
  if (Result)
    Access.replaceAllUsesWith(Result);
  Access.eraseFromParent();
  return true;
}

/// Moves a load from a phi of addresses into the blocks that the addresses come from.
static bool splitJoinedLoad(Instruction &Load) {
  auto *Phi = isa<LoadInst>(Load) ? dyn_cast<PHINode>(Load.getOperand(0)) : nullptr;
  BasicBlock *Block = Load.getParent();
  if (!Phi || Phi->getParent() != Block ||
      none_of(Phi->incoming_values(), [](const Value *V) { return isa<AllocaInst>(getUnderlyingObject(V)); }) ||
      any_of(Phi->incoming_values(), [&](const Value *V) { return getUnderlyingObject(V) == Phi; }) ||
      any_of(make_range(Block->begin(), Load.getIterator()),
             [](const Instruction &I) { return I.mayHaveSideEffects(); }) ||
      !all_of(Phi->blocks(), [&](const BasicBlock *From) { return count(successors(From), Block) == 1; }))
    return false;

  for (BasicBlock *From : to_vector(Phi->blocks()))
    if (!From->getSingleSuccessor())
      SplitEdge(From, Block);
  PHINode *Result = IRBuilder<>(Phi).CreatePHI(Load.getType(), Phi->getNumIncomingValues());
  for (const auto &[From, Pointer] : zip(Phi->blocks(), Phi->incoming_values())) {
    Instruction *Copy = Load.clone();
    Copy->setOperand(0, Pointer);
    Copy->insertBefore(From->getTerminator()->getIterator());
    Result->addIncoming(Copy, From);
  }
  Load.replaceAllUsesWith(Result);
  Load.eraseFromParent();
  return true;
}

namespace {

/// On a GPU a function returns a struct as one value, and the summary describes only numbers. This replaces an
/// `extractvalue` by the number that was put into the struct.
class MemberFinder {
public:
  bool fold(Instruction &I) {
    auto *Extract = dyn_cast<ExtractValueInst>(&I);
    if (!Extract || I.getType()->isAggregateType() ||
        isa<CallInst, Argument, AtomicCmpXchgInst>(Extract->getAggregateOperand()))
      return false;
    Value *Member = find(Extract->getAggregateOperand(), Extract->getIndices(), *I.getFunction());
    I.replaceAllUsesWith(Member);
    I.eraseFromParent();
    return true;
  }

private:
  Value *find(Value *Whole, ArrayRef<unsigned> Path, Function &F) {
    if (Path.empty())
      return Whole;
    if (auto *Insert = dyn_cast<InsertValueInst>(Whole)) {
      if (Path.take_front(Insert->getNumIndices()) == Insert->getIndices())
        return find(Insert->getInsertedValueOperand(), Path.drop_front(Insert->getNumIndices()), F);
      return find(Insert->getAggregateOperand(), Path, F);
    }
    if (auto *Extract = dyn_cast<ExtractValueInst>(Whole))
      return find(Extract->getAggregateOperand(),
                  to_vector_of<unsigned>(concat<const unsigned>(Extract->getIndices(), Path)), F);

    auto *Definition = dyn_cast<Instruction>(Whole);
    IRBuilder<> Builder(
        &*(Definition ? Definition->getInsertionPointAfterDef() : std::nullopt).value_or(F.getEntryBlock().begin()));
    Builder.SetCurrentDebugLocation(Definition ? Definition->getDebugLoc() : DebugLoc());
    Type *Held = ExtractValueInst::getIndexedType(Whole->getType(), Path);
    if (auto *Select = dyn_cast<SelectInst>(Whole)) {
      Value *IfTrue = find(Select->getTrueValue(), Path, F);
      return Builder.CreateSelect(Select->getCondition(), IfTrue, find(Select->getFalseValue(), Path, F));
    }
    if (auto *Phi = dyn_cast<PHINode>(Whole)) {
      WeakTrackingVH &Known = Phis[{Phi, Path}];
      if (Known)
        return Known;
      PHINode *Member = PHINode::Create(Held, Phi->getNumIncomingValues(), "", Phi->getIterator());
      Known = Member;
      SmallDenseMap<BasicBlock *, Value *> Incoming; // A block that is listed twice must give one value.
      for (BasicBlock *From : Phi->blocks()) {
        if (!Incoming.contains(From))
          Incoming[From] = find(Phi->getIncomingValueForBlock(From), Path, F);
        Member->addIncoming(Incoming[From], From);
      }
      return Member;
    }
    if (auto *Load = dyn_cast<LoadInst>(Whole); Load && Load->isSimple()) {
      SmallVector<Value *> Indices = {Builder.getInt32(0)};
      append_range(Indices, map_range(Path, [&](unsigned Index) { return Builder.getInt32(Index); }));
      const Align Alignment =
          commonAlignment(Load->getAlign(), F.getDataLayout().getIndexedOffsetInType(Whole->getType(), Indices));
      return Builder.CreateAlignedLoad(Held, Builder.CreateGEP(Whole->getType(), Load->getPointerOperand(), Indices),
                                       Alignment);
    }
    return Builder.CreateExtractValue(Whole, Path);
  }

  std::map<std::pair<const PHINode *, std::vector<unsigned>>, WeakTrackingVH> Phis;
};

} // namespace

void Simplifier::thoroughly(Function &F) {
  // Each round can expose more: a split load frees a variable, whose value was another choice of addresses.
  constexpr unsigned MaxRounds = 6;
  for (unsigned Round = 0; Round < MaxRounds; ++Round) {
    const unsigned Before = F.getInstructionCount();
    bool Changed = false;
    MemberFinder Members;
    for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
      Changed |= splitSelectedAccess(*I) || splitJoinedLoad(*I) || Members.fold(*I);
    Passes->run(Passes->Thorough, F);
    // In a huge function LLVM merges only some hundreds of loads in each run, so the rounds would never settle.
    constexpr unsigned Huge = 20'000;
    const unsigned After = F.getInstructionCount();
    if (!Changed && (After == Before || (After > Huge && After > Before - (Before / 50))))
      return;
  }
}

} // namespace ferry
