#include "Host/LazyFunction.h"

#include "Host/Ranges.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace ferry {
namespace {

struct Step {
  Instruction *I;
  Effect Needs;
  bool Launches = false; ///< Itself, or through its callee.
  bool LeadsToLaunch = false;
};

/// A point is *pending* if arrays may be on a device there. Only what is pending changes.
class Rewriter {
public:
  Rewriter(Function &F, bool IsCopy, LazyContext &Context, FunctionAnalysisManager &Analyses)
      : F(F), IsCopy(IsCopy), Context(Context), Loops(Analyses.getResult<LoopAnalysis>(F)),
        Dominators(Analyses.getResult<DominatorTreeAnalysis>(F)),
        Evolution(Analyses.getResult<ScalarEvolutionAnalysis>(F)),
        Checks(Evolution, Loops, Dominators, [this](const Loop &L) { return !LaunchingLoops.contains(&L); }),
        Out(F, Context.NextWindow) {}

  void run() {
    for (Loop *Outermost : to_vector(Loops))
      simplifyLoop(Outermost, &Dominators, &Loops, &Evolution, nullptr, nullptr, /*PreserveLCSSA=*/false);
    for (BasicBlock &Block : F)
      describe(Block);
    findWaysToLaunches();
    findPending();
    for (const Loop *Outermost : Loops)
      syncBeforeIfBetter(*Outermost);
    findPending();

    SmallVector<Step *> Changed;
    for (BasicBlock &Block : F)
      plan(Block, Changed);
    Checks.emit(Out);
    for (Step *S : Changed)
      rewrite(*S);
  }

private:
  /// Whether a launch might ever reach the memory.
  bool mayMove(const Value *Pointer) {
    const Value *Object = Pointer->getType()->isPointerTy() ? getUnderlyingObject(Pointer) : Pointer;
    if (const auto *Global = dyn_cast<GlobalVariable>(Object))
      return !Global->isConstant() && !Global->getName().starts_with("__llvm_") &&
             !Global->getName().starts_with("__prof");
    if (!isa<AllocaInst>(Object))
      return true;
    const auto [Known, IsNew] = Escapes.try_emplace(Object);
    if (IsNew)
      Known->second = Context.launches(F) && PointerMayBeCaptured(Object, /*ReturnCaptures=*/true);
    return Known->second;
  }

  /// A copy's frame dies with it, and with that whatever a launch made of its variables.
  Effect effectOfReturn() {
    if (!IsCopy)
      return {.Sync = F.use_empty() && F.getName() != "main" ? Obstacle::Return : Obstacle::Unremarkable};
    Effect Leaving;
    const auto Discard = [&](Value &Object, uint64_t Size) {
      Leaving.Touches.push_back({.Pointer = &Object,
                                 .Size = ConstantInt::get(Type::getInt64Ty(F.getContext()), Size),
                                 .How = abi::Touch::discard});
    };
    for (Argument &Parameter : F.args())
      if (Parameter.hasByValAttr())
        Discard(Parameter, F.getDataLayout().getTypeAllocSize(Parameter.getParamByValType()));
    for (Instruction &I : instructions(F)) {
      auto *Local = dyn_cast<AllocaInst>(&I);
      if (Local && Local->isStaticAlloca())
        Discard(*Local, Local->getAllocationSize(F.getDataLayout()).value_or(TypeSize::getZero()));
      else if (Local && mayMove(Local))
        return {.Sync = Obstacle::Unremarkable};
    }
    return Leaving;
  }

  void describe(BasicBlock &Block) {
    std::vector<Step> &Described = Steps[&Block];
    for (Instruction &I : Block) {
      Effect Needs = isa<ReturnInst>(I) ? effectOfReturn() : effectOf(I);
      erase_if(Needs.Touches, [&](const Touch &T) { return !mayMove(T.Pointer); });
      if (Needs.isOnlyTouches() && Needs.Touches.empty() && !(isa<CallBase>(I) && (I.mayThrow() || isa<InvokeInst>(I))))
        continue;
      const bool Launches = Needs.IsLaunch || (Needs.Callee && Context.launches(*Needs.Callee));
      Described.push_back({.I = &I, .Needs = std::move(Needs), .Launches = Launches});
      for (const Loop *L = Launches ? Loops.getLoopFor(&Block) : nullptr; L; L = L->getParentLoop())
        LaunchingLoops.insert(L);
    }
  }

  /// For all that a copy knows, its caller launches next.
  void findWaysToLaunches() {
    df_iterator_default_set<BasicBlock *> Leading;
    const auto IsGoal = [&](BasicBlock &Block) {
      return any_of(Steps[&Block], [](const Step &S) { return S.Launches; }) ||
             (IsCopy && isa<ReturnInst>(Block.getTerminator()));
    };
    for (BasicBlock &Block : F)
      if (IsGoal(Block))
        for ([[maybe_unused]] const BasicBlock *Earlier : inverse_depth_first_ext(&Block, Leading)) {
        }
    for (BasicBlock &Block : F) {
      bool Leads =
          (IsCopy && isa<ReturnInst>(Block.getTerminator())) ||
          any_of(successors(&Block), [&](BasicBlock *Next) { return Leading.contains(Next) && !Next->isEHPad(); });
      for (Step &S : reverse(Steps[&Block])) {
        S.LeadsToLaunch = Leads;
        if (!Leads && S.Needs.Callee && !S.Launches) // Everything is about to come back anyway.
          S.Needs = {.Sync = Obstacle::Unremarkable};
        Leads |= S.Launches;
      }
    }
  }

