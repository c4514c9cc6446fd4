#include "LazyRemarks.h"

#include "Host/LazyTransfers.h"
#include "Reporter.h"

#include "clang/CodeGen/CodeGenAction.h"
#include "clang/Frontend/CompilerInstance.h"

#include "SideParse.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace clang;

namespace ferry {
namespace {

class Explainer {
public:
  explicit Explainer(DiagnosticsEngine &Engine) : Engine(Engine) {}

  void operator()(const LazyRemark &Remark) {
    // In the order of `Obstacle`.
    static constexpr auto Reasons = std::to_array<StringRef>({
        "if '%0' was compiled without the plugin",
        "if the function that is called was compiled without the plugin",
        "since Ferry cannot tell what assembly or a special instruction touches",
        "if the program has other threads, which an atomic operation may let see them",
        "if the program has other threads, which a volatile access may let see them",
        "since Ferry cannot make a guarded copy of '%0'",
        "since the file has an allocation function of its own",
        "if '%0' returns to code that was compiled without the plugin",
        "since '%0' returns, and Ferry sees no further launch in its caller",
    });
    const std::string Text =
        Remark.Why ? ("arrays come back from the device here, " + Reasons[static_cast<size_t>(*Remark.Why)] +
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
    return File.ends_with(".hpp") &&
           (Folder.ends_with("include/ferry") || llvm::sys::path::parent_path(Folder).ends_with("include/ferry"));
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

void explainLazyTransfers(CompilerInstance &Host) {
  const std::unique_ptr<CompilerInstance> Again = sideParseOf(Host);
  CodeGenOptions &CodeGen = Again->getCodeGenOpts();
  CodeGen.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
  CodeGen.DebugColumnInfo = true;
  CodeGen.DebugCompilationDir = "."; // Keeps each file's name as it was given.
  CodeGen.DebugPrefixMap.clear();
  CodeGen.OptRecordFile.clear();
  CodeGen.PassBuilderCallbacks = {
      [&](llvm::PassBuilder &Builder) { addLazyTransfers(Builder, {.Explain = Explainer(Host.getDiagnostics())}); }};

  EmitLLVMOnlyAction Action;
  Again->ExecuteAction(Action);
}

} // namespace ferry
