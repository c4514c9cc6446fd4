#include "Driver.h"

#include "BackEnd.h"
#include "Borrow/BorrowCheck.h"
#include "Dependencies.h"
#include "DeviceParse/DeviceInvocation.h"
#include "DeviceParse/DevicePass.h"
#include "Launches/HostManifest.h"
#include "Launches/Sequences.h"
#include "Launches/Signature.h"
#include "Pipeline.h"
#include "Schedule/Lower.h"
#include "Target/SourceLines.h"

#include "ferry/abi/encoding.hpp"

#include "clang/Basic/Module.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/TimeProfiler.h"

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
    if (!Report.failed())
      checkBorrows(Host.getASTContext(), Sites, Layouts, Chosen.Remarks, Report);
    if (!Manifest.kernels().empty()) {
      checkInput(Manifest.kernels().front().FirstLaunch);
      HostConstants Constants(Sites, Host.getASTContext());
      if (Chosen.Fuses && !OnlyChecking)
        ToFuse = {.Sites = Manifest.sites(), .Runs = findSequences(Sites)};
      llvm::SmallSetVector<abi::Family, 4> Families;
      for (const Architecture &Arch : Chosen.Architectures)
        Families.insert(Arch.Family);
      // Stopping at the first family with errors keeps them from being told once for each.
      for (const abi::Family Family : Families)
        if (!Report.failed())
          compileFor(Family, Manifest, Constants);
      if (Report.failed() && Host.getPreprocessor().isMacroDefined("_GLIBCXX_DEBUG"))
        Report.error(Message::DebugContainers, Manifest.kernels().front().FirstLaunch, {});
    }
    if (Report.failed() || OnlyChecking)
      return {};
    addDependencies(Host.getPreprocessor(), {});
    // With OpenMP's own offloading, Clang would leave the passes to a second process, which has none of this; and its
    // linker would take the images for its own.
    const bool OpenMPOffloads = !Host.getLangOpts().OMPTargetTriples.empty();
    if (OpenMPOffloads)
      Host.getCodeGenOpts().DisableLLVMPasses = false;
    const std::string Encoded = abi::encode(withRemappedPaths(Manifest.finish()));
    return {.Source = remapped(Input.getFile()),
            .Images = std::move(Images),
            .Manifest = Encoded,
            .Section = OpenMPOffloads ? ".ferry.images" : Embedding().Section,
            .Sites = static_cast<unsigned>(Sites.size()),
            .Extents = Manifest.extentCount()};
  }

