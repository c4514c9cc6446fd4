#include "Host/LazyFunction.h"

#include "Host/Functions.h"
#include "Host/Ranges.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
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
  bool IsPending = false; ///< Before it or after it.
};

/// A point is *pending* if arrays may be on a device there. Only what is pending changes, unless all is guarded.
class Rewriter {
public:
  Rewriter(Function &F, bool IsCopy, LazyContext &Context, FunctionAnalysisManager &Analyses)
      : F(F), IsCopy(IsCopy), GuardsAll(Context.guardsAll(F)), Context(Context),
        Loops(Analyses.getResult<LoopAnalysis>(F)), Dominators(Analyses.getResult<DominatorTreeAnalysis>(F)),
        Evolution(Analyses.getResult<ScalarEvolutionAnalysis>(F)),
        Checks(
            Evolution, Loops, Dominators, [this](const Loop &L) { return !BusyLoops.contains(&L); }, GuardsAll),
        Out(F, Context.NextWindow) {}

  void run() {
    for (Loop *Outermost : to_vector(Loops))
      simplifyLoop(Outermost, &Dominators, &Loops, &Evolution, nullptr, nullptr, /*PreserveLCSSA=*/false);
    for (Instruction &I : instructions(F))
      if (auto *Local = dyn_cast<AllocaInst>(&I))
        Locals.push_back(Local);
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
    for (const Step *S : Changed)
      rewrite(*S);
    for (const Step *S : Changed)
      if (auto *Call = dyn_cast<CallBase>(S->I);
          Call && S->IsPending && !S->Needs.Sync && !S->Needs.IsLaunch && !S->Needs.Callee)
        Out.syncOnUnwind(*Call);
  }

private:
  /// Whether a launch or a `preload` might ever reach the memory.
  bool mayMove(const Value *Pointer) {
    const Value *Object = Pointer->getType()->isPointerTy() ? getUnderlyingObject(Pointer) : Pointer;
    if (const auto *Global = dyn_cast<GlobalVariable>(Object))
      return !Global->isConstant() && !Global->getName().starts_with("__llvm_") &&
             !Global->getName().starts_with("__prof");
    if (!isa<AllocaInst>(Object))
      return true;
    const auto [Known, IsNew] = Escapes.try_emplace(Object);
    if (IsNew)
      Known->second = (GuardsAll || Context.launches(F)) && PointerMayBeCaptured(Object, /*ReturnCaptures=*/true);
    return Known->second;
  }

  /// The frame dies, and with it whatever a launch or a `preload` made of its variables.
  Effect effectOfReturn(const ReturnInst &Return) {
    Effect Leaving;
    if (!IsCopy)
      Leaving.Sync = Obstacle::Unremarkable;
    if (Return.getParent()->getTerminatingMustTailCall())
      return Leaving; // Nothing may stand between the two.
    const auto Dispose = [&](Value &Object, uint64_t Size) {
      Leaving.Touches.push_back({.Pointer = &Object,
                                 .Size = ConstantInt::get(Type::getInt64Ty(F.getContext()), Size),
                                 .How = abi::Touch::dispose});
    };
    for (Argument &Parameter : F.args())
      if (Parameter.hasByValAttr())
        Dispose(Parameter, F.getDataLayout().getTypeAllocSize(Parameter.getParamByValType()));
    for (AllocaInst *Local : Locals) {
      const auto EndsIt = [](const User *U) { return isa<LifetimeIntrinsic>(U); };
      if (Local->isStaticAlloca() && (IsCopy || none_of(Local->users(), EndsIt)))
        Dispose(*Local, Local->getAllocationSize(F.getDataLayout()).value_or(TypeSize::getZero()));
      else if (!Local->isStaticAlloca() && mayMove(Local))
        Leaving.Sync = Obstacle::Unremarkable;
    }
    return Leaving;
  }

