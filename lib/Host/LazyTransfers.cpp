#include "Host/LazyTransfers.h"

#include "Host/Functions.h"
#include "Host/GuardedFunctions.h"
#include "Host/KnownCalls.h"
#include "Host/LazyFunction.h"
#include "Host/SignalHandlers.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {
namespace {

/// Returns "log_state" for `log_state(int)`.
std::string plainName(const Value &Callee) {
  ItaniumPartialDemangler Demangler;
  std::string Mangled = Callee.getName().str();
  if (Demangler.partialDemangle(Mangled.c_str()) || !Demangler.isFunction())
    return Mangled;
  const std::unique_ptr<char, void (*)(void *)> Name(Demangler.getFunctionName(nullptr, nullptr), std::free);
  return Name.get();
}

/// Finds the functions that launch, and rewrites them along with a lazy copy of each function that they call.
class ModuleRewriter final : public LazyContext {
public:
  ModuleRewriter(Module &M, FunctionAnalysisManager &Analyses, const std::function<void(const LazyRemark &)> &Explain)
      : M(M), Analyses(Analyses), Explain(Explain) {}

  void run(bool IsLazy, bool IsForLTO) {
    if (M.getFunction(StageFunction))
      Guarded = chooseGuardedFunctions(M, IsForLTO);
    if (Function *Launch = IsLazy ? M.getFunction(LaunchFunction) : nullptr) {
      addCallers(*Launch);
      guessIndirectCallees();
    }

    // A lazy copy must be made before its original changes. So each function that launches gets a spare copy in
    // advance, and those that only need guards are rewritten last.
    const SmallVector<Function *> Originals(Launchers.begin(), Launchers.end());
    const SmallVector<Function *> Others = filter_to_vector(Guarded, [&](Function *F) { return !launches(*F); });
    for (Function *F : Originals)
      Launchers.insert(Spares[F] = copy(*F));
    for (Function *F : Originals)
      rewrite(*F, /*IsCopy=*/false);
    while (!Unrewritten.empty())
      rewrite(*Unrewritten.pop_back_val(), /*IsCopy=*/true);
    for (Function *F : Others)
      rewrite(*F, /*IsCopy=*/false);
    for (Function *F : Originals)
      if (!Copies.contains(F))
        Spares[F]->eraseFromParent();
    explainReturns(Originals);
  }

  [[nodiscard]] bool guardsAll(const Function &F) const override {
    return Guarded.contains(const_cast<Function *>(&F));
  }

  [[nodiscard]] bool launches(const Function &F) const override {
    return Launchers.contains(const_cast<Function *>(&F));
  }

  Function *lazyCopyOf(Function &F) override {
    if (Function *Known = Copies.lookup(&F))
      return Known;
    Function *Copy = Spares.lookup(&F);
    if (!Copy && F.getInstructionCount() > Budget)
      return nullptr;
    if (!Copy) {
      Budget -= F.getInstructionCount();
      Copy = copy(F);
    }
    Unrewritten.push_back(Copy);
    return Copies[&F] = Copy;
  }

  void explain(const Instruction &I, std::optional<Obstacle> Why) override {
    if (!Explain || Why == Obstacle::Unremarkable)
      return;
    const auto *Call = dyn_cast<CallBase>(&I);
    LazyRemark Remark{.Why = Why,
                      .Subject =
                          plainName(*(Call ? Call->getCalledOperand() : static_cast<const Value *>(I.getFunction()))),
                      .Where = {}};
    for (const DILocation *Location = I.getDebugLoc(); Location; Location = Location->getInlinedAt())
      if (Location->getLine() != 0)
        Remark.Where.push_back(
            {.File = Location->getFilename().str(), .Line = Location->getLine(), .Column = Location->getColumn()});
    if (const DISubprogram *Whole = I.getFunction()->getSubprogram();
        Whole && Remark.Where.empty()) // The optimiser lost its line.
      Remark.Where.push_back({.File = Whole->getFilename().str(), .Line = Whole->getLine(), .Column = 1});
    Explain(Remark);
  }

private:
  /// An original brings all its arrays back before it returns, which is worth a remark. The exception is an original
  /// that no longer runs, because all its callers now call its lazy copy.
  void explainReturns(ArrayRef<Function *> Originals) {
    if (!Explain)
      return;
    SetVector<const Function *> Running;
    for (const Function &F : M)
      if (!F.isDiscardableIfUnused() || F.hasAddressTaken())
        Running.insert(&F);
    addCallees(Running);
    for (const Function *F : Originals)
      for (const BasicBlock &Block : *F)
        if (Running.contains(F) && F->getName() != "main" && isa<ReturnInst>(Block.getTerminator()))
          explain(*Block.getTerminator(), F->isDiscardableIfUnused() ? Obstacle::LastLaunch : Obstacle::Return);
  }

