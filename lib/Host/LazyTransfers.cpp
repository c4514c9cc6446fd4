#include "Host/LazyTransfers.h"

#include "Host/Assignments.h"
#include "Host/Functions.h"
#include "Host/GuardedFunctions.h"
#include "Host/KnownCalls.h"
#include "Host/LazyFunction.h"
#include "Host/SignalHandlers.h"

#include "Host/DeclaredArrays.h"
#include "Host/Gates.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/PrettyStackTrace.h"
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

/// Gives the file's functions their lazy copies, and rewrites those that launch or that lie in a file that stages.
class ModuleRewriter final : public LazyContext {
public:
  ModuleRewriter(Module &M, FunctionAnalysisManager &Analyses, const HostPassOptions &Options, bool IsForLTO)
      : M(M), Analyses(Analyses), Options(Options), Explain(Options.Explain),
        Guarded(M.getFunction(StageFunction) ? chooseGuardedFunctions(M, IsForLTO) : SetVector<Function *>()), Graph(M),
        Joints(M, Graph) {
    IsLazy = Options.IsLazy;
  }

  void run() {
    const SmallVector<GlobalVariable *> Arrays = globalArraysOf(M);
    const SetVector<const Function *> Excluded = functionsBelowTheRuntime(M);
    const auto Originals =
        filter_to_vector(make_pointer_range(M), [](const Function *F) { return !F->isDeclaration(); });
    const SetVector<Function *> Entries(
        from_range, make_filter_range(Originals, [&](Function *F) { return isEntry(*F) && !Excluded.contains(F); }));
    const auto InPlace = filter_to_vector(Originals, [&](Function *F) { return launches(*F) || isInStagingFile(*F); });
    for (Function *F : Graph.Launchers)
      declareLocalArrays(*F);

    // A lazy copy must be made before its original changes, so some are made in advance and never used.
    for (Function *F : InPlace)
      if (canBeCopied(*F))
        Spares[F] = copy(*F);
    for (Function *F : InPlace)
      rewrite(*F, /*IsCopy=*/false);
    rewriteCopies();
    explainReturns(InPlace);
    Explain = nullptr; // The remaining copies run only if another file calls them.
    for (Function *F : Entries)
      lazyCopyOf(*F);
    rewriteCopies();
    for (const auto &[F, Spare] : Spares)
      if (!Copies.contains(F))
        Spare->eraseFromParent();

    economise();
    for (const auto &[F, Copy] : Copies) {
      const bool IsEntered = Entries.contains(F);
      if (IsEntered || F->hasLinkOnceLinkage())
        Joints.addPrefix(*F, *Copy);
      if (Copy == F)
        continue;
      if (!launches(*F) && (!Graph.isLeaf(*F) || hasLoop(*F)))
        Joints.addWayBack(*F, *Copy);
      if (IsEntered && (!couldBeHandler(F) || Graph.Uncertain.contains(F)))
        Joints.addGate(*F, *Copy);
    }
    Joints.finish(Arrays, Options.Definitions ? *Options.Definitions : std::vector<abi::DefinitionHash>());
  }

  [[nodiscard]] bool isInStagingFile(const Function &F) const override { return Guarded.contains(originalOf(F)); }
  [[nodiscard]] bool launches(const Function &F) const override {
    return IsLazy && Graph.Launchers.contains(originalOf(F));
  }
  [[nodiscard]] bool mayLaunch(const Function &F) const override { return Graph.Uncertain.contains(originalOf(F)); }

  Function *lazyCopyOf(Function &F) override {
    Function &Original = *originalOf(F); // A copy of a recursive function may call itself.
    if (Function *Known = Copies.lookup(&Original))
      return Known;
    if (!Graph.needsGuards(Original))
      return Copies[&Original] = &Original;
    Function *Copy = Spares.lookup(&Original);
    Unrewritten.push_back(Copy ? Copy : copy(Original));
    return Copies[&Original] = Unrewritten.back();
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
        if (launches(*F) && Running.contains(F) && F->getName() != "main" && isa<ReturnInst>(Block.getTerminator()))
          explain(*Block.getTerminator(), F->isDiscardableIfUnused() ? Obstacle::LastLaunch : Obstacle::Return);
  }

  [[nodiscard]] Function *originalOf(const Function &F) const {
    return OriginalsOfCopies.lookup_or(&F, const_cast<Function *>(&F));
  }

  /// Whether code outside the file's lazy copies may call the function. Other files have their own inline functions.
  static bool isEntry(const Function &F) {
    return canBeCopied(F) && !F.hasAvailableExternallyLinkage() && F.getSection() != ".text.startup" &&
           !F.getName().starts_with("ferry.") && (!F.isDiscardableIfUnused() || F.hasAddressTaken());
  }

  static bool hasLoop(const Function &F) {
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
    FindFunctionBackedges(F, BackEdges);
    return !BackEdges.empty();
  }

