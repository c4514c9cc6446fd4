#include "Driver.h"

#include "Borrow/BorrowCheck.h"
#include "Dependencies.h"
#include "DeviceCompiler.h"
#include "Launches/Algorithms.h"
#include "Launches/HostManifest.h"
#include "Launches/Signature.h"

#include "ferry/abi/encoding.hpp"

#include "clang/Basic/Module.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"

#include "llvm/Support/FileSystem.h"

using namespace clang;

namespace ferry {
namespace {

class Driver {
public:
  Driver(CompilerInstance &Host, const Options &Chosen)
      : Host(Host), Chosen(Chosen), Report(Host.getDiagnostics()), Layouts(Host.getSema(), Store),
        Input(Host.getFrontendOpts().Inputs.front()) {}

  Embedding run(ArrayRef<const FunctionDecl *> Declared) {
    std::vector<Site> Sites = withCalls(Host.getASTContext(), findSites(Host.getASTContext()));
    checkAlgorithms(Sites, Report);
    if (Chosen.OffloadsStandard)
      warnOfLibraryAlgorithms(Host.getASTContext(), Report);
    sendToHost(Report.takeSpared(), Sites);
    // An attempt ends when it finds calls that must run on the host. The next leaves them out.
    for (;;) {
      Embedding Data = attempt(Sites, Declared);
      if (!sendToHost(Report.takeSpared(), Sites) || Report.failed())
        return Data;
    }
  }

private:
  Embedding attempt(ArrayRef<Site> Sites, ArrayRef<const FunctionDecl *> Declared) {
    checkSignatures(Sites, Declared);
    if (Sites.empty() || Report.failed())
      return {};

    HostManifest Manifest(Host.getSema(), Sites, Layouts, Report);
    if (!Report.failed())
      checkBorrows(Host.getASTContext(), Sites, Layouts, Chosen.Remarks, Report);
    std::string Images;
    if (!Manifest.kernels().empty()) {
      checkInput(Manifest.kernels().front().FirstLaunch);
      Images = compileForDevices(Host, Chosen, Sites, Manifest, Report);
      if (Host.getDiagnostics().hasErrorOccurred() && Host.getPreprocessor().isMacroDefined("_GLIBCXX_DEBUG"))
        Report.error(Message::DebugContainers, Manifest.kernels().front().FirstLaunch, {});
    }
    if (Report.failed() || isOnlyChecking(Host))
      return {};
    addDependencies(Host.getPreprocessor(), {});
    // With OpenMP's own offloading, Clang would leave the host's passes to a second process, which does not have the
    // images. And OpenMP's linker would take any images in the usual section for its own.
    const bool OpenMPOffloads = !Host.getLangOpts().OMPTargetTriples.empty();
    if (OpenMPOffloads)
      Host.getCodeGenOpts().DisableLLVMPasses = false;
    const abi::Manifest Tables = withRemappedPaths(Manifest.finish());
    Embedding Data{.Source = remappedPath(Host, Input.getFile()),
                   .Images = std::move(Images),
                   .Manifest = abi::encode(Tables),
                   .Section = OpenMPOffloads ? ".ferry.images" : Embedding().Section,
                   .Sites = static_cast<unsigned>(Sites.size()),
                   .HasPointers = hasPointers(Tables)};
    Manifest.describeTables(Data);
    return Data;
  }

  static bool hasPointers(const abi::Manifest &Tables) {
    const auto Follows = [](const abi::Plan &Plan) {
      return llvm::any_of(Plan.leaves, [](const abi::Leaf &Leaf) { return Leaf.is_pointer || Leaf.is_level(); }) ||
             llvm::any_of(Plan.objects, [](const abi::Object &Object) { return Object.link == abi::Link::pointer; });
    };
    return llvm::any_of(Tables.stagings, Follows) || llvm::any_of(Tables.targets, [&](const abi::Target &Target) {
             return llvm::any_of(Target.kernels, Follows);
           });
  }

  [[nodiscard]] abi::Manifest withRemappedPaths(abi::Manifest Manifest) const {
    for (abi::CallSite &Call : Manifest.sites)
      Call.file = remappedPath(Host, Call.file);
    for (abi::Target &Target : Manifest.targets)
      for (abi::Plan &Plan : Target.kernels) {
        for (abi::FaultSite &Fault : Plan.faults)
          Fault.file = remappedPath(Host, Fault.file);
        for (abi::Access &Access : Plan.summary.accesses)
          Access.location = remappedPath(Host, Access.location);
      }
    return Manifest;
  }

  void checkSignatures(ArrayRef<Site> Sites, ArrayRef<const FunctionDecl *> Declared) {
    llvm::SmallPtrSet<const Decl *, 16> Checked;
    for (const Site &S : Sites)
      if (S.TheKind == Site::Kind::Mismatch || (S.TheKind == Site::Kind::Launch && Checked.insert(S.Request).second)) {
        const std::vector<OptionalCall> Optional = optionalCallsOf({S.Request}, Sites);
        const auto Sparing = Report.sparing(Optional);
        checkLaunch(S, Layouts, Report);
      }
    if (!Report.failed())
      for (const FunctionDecl *Kernel : Declared)
        checkParameters(*Kernel, {}, Layouts, Report);
  }

  void checkInput(SourceLocation Launch) {
    StringRef Unsupported;
    if (Input.getKind().isPreprocessed())
      Unsupported = "preprocessed source, as -save-temps gives it";
    else if (Host.getASTContext().getCurrentNamedModule())
      Unsupported = "a module unit";
    else if (Input.getKind().getFormat() == InputKind::Precompiled)
      Unsupported = "a precompiled header that is compiled to an object, as under -fpch-codegen";
    else if (!llvm::sys::fs::is_regular_file(Input.getFile()))
      Unsupported = "source from standard input or a pipe";
    if (!Unsupported.empty())
      Report.error(Message::UnsupportedInput, Launch, {}, Unsupported);
  }

  CompilerInstance &Host;
  const Options &Chosen;
  Reporter Report;
  LayoutStore Store;
  LayoutBuilder Layouts;
  const FrontendInputFile &Input;
};

} // namespace

Embedding compileLaunches(CompilerInstance &Host, const Options &Chosen, ArrayRef<const FunctionDecl *> Declared) {
  return Driver(Host, Chosen).run(Declared);
}

} // namespace ferry