private:
  /// As `__FILE__` would have it, so that `-ffile-prefix-map` keeps the build's folder out of the object.
  [[nodiscard]] std::string remapped(StringRef Path) const {
    SmallString<128> Result = Path;
    Host.getLangOpts().remapPathPrefix(Result);
    return Result.str().str();
  }

  [[nodiscard]] std::string debugPath(StringRef Path) const {
    SmallString<128> Result = Path;
    for (const auto &[From, To] : llvm::reverse(Host.getCodeGenOpts().DebugPrefixMap))
      if (llvm::sys::path::replace_path_prefix(Result, From, To))
        break;
    return Result.str().str();
  }

  [[nodiscard]] abi::Manifest withRemappedPaths(abi::Manifest Manifest) const {
    for (abi::CallSite &Call : Manifest.sites)
      Call.file = remapped(Call.file);
    for (abi::Target &Target : Manifest.targets)
      for (abi::Plan &Plan : Target.kernels) {
        for (abi::FaultSite &Fault : Plan.faults)
          Fault.file = remapped(Fault.file);
        for (abi::Access &Access : Plan.summary.accesses)
          Access.location = remapped(Access.location);
      }
    return Manifest;
  }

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

  std::vector<Kernel> pairKernels(ArrayRef<HostKernel> Wanted, DeviceUnit &Unit, llvm::Module &M, abi::Family Family) {
    std::vector<Kernel> Kernels;
    for (const HostKernel &OnHost : Wanted) {
      const DeviceEntry &Partner = Unit.Entries[OnHost.Key][OnHost.Twin];
      Kernel &K = Kernels.emplace_back(OnHost.Outline);
      K.Thread = M.getFunction(Partner.Thread);
      K.Body = M.getFunction(Partner.Body);
      K.DeviceRoot = Partner.Root;
      K.Files = &Unit.Files;
      K.ChecksBounds = Chosen.ChecksBounds;
      K.Coarsens = Chosen.Coarsens;
      K.ThinsBarriers = Chosen.ThinsBarriers;
      K.WantsRemarks = Chosen.Remarks && Family == Chosen.Architectures.front().Family;
    }
    return Kernels;
  }

  void compileFor(abi::Family Family, HostManifest &Manifest, HostConstants &Constants) {
    const bool IsShared = Family == abi::Family::cpu && Shared;
    std::unique_ptr<DeviceUnit> Unit =
        IsShared ? std::move(Shared) : runDevicePass(Host, Family, Chosen, Manifest.kernels(), Constants, Report);
    if (!Unit)
      return;
    compileModule(*Unit, IsShared ? *Unit->ForCpu : *Unit->Module, Family, Manifest);
    if (Report.failed())
      llvm::BuryPointer(std::move(Unit)); // A back end may have left it in any state.
    else if (Unit->ForCpu)
      Shared = std::move(Unit);
  }

  void compileModule(DeviceUnit &Unit, llvm::Module &M, abi::Family Family, HostManifest &Manifest) {
    const llvm::TimeTraceScope Timer("Ferry: kernels", familyName(Family));
    std::vector<Kernel> Kernels = pairKernels(Manifest.kernels(), Unit, M, Family);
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

    if (Host.getCodeGenOpts().getDebugInfo() <= llvm::codegenoptions::LocTrackingOnly)
      llvm::StripDebugInfo(M);
    else
      placeSourceFiles(M, Host.getCodeGenOpts().DebugCompilationDir, [&](StringRef Path) { return debugPath(Path); });
    Manifest.addTarget(Family, Kernels, lowerKernels(M, Kernels, Family, ToFuse));
    for (const Architecture &Arch : Chosen.Architectures)
      if (llvm::Error Failure =
              Arch.Family == Family && !Report.failed() ? addImages(M, Arch, Manifest) : llvm::Error::success())
        Report.error(Message::Toolchain, {}, {}, Arch.Name, llvm::toString(std::move(Failure)));
  }

  /// A fused entry counts among those of its last kernel.
  [[nodiscard]] std::vector<std::vector<std::string>> entriesOfEachKernel(const HostManifest &Manifest) const {
    std::vector<std::vector<std::string>> Entries;
    for (uint32_t Number = 0; Number < Manifest.kernels().size(); ++Number)
      Entries.push_back(
          {abi::kernel_symbol(Number, abi::Variant::general), abi::kernel_symbol(Number, abi::Variant::tuned)});
    for (const auto &[Number, Run] : llvm::enumerate(ToFuse.Runs)) {
      const auto Parts = llvm::map_range(Run, [&](uint32_t Call) { return Manifest.sites()[Call].plan; });
      Entries[*llvm::max_element(Parts)].push_back(abi::fusion_symbol(Number));
    }
    return Entries;
  }

  /// Reports a failure that a kernel causes, and returns any other.
  llvm::Error addImages(const llvm::Module &Lowered, const Architecture &Arch, const HostManifest &Manifest) {
    const llvm::TimeTraceScope Timer("Ferry: image", Arch.Name);
    const ImageOptions Settings{.Host = hostMachineOf(Host.getTarget()),
                                .MathLibraries = Chosen.MathLibraries,
                                .RunPtxas = Chosen.RunsPtxas,
                                .BatchChecks = Chosen.BatchesChecks,
                                .KeepIR = !Chosen.KeepDirectory.empty()};
    BackEnd Compiler(Host.getDiagnostics(), Arch, Settings);
    Expected<CompiledImages> Compiled = Compiler.compile(Lowered);
    if (!Compiled) {
      const std::optional<size_t> Culprit = Compiler.blame(Lowered, entriesOfEachKernel(Manifest));
      if (!Culprit)
        return Compiled.takeError();
      const HostKernel &K = Manifest.kernels()[*Culprit];
      Report.error(Message::BackEndFailure, K.Definition, launchedAt(K.FirstLaunch), K.Outline.Plan.name, Arch.Name,
                   llvm::toString(Compiled.takeError()));
      return llvm::Error::success();
    }
    for (const Image &Built : Compiled->Images) {
      Images += packImage(Built, Arch, Settings.Host, remapped(Input.getFile()));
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
  FusionChoice ToFuse;
  std::string Images;
  std::unique_ptr<DeviceUnit> Shared; ///< NVIDIA's pass, if it also serves the CPU device.
};

} // namespace

Embedding compileLaunches(CompilerInstance &Host, const Options &Chosen, ArrayRef<const FunctionDecl *> Declared) {
  return Driver(Host, Chosen).run(Declared);
}

} // namespace ferry
