#include "DeviceParse/DeviceHeader.h"

#include "DeviceParse/DeviceInvocation.h"
#include "DeviceParse/HostWatch.h"
#include "DeviceParse/Precompiled.h"
#include "Sources/KernelSources.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/LockFileManager.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Support/xxhash.h"

using namespace clang;

namespace ferry {
namespace {

class PrecompileAction : public GeneratePCHAction {
public:
  PrecompileAction(const Preprocessor &Host, std::string Before) : Host(Host), Before(std::move(Before)) {}

  bool BeginSourceFileAction(CompilerInstance &Device) override {
    Preprocessor &Macros = Device.getPreprocessor();
    Macros.setPredefines(Macros.getPredefines() + Before);
    hideOpenMPFromItsHeader(Macros);
    return GeneratePCHAction::BeginSourceFileAction(Device);
  }

protected:
  bool shouldEraseOutputFiles() override {
    const CompilerInstance &Device = getCompilerInstance();
    return GeneratePCHAction::shouldEraseOutputFiles() || testsDeviceMacros(Device.getPreprocessor()) ||
           findShadowedHeader(Host, Device.getSourceManager());
  }

private:
  const Preprocessor &Host;
  std::string Before;
};

} // namespace

/// The files that share the host's header may still differ in what the name is made from.
static std::string headerPathFor(StringRef Hosts, const CompilerInvocation &Device) {
  std::set<std::string> Settings = {std::to_string(FPOptions(Device.getLangOpts()).getAsOpaqueInt())};
  for (const auto &[Macro, IsUndefined] : Device.getPreprocessorOpts().Macros)
    Settings.insert((IsUndefined ? "-U" : "-D") + Macro);
  const StringRef Processor = StringRef(Device.getTargetOpts().Triple).split('-').first;
  return (Hosts + ".ferry-" + Processor + "-" + llvm::utohexstr(llvm::xxh3_64bits(llvm::join(Settings, " ")))).str();
}

static void precompile(CompilerInstance &Host, const CompilerInvocation &Settings, const std::string &Path) {
  const llvm::TimeTraceScope Timer("Ferry: precompile", Path);
  const PrecompiledSource Source = precompiledSource(Host.getPreprocessor(), Settings.getPreprocessorOpts());
  CompilerInstance Device(std::make_shared<CompilerInvocation>(Settings));
  switchInput(Device.getInvocation(), Source.File);
  Device.getFrontendOpts().OutputFile = Path;
  Device.getFrontendOpts().UseTemporary = Device.getFrontendOpts().IncludeTimestamps = true;
  Device.getLangOpts().IsHeaderFile = Device.getLangOpts().PCHInstantiateTemplates = true;
  Device.setVirtualFileSystem(Host.getVirtualFileSystemPtr());
  Device.createDiagnostics(new IgnoringDiagConsumer);
  PrecompileAction Action(Host.getPreprocessor(), Source.Before);
  Device.ExecuteAction(Action);
}

std::string precompiledForDevice(CompilerInstance &Host, const CompilerInvocation &Device) {
  namespace fs = llvm::sys::fs;
  const std::string &Hosts = Host.getPreprocessorOpts().ImplicitPCHInclude;
  fs::file_status Original;
  if (Hosts.empty() || fs::status(Hosts, Original))
    return "";
  const std::string Path = headerPathFor(Hosts, Device);
  fs::file_status Made;
  const auto IsCurrent = [&] {
    return !fs::status(Path, Made) && Made.getLastModificationTime() >= Original.getLastModificationTime();
  };
  if (!IsCurrent()) {
    llvm::LockFileManager Lock(Path);
    const std::optional<bool> IsOurs = llvm::expectedToOptional(Lock.tryLock());
    if (IsOurs == false) {
      std::ignore = Lock.waitForUnlockFor(std::chrono::minutes(2));
    } else if (IsOurs && !IsCurrent()) {
      precompile(Host, Device, Path);
      if (!IsCurrent()) // An empty file spares the other compilations the attempt.
        llvm::consumeError(llvm::writeToOutput(Path, [](raw_ostream &) { return llvm::Error::success(); }));
    }
  }
  return IsCurrent() && Made.getSize() > 0 ? Path : "";
}

} // namespace ferry
