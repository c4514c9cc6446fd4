#include "LazyRemarks.h"

#include "Host/LazyTransfers.h"
#include "Reporter.h"

#include "clang/CodeGen/CodeGenAction.h"
#include "clang/Frontend/CompilerInstance.h"

#include "llvm/Support/Path.h"

#include <set>

using namespace clang;

namespace ferry {
namespace {

constexpr const char *Mark = "ferry-explaining";

class Explainer {
public:
  explicit Explainer(DiagnosticsEngine &Engine) : Engine(Engine) {}

  void operator()(const LazyRemark &Remark) {
    // In the order of `Obstacle`.
    static constexpr auto Reasons = std::to_array<StringRef>({
        "'%0' is defined in another file",
        "Ferry cannot tell which function is called",
        "Ferry cannot tell what assembly or a special instruction touches",
        "an atomic operation may let another thread see the arrays",
        "a volatile access may let another thread see the arrays",
        "'%0' is not optimised",
        "'%0' is more code than Ferry follows",
        "the file has an allocation function of its own",
        "'%0' returns to code in another file",
        "'%0' returns, and Ferry sees no further launch in its caller",
    });
    const std::string Text =
        Remark.Why ? ("arrays come back from the device here, since " + Reasons[static_cast<size_t>(*Remark.Why)] +
                      "; 'ferry::preload' would keep them there")
                         .str()
                   : "this launch's arrays stay on the device until the host touches them";
    // Ferry's own functions return to the user's, whose return is told of.
    if (Remark.Why >= Obstacle::Return && !Remark.Where.empty() && isFerrys(Remark.Where.back().File))
      return;
    if (const SourceLocation Where = usersPlace(Remark.Where); Told.emplace(Where, Text).second)
      Engine.Report(Where, Engine.getDiagnosticIDs()->getCustomDiagID(DiagnosticIDs::Remark, Text + " [ferry-remark]"))
          << Remark.Subject;
  }

private:
  static bool isFerrys(StringRef File) {
    const StringRef Folder = llvm::sys::path::parent_path(File);
    return File.ends_with(".hpp") && (Folder.ends_with("include/ferry") || Folder.ends_with("include/ferry/detail"));
  }

  SourceLocation usersPlace(const CallChain &Chain) {
    SourceLocation Where;
    for (const SourceFrame &Frame : Chain) {
      Where = Reporter(Engine).locate(Frame);
      if (Where.isValid() && !isFerrys(Frame.File) && !Engine.getSourceManager().isInSystemHeader(Where))
        break;
    }
    return Where;
  }

  DiagnosticsEngine &Engine;
  std::set<std::pair<SourceLocation, std::string>> Told;
};

} // namespace

bool isExplaining(const CompilerInstance &Instance) { return Instance.getFrontendOpts().PluginArgs.contains(Mark); }

void explainLazyTransfers(CompilerInstance &Host) {
  CompilerInstance Again(std::make_shared<CompilerInvocation>(Host.getInvocation()));
  Again.getFrontendOpts().PluginArgs = {{Mark, {}}};
  Again.getFrontendOpts().AddPluginActions.clear();
  Again.getDependencyOutputOpts() = DependencyOutputOptions();
  Again.getDiagnosticOpts() = DiagnosticOptions();
  Again.getDiagnosticOpts().ShowCarets = false;
  Again.getDiagnosticOpts().IgnoreWarnings = true;
  Again.getDiagnosticOpts().Warnings = Host.getDiagnosticOpts().Warnings; // Some are errors unless turned off.
  CodeGenOptions &CodeGen = Again.getCodeGenOpts();
  CodeGen.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
  CodeGen.DebugColumnInfo = true;
  CodeGen.DebugCompilationDir = "."; // Keeps each file's name as it was given.
  CodeGen.DebugPrefixMap.clear();
  CodeGen.OptRecordFile.clear();
  CodeGen.PassBuilderCallbacks = {[&](llvm::PassBuilder &Builder) {
    addLazyTransfers(Builder, /*IsLazy=*/true, Explainer(Host.getDiagnostics()));
  }};

  Again.setVirtualFileSystem(Host.getVirtualFileSystemPtr());
  Again.createDiagnostics(new IgnoringDiagConsumer);
  EmitLLVMOnlyAction Action;
  Again.ExecuteAction(Action);
}

} // namespace ferry
