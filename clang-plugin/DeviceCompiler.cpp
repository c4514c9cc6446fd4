#include "DeviceCompiler.h"

#include "BackEnd.h"
#include "DeviceParse/DeviceInvocation.h"
#include "DeviceParse/DevicePass.h"
#include "Launches/Sequences.h"
#include "Pipeline.h"
#include "Target/Emit.h"
#include "Target/SourceLines.h"

#include "clang/Frontend/CompilerInstance.h"

#include "Sources/KernelSources.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/TimeProfiler.h"

using namespace clang;

namespace ferry {

bool isOnlyChecking(const CompilerInstance &Host) {
  return Host.getFrontendOpts().ProgramAction == frontend::ParseSyntaxOnly;
}

std::string remappedPath(const CompilerInstance &Host, StringRef Path) {
  SmallString<128> Result = Path;
  Host.getLangOpts().remapPathPrefix(Result);
  return Result.str().str();
}

/// The symbols of each kernel's entries. A fused entry counts among those of its last kernel, and an
/// understudy's among those of the kernel that has it.
static std::vector<std::vector<std::string>> entriesOfEachKernel(const ScheduledModule &Scheduled,
                                                                 const HostManifest &Manifest) {
  std::vector<std::vector<std::string>> Entries(Manifest.kernels().size());
  for (auto [Number, Own] : llvm::enumerate(Entries))
    for (uint32_t Plan = Number; Plan != abi::none; Plan = Scheduled.Plans[Plan].understudy)
      for (const abi::Variant &Variant : Scheduled.Plans[Plan].variants)
        Own.push_back(Variant.symbol);
  for (const abi::Fusion &Fused : Scheduled.Fusions) {
    const auto Parts = llvm::map_range(Fused.sites, [&](uint32_t Call) { return Manifest.sites()[Call].plan; });
    for (const abi::Variant &Variant : Fused.plan.variants)
      Entries[*llvm::max_element(Parts)].push_back(Variant.symbol);
  }
  return Entries;
}

namespace {

class DeviceCompiler {
public:
  DeviceCompiler(CompilerInstance &Host, const Options &Chosen, ArrayRef<Site> Sites, HostManifest &Manifest,
                 Reporter &Report)
      : Host(Host), Chosen(Chosen), Manifest(Manifest), Report(Report), Constants(Sites, Host.getASTContext()),
        Source(Host.getFrontendOpts().Inputs.front().getFile()), Settings(Chosen.Pipeline) {
    Settings.WantsRemarks = Chosen.Remarks;
    Settings.KeepsSourceLines = Host.getCodeGenOpts().getDebugInfo() > llvm::codegenoptions::LocTrackingOnly;
    Settings.Images.Host = hostMachineOf(Host.getTarget());
    Settings.Schedule.Reshapes &= Chosen.Remarks || !isOnlyChecking(Host);
    if (Chosen.Pipeline.Schedule.Fuses && !isOnlyChecking(Host))
      Sequences = findSequences(Sites);
  }

  std::string run() {
    llvm::SmallSetVector<const Target *, 4> Targets;
    for (const Architecture &Arch : Chosen.Architectures)
      Targets.insert(Arch.TheTarget);
    // Errors and remarks are much the same for all targets, so the user hears only the first target's.
    for (const Target *For : Targets) {
      if (!Report.failed())
        compileFor(*For);
      Settings.WantsRemarks = false;
    }
    return std::move(Images);
  }

private:
  void compileFor(const Target &For) {
    const bool IsShared = Shared && Shared->Copies.contains(&For);
    std::unique_ptr<DeviceUnit> Unit = IsShared ? std::move(Shared) : parseFor(For);
    if (!Unit)
      return;
    const llvm::TimeTraceScope Timer("Ferry: kernels", For.traits().Description);
    for (const auto &[File, Parsed] : Unit->Sources)
      if (!Fused && !Parsed.Borrowed.empty() && !isOnlyChecking(Host)) // This is the first target.
        Manifest.addBorrowed(describeBorrowed(Host, File, Parsed.Borrowed));
    DeviceModule Device = pairKernels(*Unit, IsShared ? *Unit->Copies.at(&For) : *Unit->Module);
    if (prove(Device) && !isOnlyChecking(Host))
      generateCode(Device, For);
    if (Report.failed())
      llvm::BuryPointer(std::move(Unit)); // A back end may have left it in any state.
    else if (!Unit->Copies.empty())
      Shared = std::move(Unit);
  }

  /// A parse's errors belong to no one kernel, so they spare either all calls or none.
  std::unique_ptr<DeviceUnit> parseFor(const Target &For) {
    std::vector<OptionalCall> Optional;
    if (llvm::none_of(Manifest.kernels(), [](const HostKernel &K) { return K.Optional.empty(); }))
      for (const HostKernel &K : Manifest.kernels())
        llvm::append_range(Optional, K.Optional);
    const auto Sparing = Report.sparing(Optional);
    return runDevicePass(Host, For, Chosen, Manifest.kernels(), Constants, Report);
  }

  /// Joins what the host knows of each kernel with its code in the device's module.
  DeviceModule pairKernels(DeviceUnit &Unit, llvm::Module &M) {
    DeviceModule Device{.IR = &M, .Files = Unit.Files, .Sites = Manifest.sites(), .Sequences = Sequences};
    for (const HostKernel &OnHost : Manifest.kernels()) {
      const DeviceEntry &Partner = Unit.Entries[OnHost.Key][OnHost.Twin];
      Device.Kernels.push_back(
          {.Signature = OnHost.Signature,
           .Code = {.Thread = M.getFunction(Partner.Thread), .Body = M.getFunction(Partner.Body)}});
      Device.Kernels.back().Signature.DeviceRoot = Partner.Root;
    }
    Manifest.addresses().add(Unit.Variables, Unit.Targets, Unit.Layouts, Device.Kernels);
    return Device;
  }

