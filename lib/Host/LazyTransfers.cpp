#include "Host/LazyTransfers.h"

#include "Host/KnownCalls.h"
#include "Host/LazyFunction.h"

#include "llvm/ADT/SetVector.h"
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

/// "log_state" for `log_state(int)`.
std::string plainName(const Value &Callee) {
  ItaniumPartialDemangler Demangler;
  std::string Mangled = Callee.getName().str();
  if (Demangler.partialDemangle(Mangled.c_str()) || !Demangler.isFunction())
    return Mangled;
  const std::unique_ptr<char, void (*)(void *)> Name(Demangler.getFunctionName(nullptr, nullptr), std::free);
  return Name.get();
}

class ModuleRewriter final : public LazyContext {
public:
  ModuleRewriter(Module &M, FunctionAnalysisManager &Analyses, const std::function<void(const LazyRemark &)> &Explain)
      : M(M), Analyses(Analyses), Explain(Explain) {}

  void run(Function &Launch) {
    addCallers(Launch);
    guessIndirectCallees();
    // Each is copied before it changes. A function with no launch never does.
    const SmallVector<Function *> Originals(Launchers.begin(), Launchers.end());
    for (Function *F : Originals)
      Launchers.insert(Spares[F] = copy(*F));
    for (Function *F : Originals)
      rewrite(*F, /*IsCopy=*/false);
    while (!Unrewritten.empty())
      rewrite(*Unrewritten.pop_back_val(), /*IsCopy=*/true);
    for (Function *F : Originals)
      if (!Copies.contains(F))
        Spares[F]->eraseFromParent();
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
    Explain(Remark);
  }

private:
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

  static Function *copy(Function &F) {
    ValueToValueMapTy Map;
    Function *Copy = CloneFunction(&F, Map);
    Copy->setName(F.getName() + ".lazy");
    Copy->setComdat(nullptr);
    Copy->setLinkage(GlobalValue::InternalLinkage);
    Copy->setAttributes(withoutMemoryPromises(Copy->getAttributes(), F.getContext(), F.arg_size()));
    return Copy;
  }

  void rewrite(Function &F, bool IsCopy) {
    const PrettyStackTraceFormat Context("Ferry: making the transfers of %s lazy", F.getName().str().c_str());
    makeLazy(F, IsCopy, *this, Analyses);
  }

  Module &M;
  FunctionAnalysisManager &Analyses;
  const std::function<void(const LazyRemark &)> &Explain;
  SetVector<Function *> Launchers;
  DenseMap<Function *, Function *> Spares, Copies;
  SmallVector<Function *> Unrewritten;
  unsigned Budget = 200'000; ///< The instructions that may yet be copied for functions with no launch.
};

/// Runs first, to keep what the other pass must recognise.
struct PreparePass : PassInfoMixin<PreparePass> {
  static PreservedAnalyses run(Module &M, ModuleAnalysisManager & /*Analyses*/) {
    if (!M.getFunction(LaunchFunction))
      return PreservedAnalyses::all();
    keepStreamCalls(M);
    return PreservedAnalyses::none();
  }
};

struct LazyTransfersPass : PassInfoMixin<LazyTransfersPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    Function *Launch = M.getFunction(LaunchFunction);
    if (!Launch || M.getFunction("ferry_v1_launch_lazily")) // Bitcode may pass through the compiler again.
      return PreservedAnalyses::all();
    ModuleRewriter(M, Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager(), Explain).run(*Launch);
    return PreservedAnalyses::none();
  }

  std::function<void(const LazyRemark &)> Explain;
};

} // namespace

void addLazyTransfers(PassBuilder &Builder, const std::function<void(const LazyRemark &)> &Explain) {
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(PreparePass()); });
  Builder.registerOptimizerLastEPCallback([Explain](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
    Passes.addPass(LazyTransfersPass{.Explain = Explain});
  });
}

} // namespace ferry
