#include "Driver.h"

#include "Analysis/Analyze.h"
#include "Device/Image.h"
#include "Device/Lower.h"
#include "DeviceInvocation.h"
#include "DevicePass.h"
#include "HostManifest.h"
#include "Signature.h"

#include "ferry/abi/encoding.hpp"

#include "clang/Basic/Module.h"
#include "clang/Frontend/CompilerInstance.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace clang;

namespace ferry {
namespace {

class Driver {
public:
  Driver(CompilerInstance &Host, const Options &Chosen)
      : Host(Host), Chosen(Chosen), Report(Host.getDiagnostics()), Layouts(Host.getSema(), Store),
        Input(Host.getFrontendOpts().Inputs.front()),
        OnlyChecking(Host.getFrontendOpts().ProgramAction == frontend::ParseSyntaxOnly) {}

  Embedding run(ArrayRef<const FunctionDecl *> Declared) {
    const std::vector<Site> Sites = withCalls(Host.getASTContext(), findSites(Host.getASTContext()));
    checkSignatures(Sites, Declared);
    if (Sites.empty() || Report.failed())
      return {};

    HostManifest Manifest(Host.getSema(), Sites, Layouts, Report);
    if (!Manifest.kernels().empty()) {
      checkInput(Manifest.kernels().front().FirstLaunch);
      llvm::SmallSetVector<abi::Family, 4> Families;
      for (const Architecture &Arch : Chosen.Architectures)
        Families.insert(Arch.Family);
      // Stopping at the first family with errors keeps them from being told once for each.
      for (const abi::Family Family : Families)
        if (!Report.failed())
          compileFor(Family, Manifest);
    }
    if (Report.failed() || OnlyChecking)
      return {};
    const std::string Encoded = abi::encode(Manifest.finish());
    return {.Source = Input.getFile().str(),
            .Images = std::move(Images),
            .Manifest = Encoded,
            .Sites = static_cast<unsigned>(Sites.size()),
            .Extents = Manifest.extentCount()};
  }

private:
  void checkSignatures(ArrayRef<Site> Sites, ArrayRef<const FunctionDecl *> Declared) {
    llvm::SmallPtrSet<const Decl *, 16> Checked;
    for (const Site &S : Sites)
      if (S.TheKind == Site::Kind::Mismatch || (S.TheKind == Site::Kind::Launch && Checked.insert(S.Request).second))
        checkLaunch(S, Layouts, Report);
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
    else if (!llvm::sys::fs::is_regular_file(Input.getFile()))
      Unsupported = "source from standard input or a pipe";
    if (!Unsupported.empty())
      Report.error(Message::UnsupportedInput, Launch, {}, Unsupported);
  }

  std::vector<Kernel> pairKernels(ArrayRef<HostKernel> Wanted, DeviceUnit &Unit, abi::Family Family) {
    std::vector<Kernel> Kernels;
    for (const HostKernel &OnHost : Wanted) {
      const std::vector<DeviceEntry> &Partners = Unit.Entries[OnHost.Key];
      if (Partners.size() != OnHost.Twins) {
        Report.error(Message::NoPartner, OnHost.FirstLaunch, {}, familyName(Family));
        continue;
      }
      Kernel &K = Kernels.emplace_back(OnHost.Outline);
      K.Thread = Partners[OnHost.Twin].Thread;
      K.Body = Partners[OnHost.Twin].Body;
      K.DeviceRoot = Partners[OnHost.Twin].Root;
      K.Files = &Unit.Files;
      K.ChecksBounds = Chosen.ChecksBounds;
      K.WantsRemarks = Chosen.Remarks && Family == Chosen.Architectures.front().Family;
    }
    return Kernels;
  }

  void compileFor(abi::Family Family, HostManifest &Manifest) {
    const std::unique_ptr<DeviceUnit> Unit = runDevicePass(Host, Family, Chosen, Report);
    if (!Unit)
      return;
    std::vector<Kernel> Kernels = pairKernels(Manifest.kernels(), *Unit, Family);
    if (Report.failed())
      return;
    analyzeKernels(Kernels);
    for (const auto &[K, OnHost] : llvm::zip(Kernels, Manifest.kernels())) {
      if (!K.Findings.empty())
        Report.finding(*std::ranges::min_element(K.Findings, {}, &Finding::Kind), OnHost.FirstLaunch);
      else
        for (const Remark &Told : K.Remarks)
          Report.remark(Told, OnHost.FirstLaunch);
    }
    if (Report.failed() || OnlyChecking)
      return;

    lowerKernels(*Unit->Module, Kernels, Family);
    Manifest.addTarget(Family, Kernels);
    for (const Architecture &Arch : Chosen.Architectures)
      if (llvm::Error Failure = Arch.Family == Family ? addImages(*Unit->Module, Arch) : llvm::Error::success())
        Report.error(Message::Toolchain, {}, {}, Arch.Name, llvm::toString(std::move(Failure)));
  }

  llvm::Error addImages(const llvm::Module &Lowered, const Architecture &Arch) {
    const ImageOptions Settings{
        .Host = hostMachineOf(Host), .MathLibraries = Chosen.MathLibraries, .KeepIR = !Chosen.KeepDirectory.empty()};
    Expected<CompiledImages> Compiled = compileImages(Lowered, Arch, Settings);
    if (!Compiled)
      return Compiled.takeError();
    for (const Image &Built : Compiled->Images) {
      Images += packImage(Built, Arch, Settings.Host);
      if (llvm::Error Failure = keep(Arch, Built.Extension, Built.Bytes))
        return Failure;
    }
    return keep(Arch, "ll", Compiled->IR);
  }

  llvm::Error keep(const Architecture &Arch, StringRef Extension, StringRef Bytes) {
    if (Chosen.KeepDirectory.empty())
      return llvm::Error::success();
    if (const std::error_code Failure = llvm::sys::fs::create_directories(Chosen.KeepDirectory))
      return llvm::createFileError(Chosen.KeepDirectory, Failure);
    const std::string Path =
        (Chosen.KeepDirectory + "/" + llvm::sys::path::stem(Input.getFile()) + "." + Arch.Name + "." + Extension).str();
    return llvm::writeToOutput(Path, [&](raw_ostream &Stream) { return Stream << Bytes, llvm::Error::success(); });
  }

  CompilerInstance &Host;
  const Options &Chosen;
  Reporter Report;
  LayoutStore Store;
  LayoutBuilder Layouts;
  const FrontendInputFile &Input;
  bool OnlyChecking;
  std::string Images;
};

} // namespace

Embedding compileLaunches(CompilerInstance &Host, const Options &Chosen, ArrayRef<const FunctionDecl *> Declared) {
  return Driver(Host, Chosen).run(Declared);
}

} // namespace ferry