  /// Returns whether all kernels are accepted.
  bool prove(DeviceModule &Device) {
    for (const auto &[Result, OnHost] : llvm::zip(proveKernels(Device, Settings), Manifest.kernels())) {
      const auto Sparing = Report.sparing(OnHost.Optional);
      if (!Result.Found.empty())
        Report.finding(Result.Found.mostTelling(), OnHost.FirstLaunch, OnHost.Signature.isFerrys());
      for (const Remark &Told : Result.Remarks)
        Report.remark(Told, OnHost.FirstLaunch);
    }
    return !Report.failed();
  }

  void generateCode(const DeviceModule &Device, const Target &For) {
    if (Settings.KeepsSourceLines)
      placeSourceFiles(*Device.IR, Host.getCodeGenOpts().DebugCompilationDir,
                       [&](StringRef Path) { return debugPath(Path); });

    const ScheduledModule Scheduled = scheduleModule(Device, Fused, Settings);
    Fused = Scheduled.Fused;
    Manifest.addTarget({.family = For.traits().Family, .kernels = Scheduled.Plans, .fusions = Scheduled.Fusions},
                       Device.Kernels);
    for (const Architecture &Arch : architecturesFor(*Device.IR))
      if (Arch.TheTarget == &For && !Report.failed())
        if (llvm::Error Failure = addImages(*Device.IR, Scheduled, Arch))
          Report.error(Message::Toolchain, {}, {}, Arch.Name, llvm::toString(std::move(Failure)));
  }

  [[nodiscard]] std::vector<Architecture> architecturesFor(const llvm::Module &M) const {
    std::vector<Architecture> All = Chosen.Architectures;
    if (multipliesTiles(M))
      for (const Architecture &Arch : Chosen.Architectures)
        for (const StringRef Name : Arch.TheTarget->betterForMatrices(Arch.Name))
          if (const Architecture Better{Arch.TheTarget, Name.str()}; !llvm::is_contained(All, Better))
            All.push_back(Better);
    return All;
  }

  /// Reports a failure that a kernel causes, and returns any other.
  llvm::Error addImages(const llvm::Module &M, const ScheduledModule &Scheduled, const Architecture &Arch) {
    const llvm::TimeTraceScope Timer("Ferry: image", Arch.Name);
    std::string FinalIR;
    const auto BuildImages = [&](llvm::Module &Copy) {
      return compileImages(Copy, Arch, Settings, Chosen.KeepDirectory.empty() ? nullptr : &FinalIR);
    };
    BackEnd Compiler(Host.getDiagnostics(), BuildImages);
    Expected<std::vector<Image>> Compiled = Compiler.compile(M);
    if (!Compiled) {
      Settings.Dumps.clear(); // The search for the culprit compiles parts of the module many times.
      const std::optional<size_t> Culprit = Compiler.blame(M, entriesOfEachKernel(Scheduled, Manifest));
      if (!Culprit)
        return Compiled.takeError();
      const HostKernel &K = Manifest.kernels()[*Culprit];
      const auto Sparing = Report.sparing(K.Optional);
      Report.error(Message::BackEndFailure, K.Definition, launchedAt(K.FirstLaunch), K.Signature.Name, Arch.Name,
                   llvm::toString(Compiled.takeError()));
      return llvm::Error::success();
    }
    for (const Image &Built : *Compiled) {
      Images += packImage(Built, Arch, Settings.Images.Host, remappedPath(Host, Source));
      const std::string Stem = Built.Entry.empty() ? "" : Built.Entry + ".";
      if (llvm::Error Failure = keep(Arch, Stem + Built.Extension.str(), Built.Bytes))
        return Failure;
    }
    return keep(Arch, "ll", FinalIR);
  }

  /// Writes a file for the option `keep=`, if that is given.
  [[nodiscard]] llvm::Error keep(const Architecture &Arch, StringRef Extension, StringRef Bytes) const {
    if (Chosen.KeepDirectory.empty())
      return llvm::Error::success();
    if (const std::error_code Failure = llvm::sys::fs::create_directories(Chosen.KeepDirectory))
      return llvm::createFileError(Chosen.KeepDirectory, Failure);
    const std::string Path =
        (Chosen.KeepDirectory + "/" + llvm::sys::path::stem(Source) + "." + Arch.Name + "." + Extension).str();
    return llvm::writeToOutput(Path, [&](raw_ostream &Stream) { return Stream << Bytes, llvm::Error::success(); });
  }

  /// A path as the host's debug information has it, under `-fdebug-prefix-map`.
  [[nodiscard]] std::string debugPath(StringRef Path) const {
    SmallString<128> Result = Path;
    for (const auto &[From, To] : llvm::reverse(Host.getCodeGenOpts().DebugPrefixMap))
      if (llvm::sys::path::replace_path_prefix(Result, From, To))
        break;
    return Result.str().str();
  }

  CompilerInstance &Host;
  const Options &Chosen;
  HostManifest &Manifest;
  Reporter &Report;
  HostConstants Constants;
  StringRef Source;
  PipelineOptions Settings;
  std::vector<SiteRun> Sequences;
  std::optional<std::vector<SiteRun>> Fused; ///< The first target chooses these for all.
  std::unique_ptr<DeviceUnit> Shared;        ///< A GPU's parse, if it also serves other targets.
  std::string Images;
};

} // namespace

std::string compileForDevices(CompilerInstance &Host, const Options &Chosen, ArrayRef<Site> Sites,
                              HostManifest &Manifest, Reporter &Report) {
  return DeviceCompiler(Host, Chosen, Sites, Manifest, Report).run();
}

} // namespace ferry
