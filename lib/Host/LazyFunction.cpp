#include "Host/LazyFunction.h"

#include "Host/Assignments.h"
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

/// An instruction that may need something from the runtime.
struct Action {
  Instruction *I;
  Effect Needs;
  bool Launches = false;      ///< It launches, by itself or through its callee.
  bool LeadsToLaunch = false; ///< A launch may come after it.
  bool IsPending = false;     ///< Arrays may be on a device just before it or just after it.
};

/// A point is *pending* if arrays may be on a device there, as at any point of a lazy copy. Only the code at such
/// points changes, unless the file stages data.
class Rewriter {
public:
  Rewriter(Function &F, bool IsCopy, LazyContext &Context, FunctionAnalysisManager &Analyses)
      : F(F), IsCopy(IsCopy), GuardsAll(IsCopy || Context.isInStagingFile(F)), Context(Context),
        Loops(Analyses.getResult<LoopAnalysis>(F)), Dominators(Analyses.getResult<DominatorTreeAnalysis>(F)),
        Evolution(Analyses.getResult<ScalarEvolutionAnalysis>(F)),
        Touched(
            Evolution, Loops, Dominators, [this](const Loop &L) { return !BusyLoops.contains(&L); },
            Context.isInStagingFile(F)),
        Out(F, Context.Windows) {}

  void run() {
    for (Loop *Outermost : to_vector(Loops))
      simplifyLoop(Outermost, &Dominators, &Loops, &Evolution, nullptr, nullptr, /*PreserveLCSSA=*/false);
    for (Instruction &I : instructions(F))
      if (auto *Local = dyn_cast<AllocaInst>(&I))
        Locals.push_back(Local);
    for (BasicBlock &Block : F)
      describe(Block);
    findWaysToLaunches();
    if (!IsCopy) {
      findPending();
      for (const Loop *Outermost : Loops)
        syncBeforeIfBetter(*Outermost);
      findPending();
    }

    SmallVector<Action *> Changed;
    for (BasicBlock &Block : F)
      plan(Block, Changed);
    Touched.emit(Out);
    for (const Action *A : Changed)
      rewrite(*A);
    for (const Action *A : Changed)
      if (auto *Call = dyn_cast<CallBase>(A->I);
          Call && A->IsPending && !A->Needs.Sync && !A->Needs.IsLaunch && !A->Needs.Callee && !A->Needs.LooksUp)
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
      Known->second =
          (Context.isInStagingFile(F) || Context.mayLaunch(F)) && PointerMayBeCaptured(Object, /*ReturnCaptures=*/true);
    return Known->second;
  }