  void addCallers(Value &Callee) {
    for (SmallVector<Value *> Work = {&Callee}; !Work.empty();) {
      Value *Called = Work.pop_back_val();
      for (User *U : Called->users()) {
        auto *Call = dyn_cast<CallBase>(U);
        if (isa<GlobalAlias>(U))
          Work.push_back(U);
        else if (Call && Call->getCalledOperand() == Called && canBeCopied(*Call->getFunction()) &&
                 Launchers.insert(Call->getFunction()))
          Work.push_back(Call->getFunction());
      }
    }
  }

  /// A loop may launch through a virtual function or a `std::function`. Comparing the pointer makes that call direct.
  void guessIndirectCallees() {
    constexpr size_t MostGuesses = 4;
    MapVector<FunctionType *, SmallVector<Function *>> Candidates;
    for (Function *F : Launchers)
      if (F->hasAddressTaken())
        Candidates[F->getFunctionType()].push_back(F);
    Candidates.remove_if([](const auto &Group) { return Group.second.size() > MostGuesses; });

    SmallVector<CallBase *> Calls;
    for (Function &F : M)
      for (Instruction &I : instructions(F))
        if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isIndirectCall() && !Call->isMustTailCall() &&
                                                 Candidates.contains(Call->getFunctionType()) && canBeCopied(F) &&
                                                 Analyses.getResult<LoopAnalysis>(F).getLoopFor(I.getParent()))
          Calls.push_back(Call);
    for (CallBase *Call : Calls) {
      for (Function *Guess : Candidates[Call->getFunctionType()])
        if (Guess->getCallingConv() == Call->getCallingConv() && isLegalToPromote(*Call, Guess))
          promoteCallWithIfThenElse(*Call, Guess);
      Analyses.invalidate(*Call->getFunction(), PreservedAnalyses::none());
    }
    for (const auto &[Type, Group] : Candidates)
      for (Function *F : Group)
        addCallers(*F);
  }

  Function *copy(Function &F) {
    ValueToValueMapTy Map;
    Function *Copy = CloneFunction(&F, Map);
    Copy->setName(F.getName() + ".lazy");
    dropHandlerEntry(*Copy);
    Copy->setComdat(nullptr);
    Copy->setLinkage(GlobalValue::InternalLinkage);
    dropMemoryPromises(*Copy);
    if (guardsAll(F))
      Guarded.insert(Copy);
    return Copy;
  }

  void rewrite(Function &F, bool IsCopy) {
    const PrettyStackTraceFormat Context("Ferry: making the transfers of %s lazy", F.getName().str().c_str());
    makeLazy(F, IsCopy, *this, Analyses);
  }

  Module &M;
  FunctionAnalysisManager &Analyses;
  const std::function<void(const LazyRemark &)> &Explain;
  SetVector<Function *> Launchers, Guarded;
  DenseMap<Function *, Function *> Spares, Copies;
  SmallVector<Function *> Unrewritten;
  unsigned Budget = 200'000; ///< The instructions that may yet be copied for functions with no launch.
};

bool needsGuards(const Module &M, bool IsLazy) {
  // Bitcode may pass through the compiler again.
  const bool HasThem = M.getFunction("ferry_v1_launch_lazily") || M.getFunction("ferry_v1_windows");
  return !HasThem && ((IsLazy && M.getFunction(LaunchFunction)) || M.getFunction(StageFunction));
}

/// Runs first, so that the optimiser keeps the calls that `LazyTransfersPass` must recognise.
struct PreparePass : PassInfoMixin<PreparePass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager & /*Analyses*/) const {
    if (!needsGuards(M, IsLazy))
      return PreservedAnalyses::all();
    keepKnownCalls(M);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  bool IsLazy;
};

struct LazyTransfersPass : PassInfoMixin<LazyTransfersPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    if (!needsGuards(M, IsLazy))
      return PreservedAnalyses::all();
    ModuleRewriter(M, Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager(), Explain)
        .run(IsLazy, IsForLTO);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  bool IsLazy, IsForLTO;
  std::function<void(const LazyRemark &)> Explain;
};

} // namespace

void addLazyTransfers(PassBuilder &Builder, bool IsLazy, const std::function<void(const LazyRemark &)> &Explain) {
  Builder.registerPipelineStartEPCallback(
      [IsLazy](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(PreparePass{.IsLazy = IsLazy}); });
  Builder.registerOptimizerLastEPCallback(
      [IsLazy, Explain](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase Phase) {
        Passes.addPass(
            LazyTransfersPass{.IsLazy = IsLazy, .IsForLTO = Phase != ThinOrFullLTOPhase::None, .Explain = Explain});
      });
}

} // namespace ferry
