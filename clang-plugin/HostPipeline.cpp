#include "HostPipeline.h"

#include "Host/LazyTransfers.h"
#include "Host/SignalHandlers.h"

#include "clang/Frontend/CompilerInstance.h"

#include "llvm/Passes/PassBuilder.h"

namespace ferry {

bool hasLazyTransfers(const clang::CompilerInstance &Host, const Options &Chosen) {
  return Chosen.IsLazy && Host.getCodeGenOpts().OptimizationLevel > 0;
}

void addHostPasses(clang::CompilerInstance &Host, const Options &Chosen, const std::shared_ptr<const Embedding> &Data) {
  Host.getCodeGenOpts().PassBuilderCallbacks.emplace_back(
      [Data, IsLazy = hasLazyTransfers(Host, Chosen)](llvm::PassBuilder &Builder) {
        Builder.registerPipelineStartEPCallback(
            [Data](llvm::ModulePassManager &Passes, llvm::OptimizationLevel) { Passes.addPass(EmbedPass(Data)); });
        Builder.registerOptimizerLastEPCallback([](llvm::ModulePassManager &Passes, llvm::OptimizationLevel,
                                                   llvm::ThinOrFullLTOPhase) { Passes.addPass(SignalHandlersPass()); });
        addLazyTransfers(Builder, {.IsLazy = IsLazy, .Definitions = {Data, &Data->Definitions}});
      });
}

} // namespace ferry
