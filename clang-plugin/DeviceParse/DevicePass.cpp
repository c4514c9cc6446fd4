#include "DeviceParse/DevicePass.h"

#include "DeviceParse/DeviceHeader.h"
#include "DeviceParse/DeviceInvocation.h"
#include "DeviceParse/Emitter.h"
#include "DeviceParse/HostTree.h"
#include "DeviceParse/HostWatch.h"
#include "DeviceParse/NeededFunctions.h"
#include "DeviceParse/Precompiled.h"
#include "Launches/HostManifest.h"
#include "Launches/NamedOperations.h"
#include "Sources/KernelSources.h"

#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Lex/Preprocessor.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace clang;

namespace ferry {

bool DeviceUnit::hasPartnerFor(const HostKernel &K) const {
  const auto Found = Entries.find(K.Key);
  return Found != Entries.end() && Found->second.size() == K.Twins;
}

void DeviceUnit::classify(ArrayRef<FileRead> Read, const UserCode &User) {
  for (const FileRead &File : Read)
    // Debug information drops a leading "./" from some names.
    for (const StringRef Name : {StringRef(File.Name), llvm::sys::path::remove_leading_dotslash(File.Name)}) {
      if (User.isFerryHeader(File.Name))
        Files.Ferry.insert(Name);
      else if (File.IsSystem)
        Files.System.insert(Name);
    }
}

namespace {

struct PassRequest {
  CompilerInstance &Host;
  const Target &For;
  const Options &Chosen;
  ArrayRef<HostKernel> Wanted;
  HostConstants &Constants;
  Reporter &Report;
  const NeededFunctions *Needed; ///< If it is null, the pass takes no shortcut.
  std::string Source;            ///< A file of `source=` to parse in place of the host's own, if any.
  std::set<std::string> Called;  ///< See `Uses::Called`. These are known from an earlier attempt.
};

/// Copies the module for each other target that is wanted and that it suits. It suits none if the source could tell
/// them apart, or if the code is tied to the GPU.
void shareParse(DeviceUnit &Unit, const Target &For, const Options &Chosen, const HostMachine &Host) {
  if (Unit.AskedAbout.contains(&For) || llvm::any_of(*Unit.Module, isTiedToTarget))
    return;
  for (const Target *Other : llvm::map_range(Chosen.Architectures, std::mem_fn(&Architecture::TheTarget))) {
    const bool IsCpu = Other->traits().isHost();
    if ((IsCpu ? !For.traits().ParseServesCpu : Other->traits().ParsedAs != &For) || Unit.AskedAbout.contains(Other))
      continue;
    llvm::Module &Copy = *(Unit.Copies[Other] = llvm::CloneModule(*Unit.Module));
    Copy.setTargetTriple(Other->triple(Host));
    if (IsCpu)
      Copy.setDataLayout(Host.Triple.computeDataLayout());
  }
}

/// Has Clang's code generator emit the launches and the device library. It leaves the unit without a module after an
/// error, or if a kernel needs a function whose body was skipped.
class DeviceConsumer : public MultiplexConsumer {
public:
  DeviceConsumer(CompilerInstance &Device, const PassRequest &Request, DeviceUnit &Unit,
                 std::unique_ptr<CodeGenerator> Owned)
      : MultiplexConsumer(std::move(Owned)), Device(Device), Request(Request), Unit(Unit),
        Generator(static_cast<CodeGenerator &>(*Consumers.front())),
        User(Device.getASTContext(), Request.Host.getASTContext()) {
    auto Tracker = std::make_unique<Choices>(Device.getPreprocessor(), Request.Host.getPreprocessor(), User);
    Chosen = Tracker.get();
    Device.getPreprocessor().addPPCallbacks(std::move(Tracker));
  }

  bool shouldSkipFunctionBody(Decl *D) override {
    const SourceManager &Sources = Device.getSourceManager();
    const SourceLocation Where = Sources.getExpansionLoc(D->getLocation());
    return Sources.isInSystemHeader(Where) && !User.isFerryHeader(Sources.getFilename(Where)) &&
           !Request.Needed->mayNeed(*D);
  }