  /// Most copies never run, and the back end's quick mode makes them nearly free. Full speed goes to small loops first.
  void economise() {
    SmallVector<std::pair<unsigned, Function *>> BySize;
    int64_t Budget = 0;
    for (const auto &[F, Copy] : Copies) {
      Budget += F->getInstructionCount();
      if (Copy != F && !Graph.Launchers.contains(F))
        BySize.emplace_back(Copy->getInstructionCount() * (hasLoop(*Copy) ? 1 : 8), Copy);
    }
    constexpr int64_t Always = 400;
    constexpr int64_t InFileThatLaunches = 20'000;
    constexpr int64_t Share = 10;
    Budget = (Budget / Share) + (Graph.Launchers.empty() ? Always : InFileThatLaunches);
    sort(BySize, [](const auto &A, const auto &B) {
      return std::pair(A.first, A.second->getName()) < std::pair(B.first, B.second->getName());
    });
    for (Function *Copy : make_second_range(BySize)) {
      Budget -= Copy->getInstructionCount();
      if (Budget < 0) {
        for (const Attribute::AttrKind Kind :
             {Attribute::AlwaysInline, Attribute::OptimizeForSize, Attribute::MinSize, Attribute::OptimizeForDebugging})
          Copy->removeFnAttr(Kind);
        Copy->addFnAttr(Attribute::NoInline);
        Copy->addFnAttr(Attribute::OptimizeNone);
      }
    }
  }

  Function *copy(Function &F) {
    ValueToValueMapTy Map;
    Function *Copy = CloneFunction(&F, Map);
    Copy->setName(F.getName() + ".lazy");
    dropHandlerEntry(*Copy);
    Copy->setComdat(nullptr);
    Copy->setLinkage(GlobalValue::InternalLinkage);
    dropMemoryPromises(*Copy);
    OriginalsOfCopies[Copy] = &F;
    if (mayLaunch(F) && !Graph.Launchers.contains(&F))
      declareLocalArrays(*Copy);
    return Copy;
  }

  void rewriteCopies() {
    while (!Unrewritten.empty())
      rewrite(*Unrewritten.pop_back_val(), /*IsCopy=*/true);
  }

  void rewrite(Function &F, bool IsCopy) {
    const PrettyStackTraceFormat Context("Ferry: making the transfers of %s lazy", F.getName().str().c_str());
    Analyses.invalidate(F, PreservedAnalyses::none());
    makeLazy(F, IsCopy, *this, Analyses);
  }

  Module &M;
  FunctionAnalysisManager &Analyses;
  const HostPassOptions &Options;
  std::function<void(const LazyRemark &)> Explain;
  SetVector<Function *> Guarded;
  HostCallGraph Graph;
  Gates Joints;
  MapVector<Function *, Function *> Spares, Copies;
  DenseMap<const Function *, Function *> OriginalsOfCopies;
  SmallVector<Function *> Unrewritten;
};

/// Bitcode may pass through the compiler again, and a released version's has no gates.
bool hasGuards(const Module &M) {
  return M.getNamedGlobal(Gates::Symbol) || M.getFunction("ferry_v1_launch_lazily") ||
         M.getFunction("ferry_v1_windows");
}

/// Runs first, so that the optimiser keeps the calls that `LazyTransfersPass` must recognise.
struct PreparePass : PassInfoMixin<PreparePass> {
  static PreservedAnalyses run(Module &M, ModuleAnalysisManager & /*Analyses*/) {
    if (hasGuards(M))
      return PreservedAnalyses::all();
    keepKnownCalls(M);
    encourageInlining(M);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

struct LazyTransfersPass : PassInfoMixin<LazyTransfersPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    if (hasGuards(M))
      return PreservedAnalyses::all();
    const auto IsRuntimes = [](const Function &F) { return F.isDeclaration() && F.getName().starts_with("ferry_v1_"); };
    const bool NeedsRuntime =
        any_of(M, [&](const Function &F) { return IsRuntimes(F) && !F.hasExternalWeakLinkage(); });
    ModuleRewriter(M, Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager(), Options, IsForLTO).run();
    // The guards run only if the runtime is there. Their calls take their addresses from where the test of that does.
    for (Function &F : M)
      if (!NeedsRuntime && IsRuntimes(F)) {
        F.setLinkage(GlobalValue::ExternalWeakLinkage);
        F.addFnAttr(Attribute::NonLazyBind);
        F.setDSOLocal(false);
      }
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  HostPassOptions Options;
  bool IsForLTO;
};

} // namespace

void addLazyTransfers(PassBuilder &Builder, const HostPassOptions &Options) {
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(PreparePass()); });
  Builder.registerOptimizerLastEPCallback(
      [Options](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase Phase) {
        Passes.addPass(LazyTransfersPass{.Options = Options, .IsForLTO = Phase != ThinOrFullLTOPhase::None});
      });
}

} // namespace ferry
