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
#include "Schedule/BatchChecks.h"
#include "Schedule/Fusion.h"
#include "Target/Emit.h"
#include "Target/Optimize.h"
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
        Sequences = findSequences(Sites);
      llvm::SmallSetVector<const Target *, 4> Targets;
      for (const Architecture &Arch : Chosen.Architectures)
        Targets.insert(Arch.TheTarget);
      // Stopping at the first family with errors keeps them from being told once for each.
      for (const Target *For : Targets)
        if (!Report.failed())
          compileFor(*For, Manifest, Constants);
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

  std::vector<Kernel> pairKernels(ArrayRef<HostKernel> Wanted, DeviceUnit &Unit, llvm::Module &M, const Target &For) {
    std::vector<Kernel> Kernels;
    for (const HostKernel &OnHost : Wanted) {
      const DeviceEntry &Partner = Unit.Entries[OnHost.Key][OnHost.Twin];
      Kernel &K = Kernels.emplace_back(OnHost.Outline);
      K.Thread = M.getFunction(Partner.Thread);
      K.Body = M.getFunction(Partner.Body);
      K.DeviceRoot = Partner.Root;
      K.Files = &Unit.Files;
      K.ChecksBounds = Chosen.ChecksBounds;
      K.WantsRemarks = Chosen.Remarks && &For == Chosen.Architectures.front().TheTarget;
    }
    return Kernels;
  }

  void compileFor(const Target &For, HostManifest &Manifest, HostConstants &Constants) {
    const bool IsShared = For.traits().isHost() && Shared;
    std::unique_ptr<DeviceUnit> Unit =
        IsShared ? std::move(Shared) : runDevicePass(Host, For, Chosen, Manifest.kernels(), Constants, Report);
    if (!Unit)
      return;
    compileModule(*Unit, IsShared ? *Unit->ForCpu : *Unit->Module, For, Manifest);
    if (Report.failed())
      llvm::BuryPointer(std::move(Unit)); // A back end may have left it in any state.
    else if (Unit->ForCpu)
      Shared = std::move(Unit);
  }

  void compileModule(DeviceUnit &Unit, llvm::Module &M, const Target &For, HostManifest &Manifest) {
    const llvm::TimeTraceScope Timer("Ferry: kernels", For.traits().Description);
    std::vector<Kernel> Kernels = pairKernels(Manifest.kernels(), Unit, M, For);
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
    const std::vector<ScheduledKernel> Scheduled = scheduleKernels(M, Kernels, Chosen.Schedule);
    if (!ToFuse)
      ToFuse = chooseFusions(Scheduled, Manifest.sites(), Sequences);
    std::vector<abi::Fusion> Fusions = fuseKernels(M, Scheduled, Manifest.sites(), *ToFuse, Chosen.Schedule);
    const auto Entries = entriesOfEachKernel(Scheduled, Fusions, Manifest.sites());
    for (const auto &[K, Done] : llvm::zip(Kernels, Scheduled))
      K.Plan = Done.Plan;
    Manifest.addTarget(For.traits().Family, Kernels, std::move(Fusions));
    for (const Architecture &Arch : Chosen.Architectures)
      if (llvm::Error Failure = Arch.TheTarget == &For && !Report.failed() ? addImages(M, Arch, Manifest, Entries)
                                                                           : llvm::Error::success())
        Report.error(Message::Toolchain, {}, {}, Arch.Name, llvm::toString(std::move(Failure)));
  }

  /// A fused entry counts among those of its last kernel.
  static std::vector<std::vector<std::string>>
  entriesOfEachKernel(ArrayRef<ScheduledKernel> Kernels, ArrayRef<abi::Fusion> Fusions, ArrayRef<abi::CallSite> Sites) {
    std::vector<std::vector<std::string>> Entries(Kernels.size());
    for (const auto &[Number, K] : llvm::enumerate(Kernels))
      for (const abi::Variant &Variant : K.Plan.variants)
        Entries[Number].push_back(Variant.symbol);
    for (const abi::Fusion &Fused : Fusions) {
      const auto Parts = llvm::map_range(Fused.sites, [&](uint32_t Call) { return Sites[Call].plan; });
      for (const abi::Variant &Variant : Fused.plan.variants)
        Entries[*llvm::max_element(Parts)].push_back(Variant.symbol);
    }
    return Entries;
  }

  /// Reports a failure that a kernel causes, and returns any other.
  llvm::Error addImages(const llvm::Module &Lowered, const Architecture &Arch, const HostManifest &Manifest,
                        ArrayRef<std::vector<std::string>> Entries) {
    const llvm::TimeTraceScope Timer("Ferry: image", Arch.Name);
    const ImageOptions Settings{.Host = hostMachineOf(Host.getTarget()),
                                .MathLibraries = Chosen.MathLibraries,
                                .RunsAssembler = Chosen.RunsPtxas};
    std::string KeptIR;
    const auto BuildImages = [&](llvm::Module &M) -> Expected<std::vector<Image>> {
      if (llvm::Error Failure = optimizeModule(M, Arch, Settings))
        return Failure;
      batchChecks(M, Chosen.Schedule);
      Arch.TheTarget->finish(M, Arch.Name);
      if (!Chosen.KeepDirectory.empty())
        llvm::raw_string_ostream(KeptIR) << M;
      return emitImages(M, Arch, Settings);
    };
    BackEnd Compiler(Host.getDiagnostics(), BuildImages);
    Expected<std::vector<Image>> Compiled = Compiler.compile(Lowered);
    if (!Compiled) {
      const std::optional<size_t> Culprit = Compiler.blame(Lowered, Entries);
      if (!Culprit)
        return Compiled.takeError();
      const HostKernel &K = Manifest.kernels()[*Culprit];
      Report.error(Message::BackEndFailure, K.Definition, launchedAt(K.FirstLaunch), K.Outline.Plan.name, Arch.Name,
                   llvm::toString(Compiled.takeError()));
      return llvm::Error::success();
    }
    for (const Image &Built : *Compiled) {
      Images += packImage(Built, Arch, Settings.Host, remapped(Input.getFile()));
      if (llvm::Error Failure = keep(Arch, Built.Extension, Built.Bytes))
        return Failure;
    }
    return keep(Arch, "ll", KeptIR);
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
  std::vector<SiteRun> Sequences;
  std::optional<std::vector<SiteRun>> ToFuse; ///< The first target chooses these for all.
  std::string Images;
  std::unique_ptr<DeviceUnit> Shared; ///< NVIDIA's pass, if it also serves the CPU device.
};

} // namespace

Embedding compileLaunches(CompilerInstance &Host, const Options &Chosen, ArrayRef<const FunctionDecl *> Declared) {
  return Driver(Host, Chosen).run(Declared);
}

} // namespace ferry
