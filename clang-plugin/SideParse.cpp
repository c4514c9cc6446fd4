#include "SideParse.h"

#include "clang/Frontend/CompilerInstance.h"

using namespace clang;

namespace ferry {

static constexpr const char *SideParseMark = "ferry-side-parse";

std::unique_ptr<CompilerInstance> sideParseOf(CompilerInstance &Host) {
  auto Again = std::make_unique<CompilerInstance>(std::make_shared<CompilerInvocation>(Host.getInvocation()));
  Again->getFrontendOpts().PluginArgs = {{SideParseMark, {}}};
  Again->getFrontendOpts().AddPluginActions.clear();
  Again->getDependencyOutputOpts() = DependencyOutputOptions();
  Again->getDiagnosticOpts() = DiagnosticOptions();
  Again->getDiagnosticOpts().ShowCarets = false;
  Again->getDiagnosticOpts().IgnoreWarnings = true;
  Again->getDiagnosticOpts().Warnings = Host.getDiagnosticOpts().Warnings; // Some are errors unless turned off.
  Again->setVirtualFileSystem(Host.getVirtualFileSystemPtr());
  Again->createDiagnostics(new IgnoringDiagConsumer);
  return Again;
}

bool isSideParse(const CompilerInstance &Instance) {
  return Instance.getFrontendOpts().PluginArgs.contains(SideParseMark);
}

} // namespace ferry