  void HandleTranslationUnit(ASTContext &Context) override {
    instantiateNamedOperations(Device.getSema());
    if (Context.getDiagnostics().hasErrorOccurred())
      return;
    setInKernel(Context, true);
    Emitter Emit(Device.getSema(), Generator, User, Unit);
    const auto Accept = [&](UsedValues Used, const Uses &Kernels) {
      if (needsSkippedFunction(Used))
        return false;
      if (llvm::all_of(Request.Wanted, [&](const HostKernel &K) { return Unit.hasPartnerFor(K); }))
        Request.Constants.compare(Kernels, User, *Chosen, Request.For.traits().Description, Request.Report);
      return true;
    };
    if (Request.Source.empty())
      Emit.emitLaunches(Request.Wanted, Request.Called, {.Accept = Accept});
    else
      Emit.emitMissing(Request.Source);

    const std::vector<FileRead> Files = filesRead(Device);
    addDependencies(Request.Host.getPreprocessor(), Files);
    Unit.classify(Files, User);
    for (const Target *Known : allTargets())
      if (testsMacrosOf(*Known, Device.getPreprocessor()))
        Unit.AskedAbout.insert(Known);
  }

private:
  bool needsSkippedFunction(UsedValues Used) {
    return llvm::any_of(Used, [&](const llvm::Value *V) {
      const auto *F = dyn_cast<llvm::Function>(V);
      const auto *Source =
          F && F->empty() ? cast_or_null<FunctionDecl>(Generator.GetDeclForMangledName(F->getName())) : nullptr;
      const FunctionDecl *Definition = Source ? Source->getDefinition() : nullptr;
      return Definition && Definition->hasSkippedBody();
    });
  }

  CompilerInstance &Device;
  const PassRequest &Request;
  DeviceUnit &Unit;
  CodeGenerator &Generator;
  UserCode User;
  const Choices *Chosen; ///< The preprocessor owns it.
};

class DeviceAction : public ASTFrontendAction {
public:
  DeviceAction(const PassRequest &Request, DeviceUnit &Unit) : Request(Request), Unit(Unit) {}

  bool HasRun = false;

protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Device, StringRef /*File*/) override {
    hideOpenMPFromItsHeader(Device.getPreprocessor());
    return std::make_unique<DeviceConsumer>(Device, Request, Unit, CreateLLVMCodeGen(Device, "ferry", Unit.Context));
  }

  /// Loading a precompiled header replaces the predefined text, so that is added to only now.
  void ExecuteAction() override {
    Preprocessor &Macros = getCompilerInstance().getPreprocessor();
    const PrecompiledSource Source = precompiledSource(Request.Host.getPreprocessor(), Macros.getPreprocessorOpts());
    const bool IsLoaded = !Macros.getPreprocessorOpts().ImplicitPCHInclude.empty();
    Macros.setPredefines(Macros.getPredefines() + (IsLoaded ? Source.After : Source.whole()));
    HasRun = true;
    ASTFrontendAction::ExecuteAction();
  }

private:
  const PassRequest &Request;
  DeviceUnit &Unit;
};

/// Keeps the device pass's errors, with their notes, as plain data.
class ErrorKeeper : public DiagnosticConsumer {
public:
  struct Entry {
    SourceFrame Where;
    std::string Text;
  };
  std::vector<std::vector<Entry>> Errors;

