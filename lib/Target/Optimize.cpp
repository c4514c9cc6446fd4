#include "Target/Optimize.h"

#include "Target/Approximations.h"
#include "Target/Effort.h"
#include "Target/Machine.h"
#include "Target/MathLibrary.h"
#include "Target/SourceLines.h"
#include "Target/WideConversions.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"

using namespace llvm;

namespace ferry {

static void runPasses(Module &M, TargetMachine &Machine, const PipelineTuningOptions &Tuning,
                      function_ref<void(PassBuilder &, ModulePassManager &)> Choose) {
  PassInstrumentationCallbacks Callbacks;
  limitEffort(Callbacks);
  TimeProfilingPassesHandler Timers; // These show each pass under -ftime-trace.
  Timers.registerCallbacks(Callbacks);
  PassBuilder Builder(&Machine, Tuning, std::nullopt, &Callbacks);
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  ModulePassManager Passes;
  Choose(Builder, Passes);
  Passes.run(M, Modules);
}

Error optimizeModule(Module &M, const Architecture &Arch, const ImageOptions &Options) {
  assert(&targetOf(M) == Arch.TheTarget && "the module was scheduled for another target");
  const std::unique_ptr<TargetMachine> Machine = createMachine(Arch, Options.Host);
  PipelineTuningOptions Tuning;
  Tuning.SLPVectorization = Arch.TheTarget->backEndSettings(Arch.Name, Options.Host).RunsSLPVectorizer;
  if (!Arch.TheTarget->traits().ParsedAs)
    M.setDataLayout(Machine->createDataLayout());
  completeSourceLines(M);

  return collectErrors(M.getContext(), [&]() -> Error {
    // Folding comes first, so that `pow(x, 2)` becomes a product rather than a call of the math library.
    runPasses(M, *Machine, Tuning, [](PassBuilder &Builder, ModulePassManager &Passes) {
      cantFail(Builder.parsePassPipeline(
          Passes, "globaldce,always-inline,function(sroa,early-cse,instcombine<no-verify-fixpoint>)"));
    });
    lowerMatrices(M, Arch, Options.MayShortenFloats);
    for (Function &F : M)
      useApproximations(F, *Arch.TheTarget);
    if (Error Failure = linkMathLibrary(M, Arch, Options.MathLibraries))
      return Failure;
    for (Function &F : M) {
      if (F.isDeclaration())
        continue;
      expandWideConversions(F);
      Arch.TheTarget->prepare(F);
      F.removeFnAttr("frame-pointer");
      F.addFnAttr("target-cpu", Machine->getTargetCPU());
      F.addFnAttr("target-features", Machine->getTargetFeatureString());
    }

    std::string Broken;
    if (raw_string_ostream Stream(Broken); verifyModule(M, &Stream))
      return createStringError("Ferry generated invalid code: " + Broken);
    // The pipeline "default<O3>" would ignore the tuning.
    runPasses(M, *Machine, Tuning, [](PassBuilder &Builder, ModulePassManager &Passes) {
      Passes = Builder.buildPerModuleDefaultPipeline(OptimizationLevel::O3);
    });
    return Error::success();
  });
}

} // namespace ferry