  void findPending() {
    Pending.clear();
    SmallVector<BasicBlock *> Work;
    const auto Visit = [&](BasicBlock &Block) {
      bool IsPending = Pending.contains(&Block);
      for (const Step &S : Steps[&Block])
        IsPending = !S.Needs.Sync && (IsPending || S.Launches);
      for (BasicBlock *Next : successors(&Block))
        if (IsPending && !Next->isEHPad() && Pending.insert(Next).second)
          Work.push_back(Next);
    };
    if (IsCopy)
      Pending.insert(&F.getEntryBlock());
    for (BasicBlock &Block : F)
      Visit(Block);
    while (!Work.empty())
      Visit(*Work.pop_back_val());
  }

  /// A loop with no launch is best left as it is if it syncs each time round, or if no launch follows and it would need
  /// checks inside.
  void syncBeforeIfBetter(const Loop &L) {
    BasicBlock *Preheader = L.getLoopPreheader();
    if (!LaunchingLoops.contains(&L) && Preheader && L.getLoopLatch() && Pending.contains(L.getHeader()))
      for (BasicBlock *Block : L.blocks())
        for (const Step &S : Steps[Block]) {
          const bool AlwaysSyncs = S.Needs.Sync && Dominators.dominates(Block, L.getLoopLatch());
          const auto Stays = [&](const Touch &T) { return !Checks.canHoist(T, *S.I); };
          if (!AlwaysSyncs && (S.LeadsToLaunch || none_of(S.Needs.Touches, Stays)))
            continue;
          if (AlwaysSyncs && S.LeadsToLaunch)
            Context.explain(*S.I, S.Needs.Sync);
          Steps[Preheader].push_back({.I = Preheader->getTerminator(), .Needs = {.Sync = Obstacle::Unremarkable}});
          return;
        }
    for (const Loop *Inner : L)
      syncBeforeIfBetter(*Inner);
  }

  void plan(BasicBlock &Block, SmallVectorImpl<Step *> &Changed) {
    bool IsPending = Pending.contains(&Block);
    Checks.separate();
    for (Step &S : Steps[&Block]) {
      // The last launches, if nothing is on a device before them, gain nothing from a copy of their function.
      if (!IsPending && (!S.Launches || (S.Needs.Callee && !S.LeadsToLaunch)))
        continue;
      if (Function *Copy = S.Needs.Callee ? Context.lazyCopyOf(*S.Needs.Callee) : nullptr)
        S.Needs.Callee = Copy;
      else if (S.Needs.Callee)
        S.Needs = {.Sync = Obstacle::TooLarge};
      if (IsPending && !S.Needs.Sync)
        for (const Touch &T : S.Needs.Touches)
          Checks.add(T, *S.I);
      if (S.Launches)
        Checks.separate();
      if ((S.LeadsToLaunch && (S.Needs.Sync || S.Needs.IsLaunch)) || S.Needs.Sync == Obstacle::Return)
        Context.explain(*S.I, S.Needs.Sync);
      Changed.push_back(&S);
      IsPending = !S.Needs.Sync;
    }
  }

  void rewrite(const Step &S) {
    if (S.Needs.Sync)
      return Out.sync(*S.I);
    auto *Call = dyn_cast<CallBase>(S.I);
    if (!Call)
      return;
    if (S.Needs.IsLaunch) {
      Call->setCalledFunction(F.getParent()->getOrInsertFunction("ferry_v1_launch_lazily", Call->getFunctionType()));
    } else if (S.Needs.Callee) {
      Call->setCalledFunction(S.Needs.Callee);
      Call->setAttributes(withoutMemoryPromises(Call->getAttributes(), F.getContext(), Call->arg_size()));
    } else {
      Out.prepare(S.Needs, *Call);
      Out.syncOnUnwind(*Call);
    }
  }

  Function &F;
  bool IsCopy;
  LazyContext &Context;
  LoopInfo &Loops;
  DominatorTree &Dominators;
  ScalarEvolution &Evolution;
  Ranges Checks;
  Guards Out;
  std::map<const BasicBlock *, std::vector<Step>> Steps;
  SmallPtrSet<const Loop *, 8> LaunchingLoops;
  SmallPtrSet<const BasicBlock *, 32> Pending; ///< At their starts.
  DenseMap<const Value *, bool> Escapes;
};

} // namespace

void makeLazy(Function &F, bool IsCopy, LazyContext &Context, FunctionAnalysisManager &Analyses) {
  Rewriter(F, IsCopy, Context, Analyses).run();
  Analyses.invalidate(F, PreservedAnalyses::none());
}

AttributeList withoutMemoryPromises(AttributeList Attributes, LLVMContext &Context, unsigned Parameters) {
  AttributeMask Promises;
  for (const Attribute::AttrKind Kind :
       {Attribute::Memory, Attribute::NoSync, Attribute::NoFree, Attribute::NoCallback, Attribute::Speculatable,
        Attribute::ReadOnly, Attribute::ReadNone, Attribute::WriteOnly, Attribute::Captures, Attribute::NoAlias,
        Attribute::Initializes, Attribute::Builtin})
    Promises.addAttribute(Kind);
  Attributes = Attributes.removeFnAttributes(Context, Promises);
  for (unsigned Position = 0; Position < Parameters; ++Position)
    Attributes = Attributes.removeParamAttributes(Context, Position, Promises);
  return Attributes;
}

} // namespace ferry