  /// A return ends the life of the frame's variables, which a launch or a `preload` may have put on a device.
  Effect effectOfReturn(const ReturnInst &Return) {
    Effect Leaving;
    if (!IsCopy)
      Leaving.Sync = Obstacle::Unremarkable;
    if (Return.getParent()->getTerminatingMustTailCall())
      return Leaving; // Nothing may stand between a `musttail` call and its return.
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

  /// Whether memory that is safe to touch before an instruction may not be afterwards.
  [[nodiscard]] bool isBusy(const Effect &Needs) const {
    return Needs.IsLaunch || Needs.LooksUp || Needs.Callback || Needs.IsFerrys ||
           (Needs.Callee && Context.mayLaunch(*Needs.Callee)) ||
           (GuardsAll && (Needs.Observes || Needs.Sync || Needs.MaySync)) ||
           (Context.isInStagingFile(F) && Needs.Callee);
  }

  void describe(BasicBlock &Block) {
    std::vector<Action> &Described = Actions[&Block];
    for (Instruction &I : Block) {
      Effect Needs = isa<ReturnInst>(I) ? effectOfReturn(cast<ReturnInst>(I)) : effectOf(I);
      erase_if(Needs.Touches, [&](const UsedRange &T) { return !mayMove(T.Pointer); });
      if (Needs.isEmpty() && !(isa<CallBase>(I) && (I.mayThrow() || isa<InvokeInst>(I))))
        continue;
      const bool Launches =
          Context.launches(F) && (Needs.IsLaunch || (Needs.Callee && Context.launches(*Needs.Callee)));
      for (const Loop *L = isBusy(Needs) ? Loops.getLoopFor(&Block) : nullptr; L; L = L->getParentLoop()) {
        BusyLoops.insert(L);
        if (Launches)
          LaunchingLoops.insert(L);
      }
      Described.push_back({.I = &I, .Needs = std::move(Needs), .Launches = Launches});
    }
  }

  /// Sets `LeadsToLaunch`. A lazy copy must assume that its caller launches next.
  void findWaysToLaunches() {
    df_iterator_default_set<BasicBlock *> Leading;
    const auto IsGoal = [&](BasicBlock &Block) {
      return any_of(Actions[&Block], [](const Action &A) { return A.Launches; }) ||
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
      for (Action &A : reverse(Actions[&Block])) {
        A.LeadsToLaunch = Leads;
        if (!Leads && !IsCopy && (A.Needs.Callee || A.Needs.LooksUp) &&
            !A.Launches) // Everything is about to come back anyway.
          A.Needs.Sync = Obstacle::Unremarkable;
        Leads |= A.Launches;
      }
    }
  }

  void findPending() {
    Pending.clear();
    SmallVector<BasicBlock *> Work;
    const auto Visit = [&](BasicBlock &Block) {
      bool IsPending = Pending.contains(&Block);
      for (const Action &A : Actions[&Block])
        IsPending = !A.Needs.Sync && (IsPending || A.Launches);
      for (BasicBlock *Next : successors(&Block))
        if (IsPending && !Next->isEHPad() && Pending.insert(Next).second)
          Work.push_back(Next);
    };
    for (BasicBlock &Block : F)
      Visit(Block);
    while (!Work.empty())
      Visit(*Work.pop_back_val());
  }

  /// Syncs before a loop that has no launch, and so leaves the loop as it is, in two cases: it would sync each time
  /// round anyway, or it would need guards inside and no launch follows.
  void syncBeforeIfBetter(const Loop &L) {
    BasicBlock *Preheader = L.getLoopPreheader();
    if (!LaunchingLoops.contains(&L) && Preheader && L.getLoopLatch() && Pending.contains(L.getHeader()))
      for (BasicBlock *Block : L.blocks())
        for (const Action &A : Actions[Block]) {
          const bool AlwaysSyncs = A.Needs.Sync && Dominators.dominates(Block, L.getLoopLatch());
          const auto Stays = [&](const UsedRange &T) { return !Touched.canLeaveLoop(T, *A.I); };
          if (!AlwaysSyncs && (A.LeadsToLaunch || none_of(A.Needs.Touches, Stays)))
            continue;
          if (AlwaysSyncs && A.LeadsToLaunch)
            Context.explain(*A.I, A.Needs.Sync);
          Actions[Preheader].push_back({.I = Preheader->getTerminator(), .Needs = {.Sync = Obstacle::Unremarkable}});
          return;
        }
    for (const Loop *Inner : L)
      syncBeforeIfBetter(*Inner);
  }

  /// Collects the block's guards, and the actions that `rewrite` must change.
  void plan(BasicBlock &Block, SmallVectorImpl<Action *> &Changed) {
    bool IsPending = IsCopy || Pending.contains(&Block);
    Touched.separate();
    for (Action &A : Actions[&Block]) {
      // A callee that launches needs no lazy copy if nothing is on a device before it, and no launch follows it.
      A.IsPending = IsPending || (A.Launches && (!A.Needs.Callee || A.LeadsToLaunch));
      if (!A.IsPending && !GuardsAll)
        continue;
      if (GuardsAll || (IsPending && !A.Needs.Sync))
        for (const UsedRange &T : A.Needs.Touches)
          Touched.add(T, *A.I);
      if (isBusy(A.Needs))
        Touched.separate();
      if (A.IsPending && A.LeadsToLaunch && (A.Needs.Sync || A.Needs.MaySync || A.Needs.IsLaunch))
        Context.explain(*A.I, A.Needs.Sync ? A.Needs.Sync : A.Needs.MaySync);
      Changed.push_back(&A);
      IsPending = IsCopy || (A.IsPending && !A.Needs.Sync);
    }
  }

  void rewrite(const Action &A) {
    if (A.IsPending && A.Needs.Sync)
      Guards::sync(*A.I);
    if (GuardsAll || !A.Needs.Sync)
      Out.touchUnsized(A.Needs, *A.I);
    if (!A.IsPending || A.Needs.Sync)
      return;
    Out.prepare(A.Needs, *A.I);
    if (auto *Call = dyn_cast<CallBase>(A.I); A.Needs.IsLaunch && Context.IsLazy) {
      Call->setCalledFunction(F.getParent()->getOrInsertFunction("ferry_v1_launch_lazily", Call->getFunctionType()));
    } else if (A.Needs.Callee) {
      Call->setCalledFunction(Context.lazyCopyOf(*A.Needs.Callee));
      dropMemoryPromises(*Call);
    } else if (A.Needs.LooksUp || A.Needs.Callback) {
      Guards::lookUp(A.Needs.Callback ? *A.Needs.Callback : Call->getCalledOperandUse(), *Call);
    }
  }

  Function &F;
  bool IsCopy, GuardsAll;
  LazyContext &Context;
  LoopInfo &Loops;
  DominatorTree &Dominators;
  ScalarEvolution &Evolution;
  Ranges Touched;
  Guards Out;
  std::map<const BasicBlock *, std::vector<Action>> Actions;
  SmallPtrSet<const Loop *, 8> LaunchingLoops;
  SmallPtrSet<const Loop *, 8> BusyLoops;      ///< The loops in which more arrays may go to a device.
  SmallPtrSet<const BasicBlock *, 32> Pending; ///< The blocks whose first point is pending.
  SmallVector<AllocaInst *> Locals;
  DenseMap<const Value *, bool> Escapes;
};

} // namespace

void makeLazy(Function &F, bool IsCopy, LazyContext &Context, FunctionAnalysisManager &Analyses) {
  assert(!F.isDeclaration() && "only a body can be rewritten");
  assert((!IsCopy || F.hasLocalLinkage()) && "other files find a lazy copy only through its original");
  if (Context.launches(F) && !F.hasOptNone()) {
    offerAssignments(F, [&](Instruction &I) {
      const Effect Needs = isa<CallBase>(I) ? effectOf(I) : Effect();
      return Needs.IsLaunch || (Needs.Callee && Context.launches(*Needs.Callee));
    });
    Analyses.invalidate(F, PreservedAnalyses::none());
  }
  Rewriter(F, IsCopy, Context, Analyses).run();
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace ferry