  void HandleDiagnostic(DiagnosticsEngine::Level Level, const Diagnostic &Info) override {
    DiagnosticConsumer::HandleDiagnostic(Level, Info);
    if (Level >= DiagnosticsEngine::Error)
      Errors.emplace_back();
    if (Errors.empty())
      return;
    SmallString<128> Text;
    Info.FormatDiagnostic(Text);
    Entry &New = Errors.back().emplace_back(SourceFrame(), Text.str().str());
    if (Info.getLocation().isValid()) {
      const PresumedLoc Where = Info.getSourceManager().getPresumedLoc(Info.getLocation(), /*UseLineDirectives=*/false);
      New.Where = {.File = Where.getFilename(), .Line = Where.getLine(), .Column = Where.getColumn()};
    }
  }
};

void parseInto(DeviceUnit &Unit, const PassRequest &Request, ErrorKeeper &Keeper) {
  const llvm::TimeTraceScope Timer("Ferry: parse", Request.For.traits().Description);
  CompilerInstance &Host = Request.Host;
  CompilerInstance Device(deviceInvocation(Host.getInvocation(), Host.getPreprocessor(), Request.For, Request.Chosen));
  if (!Request.Source.empty()) {
    switchInput(Device.getInvocation(), Request.Source);
    Device.getPreprocessorOpts().Includes.emplace_back("ferry/contiguous.hpp"); // For the layouts of its variables.
  }
  const std::string Header = Request.Needed ? precompiledForDevice(Host, Device.getInvocation()) : "";
  Device.getPreprocessorOpts().ImplicitPCHInclude = Header;
  Device.getFrontendOpts().SkipFunctionBodies = Request.Needed != nullptr;
  Device.setVirtualFileSystem(Host.getVirtualFileSystemPtr());
  Device.createDiagnostics(&Keeper, /*ShouldOwnClient=*/false);
  DeviceAction Action(Request, Unit);
  Device.ExecuteAction(Action);
  if (!Header.empty() && !Action.HasRun) // Clang has refused it, as out of date or damaged.
    std::ignore = llvm::sys::fs::remove(Header);
  if (Header.empty() && Device.hasSourceManager() && Request.Source.empty())
    Unit.ShadowedHeader = findShadowedHeader(Host.getPreprocessor(), Device.getSourceManager());
}

std::unique_ptr<DeviceUnit> runOnce(const PassRequest &Request, ErrorKeeper &Keeper) {
  auto Unit = std::make_unique<DeviceUnit>();
  Unit->Context.setDiscardValueNames(true);
  parseInto(*Unit, Request, Keeper);
  return Unit;
}

/// One source may call another, which was parsed before that was known. That one is then parsed again.
void addSources(DeviceUnit &Unit, PassRequest Request, ErrorKeeper &Keeper) {
  const auto MayHelp = [&](const std::string &Source) {
    const auto Known = Unit.Sources.find(Source);
    return !llvm::sys::fs::equivalent(Source, Request.Host.getFrontendOpts().Inputs.front().getFile()) &&
           (Known == Unit.Sources.end() ? !Unit.Missing.empty() || !Unit.Targets.Called.empty()
                                        : llvm::any_of(Unit.Missing, [&](const std::string &Symbol) {
                                            return Known->second.Defines.contains(Symbol);
                                          }));
  };
  const std::vector<std::string> &Sources = Request.Chosen.Sources;
  Request.Needed = nullptr;
  for (auto Next = llvm::find_if(Sources, MayHelp); Next != Sources.end() && Keeper.Errors.empty();
       Next = llvm::find_if(Sources, MayHelp)) {
    Request.Source = *Next;
    parseInto(Unit, Request, Keeper);
  }
}

} // namespace

std::unique_ptr<DeviceUnit> runDevicePass(CompilerInstance &Host, const Target &For, const Options &Chosen,
                                          ArrayRef<HostKernel> Wanted, HostConstants &Constants, Reporter &Report) {
  const NeededFunctions Needed(Constants.ofKernels());
  PassRequest Request{Host, For, Chosen, Wanted, Constants, Report, &Needed};
  ErrorKeeper Keeper;
  std::unique_ptr<DeviceUnit> Unit = emitFromHostTree(Host, For, Chosen, Wanted);
  if (!Unit)
    Unit = runOnce(Request, Keeper);
  if (const std::optional<std::string> &Header = Unit->ShadowedHeader) {
    Report.error(Message::ShadowedHeader, Wanted.front().FirstLaunch, {}, *Header);
    return nullptr;
  }
  const auto LacksPartner = [&](const HostKernel &K) { return !Unit->hasPartnerFor(K); };
  // The first parse takes shortcuts, which may be the cause of any failure. So the second takes none.
  if (!Unit->Module || llvm::any_of(Wanted, LacksPartner)) {
    Request.Needed = nullptr;
    Keeper = ErrorKeeper();
    Unit = runOnce(Request, Keeper);
  }
  // A source's own indirect calls may have targets in the files that were parsed before it.
  while (Keeper.Errors.empty()) {
    const size_t Known = Unit->Targets.Called.size();
    addSources(*Unit, Request, Keeper);
    if (Unit->Targets.Called.size() == Known || !Keeper.Errors.empty() || Report.failed())
      break;
    Request.Called = Unit->Targets.Called;
    Request.Needed = nullptr;
    Unit = runOnce(Request, Keeper);
  }
  if (Keeper.Errors.empty()) {
    const HostMachine Machine = hostMachineOf(Host.getTarget());
    shareParse(*Unit, For, Chosen, Machine);
    Unit->Module->setTargetTriple(For.triple(Machine));
    for (const HostKernel &K : llvm::make_filter_range(Wanted, LacksPartner))
      Report.error(Message::NoPartner, K.FirstLaunch, {}, For.traits().Description);
    return Report.failed() ? nullptr : std::move(Unit);
  }

  // Only the first error is reported, since later ones tend to follow from it.
  const std::vector<ErrorKeeper::Entry> &First = Keeper.Errors.front();
  std::vector<Note> Notes;
  for (const ErrorKeeper::Entry &Entry : llvm::drop_begin(First))
    Notes.push_back({Report.locate(Entry.Where), Entry.Text});
  Report.error(Message::DeviceError, Report.locate(First.front().Where), Notes, For.traits().Description,
               First.front().Text);
  return nullptr;
}

} // namespace ferry
