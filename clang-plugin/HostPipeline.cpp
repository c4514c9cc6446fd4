#include "HostPipeline.h"

#include "clang/Frontend/CompilerInstance.h"

#include "llvm/Passes/PassBuilder.h"

namespace ferry {

void addHostPasses(clang::CompilerInstance &Host, const Options & /*Chosen*/,
                   const std::shared_ptr<const Embedding> &Data) {
  Host.getCodeGenOpts().PassBuilderCallbacks.emplace_back([Data](llvm::PassBuilder &Builder) {
    Builder.registerPipelineStartEPCallback(
        [Data](llvm::ModulePassManager &Passes, llvm::OptimizationLevel) { Passes.addPass(EmbedPass(Data)); });
  });
}

} // namespace ferry