  void describe(BasicBlock &Block) {
    std::vector<Step> &Described = Steps[&Block];
    for (Instruction &I : Block) {
      Effect Needs = isa<ReturnInst>(I) ? effectOfReturn(cast<ReturnInst>(I)) : effectOf(I);
      erase_if(Needs.Touches, [&](const Touch &T) { return !mayMove(T.Pointer); });
      if (Needs.isEmpty() && !(isa<CallBase>(I) && (I.mayThrow() || isa<InvokeInst>(I))))
        continue;
      const bool Launches =
          Context.launches(F) && (Needs.IsLaunch || (Needs.Callee && Context.launches(*Needs.Callee)));
      const bool IsBusy = Launches || (GuardsAll && Needs.mayChangeStaging());
      for (const Loop *L = IsBusy ? Loops.getLoopFor(&Block) : nullptr; L; L = L->getParentLoop()) {
        BusyLoops.insert(L);
        if (Launches)
          LaunchingLoops.insert(L);
      }
      Described.push_back({.I = &I, .Needs = std::move(Needs), .Launches = Launches});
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
          S.Needs.Sync = Obstacle::Unremarkable;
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

  void callLazyCopy(Effect &Needs) {
    Needs.Callee = Context.lazyCopyOf(*Needs.Callee);
    if (!Needs.Callee)
      Needs.Sync = Obstacle::TooLarge;
  }

  void plan(BasicBlock &Block, SmallVectorImpl<Step *> &Changed) {
    bool IsPending = Pending.contains(&Block);
    Checks.separate();
    for (Step &S : Steps[&Block]) {
      // The last launches, if nothing is on a device before them, gain nothing from a copy of their function.
      S.IsPending = IsPending || (S.Launches && (!S.Needs.Callee || S.LeadsToLaunch));
      if (!S.IsPending && !GuardsAll)
        continue;
      if (S.IsPending && S.Needs.Callee && !S.Needs.Sync)
        callLazyCopy(S.Needs);
      if (GuardsAll || (IsPending && !S.Needs.Sync))
        for (const Touch &T : S.Needs.Touches)
          Checks.add(T, *S.I);
      if (S.Launches || (GuardsAll && S.Needs.mayChangeStaging()))
        Checks.separate();
      if (S.IsPending && S.LeadsToLaunch && (S.Needs.Sync || S.Needs.IsLaunch))
        Context.explain(*S.I, S.Needs.Sync);
      Changed.push_back(&S);
      IsPending = S.IsPending && !S.Needs.Sync;
    }
  }

  void rewrite(const Step &S) {
    if (S.IsPending && S.Needs.Sync)
      Out.sync(*S.I);
    if (GuardsAll || !S.Needs.Sync)
      Out.touchUnsized(S.Needs, *S.I);
    if (!S.IsPending || S.Needs.Sync)
      return;
    Out.prepare(S.Needs, *S.I);
    if (auto *Call = dyn_cast<CallBase>(S.I); S.Needs.IsLaunch) {
      Call->setCalledFunction(F.getParent()->getOrInsertFunction("ferry_v1_launch_lazily", Call->getFunctionType()));
    } else if (S.Needs.Callee) {
      Call->setCalledFunction(S.Needs.Callee);
      dropMemoryPromises(*Call);
    }
  }

  Function &F;
  bool IsCopy, GuardsAll;
  LazyContext &Context;
  LoopInfo &Loops;
  DominatorTree &Dominators;
  ScalarEvolution &Evolution;
  Ranges Checks;
  Guards Out;
  std::map<const BasicBlock *, std::vector<Step>> Steps;
  SmallPtrSet<const Loop *, 8> LaunchingLoops;
  SmallPtrSet<const Loop *, 8> BusyLoops;      ///< Those in which more may come to be on a device.
  SmallPtrSet<const BasicBlock *, 32> Pending; ///< At their starts.
  SmallVector<AllocaInst *> Locals;
  DenseMap<const Value *, bool> Escapes;
};

} // namespace

void makeLazy(Function &F, bool IsCopy, LazyContext &Context, FunctionAnalysisManager &Analyses) {
  Rewriter(F, IsCopy, Context, Analyses).run();
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace ferry
