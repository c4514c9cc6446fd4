#include "DeviceParse/DevicePass.h"

#include "Dependencies.h"
#include "DeviceParse/DeviceInvocation.h"
#include "DeviceParse/NeededFunctions.h"
#include "DeviceParse/Precompiled.h"
#include "DeviceParse/RefusedSyntax.h"
#include "DeviceParse/SpanBounds.h"
#include "Flatten/Dispatch.h"
#include "Kernel/Markers.h"
#include "Launches/HostManifest.h"
#include "Launches/Identity.h"
#include "Launches/NamedOperations.h"

#include "clang/AST/GlobalDecl.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/Utils.h"
#include "clang/Lex/Preprocessor.h"

#include "Sources/Definitions.h"
#include "Sources/KernelSources.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include <llvm/ADT/SmallVectorExtras.h>

using namespace clang;

namespace ferry {

bool DeviceUnit::hasPartnerFor(const HostKernel &K) const {
  const auto Found = Entries.find(K.Key);
  return Found != Entries.end() && Found->second.size() == K.Twins;
}

namespace {

struct PassRequest {
  CompilerInstance &Host;
  const Target &For;
  const Options &Chosen;
  ArrayRef<HostKernel> Wanted;
  HostConstants &Constants;
  Reporter &Report;
  const NeededFunctions *Needed; ///< If it is null, no function's body is skipped.
  std::string Source;            ///< A file of `source=` to parse in place of the host's own, if any.
  std::set<std::string> Called;  ///< See `Uses::Called`. These are known from an earlier attempt.
};

/// Copies the module for each other target that is wanted and that it suits. It suits none if the source could tell
/// them apart, or if the code has the GPU's intrinsics or its way of passing variable arguments.
void shareParse(DeviceUnit &Unit, const Target &For, const Options &Chosen, const HostMachine &Host) {
  if (Unit.AskedAbout.contains(&For) || llvm::any_of(*Unit.Module, [](const llvm::Function &F) {
        return F.isTargetIntrinsic() || (F.isVarArg() && !F.empty());
      }))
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

/// Follows references from `Roots`, since a module also holds host functions that do not matter, such as one that
/// contains a static table.
llvm::SetVector<const llvm::Value *> usedBy(ArrayRef<const llvm::Function *> Roots, const TargetEmitter &Targets) {
  llvm::SetVector<const llvm::Value *> Used(Roots.begin(), Roots.end());
  Used.insert_range(Targets.emitted());
  const auto AddOperands = [&](const llvm::User &User) {
    Used.insert_range(llvm::make_filter_range(User.operand_values(), llvm::IsaPred<llvm::Constant>));
  };
  for (size_t Next = 0; Next < Used.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    AddOperands(*cast<llvm::User>(Used[Next]));
    if (const auto *F = dyn_cast<llvm::Function>(Used[Next]))
      llvm::for_each(llvm::instructions(*F), AddOperands);
  }
  return Used;
}

/// The globals whose values a module does not fix, apart from the compiler's own and the standard streams.
SmallVector<const llvm::GlobalVariable *> variablesAmong(ArrayRef<const llvm::Value *> Used) {
  SmallVector<const llvm::GlobalVariable *> Found;
  for (const llvm::Value *V : Used)
    if (const auto *Global = dyn_cast<llvm::GlobalVariable>(V);
        Global && (!Global->isConstant() || Global->isDeclaration()) && !Global->getName().starts_with("_ZT") &&
        !llvm::is_contained({"stdout", "stderr"}, Global->getName()))
      Found.push_back(Global);
  return Found;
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
    LayoutBuilder Layouts(Device.getSema(), Unit.Layouts);
    Request.Source.empty() ? emitLaunches(Context, Layouts) : emitMissing(Context, Layouts);
  }

private:
  void emitLaunches(ASTContext &Context, LayoutBuilder &Layouts) {
    std::vector<const FunctionDecl *> Library;
    requestLibrary(ferryNamespace(Context, {"device_library"}), Library);
    std::vector<const FunctionDecl *> Roots = Library;
    const std::vector<Site> Sites = findSites(Context);
    auto Launches = identifyLaunches(Sites);
    std::erase_if(Launches, [&](const auto &Entry) { // Some calls run on the host.
      return !llvm::is_contained(llvm::map_range(Request.Wanted, std::mem_fn(&HostKernel::Key)), Entry.first);
    });
    for (const auto &[Key, Group] : Launches)
      for (const Launch &L : Group) {
        Unit.Entries[Key].push_back({.Root = &Layouts.rootOf(L)});
        Generator.GetAddrOfGlobal(Roots.emplace_back(L.method("thread")), /*isForDefinition=*/false);
      }
    const Uses Kernels = usesOfKernels(Sites, Request.Called, User);
    const TargetEmitter Targets(Kernels, Generator, Device.getSema());

    MultiplexConsumer::HandleTranslationUnit(Context);
    if (Context.getDiagnostics().hasErrorOccurred())
      return;
    const llvm::SetVector<const llvm::Value *> Used = usedBy(
        llvm::map_to_vector(Roots, [&](const FunctionDecl *Root) -> const llvm::Function * { return emitted(Root); }),
        Targets);
    if (needsSkippedFunction(Used.getArrayRef()))
      return;
    Unit.Variables = describeVariables(variablesAmong(Used.getArrayRef()), Generator, Context, Layouts);

    if (llvm::all_of(Request.Wanted, [&](const HostKernel &K) { return Unit.hasPartnerFor(K); }))
      Request.Constants.compare(Kernels, User, *Chosen, Request.For.traits().Description, Request.Report);
    finish(Context, Used.getArrayRef());
    Targets.describe(Unit.Targets, Layouts, "");
    for (const auto &[Key, Group] : Launches)
      for (const auto &[L, Entry] : llvm::zip(Group, Unit.Entries[Key])) {
        Entry.Thread = emitted(L.method("thread"))->getName();
        Entry.Body = emitted(L.method("body"))->getName();
        emitted(L.method("body"))->addFnAttr(BodyAttribute);
      }
    for (const FunctionDecl *Declared : Library) {
      llvm::Function *F = emitted(Declared);
      F->setName(LibraryPrefix + Declared->getName());
      if (cast<NamespaceDecl>(Declared->getDeclContext())->getName() == "trusted")
        F->addFnAttr(TrustedAttribute);
    }
    Unit.Module = Generator.ReleaseModule();
  }

  static SmallVector<GlobalDecl, 2> formsOf(const FunctionDecl *F) {
    if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(F))
      return {{Constructor, Ctor_Complete}, {Constructor, Ctor_Base}};
    if (const auto *Destructor = dyn_cast<CXXDestructorDecl>(F))
      return {{Destructor, Dtor_Complete}, {Destructor, Dtor_Base}};
    return {F};
  }

  /// The file's static variables get the names of their aliases.
  void addVariables(std::vector<DeviceVariable> Variables, llvm::Module &M) {
    for (DeviceVariable &Variable : Variables) {
      if (llvm::GlobalVariable *Global = M.getNamedGlobal(Variable.Symbol); Global->hasLocalLinkage()) {
        const std::string Suffix = aliasSuffixFor(Request.Source);
        for (llvm::GlobalVariable *Own : {Global, M.getNamedGlobal(flagSymbolFor(Variable.Symbol))})
          if (Own) {
            Own->setName(Own->getName() + Suffix);
            Own->setLinkage(llvm::GlobalValue::WeakODRLinkage); // The file may be parsed again.
          }
        Variable.Symbol += Suffix;
      }
      Variable.IsOfOtherFile = true;
      if (llvm::none_of(Unit.Variables, [&](const DeviceVariable &Known) { return Known.Symbol == Variable.Symbol; }))
        Unit.Variables.push_back(std::move(Variable));
    }
  }

  /// Adds to the unit's module what it lacks and this file defines.
  void emitMissing(ASTContext &Context, LayoutBuilder &Layouts) {
    DeviceUnit::Source &Record = Unit.Sources[Request.Source];
    std::vector<GlobalDecl> Wanted;
    bool IsLinkedAsC = false;
    std::vector<std::pair<llvm::Function *, StringRef>> Renamed;
    for (const FunctionDecl *F : exportedFunctionsOf(Context))
      for (const GlobalDecl Form : formsOf(F)) {
        const std::string Symbol = Generator.GetMangledName(Form).str();
        const std::string InC = Request.Source.ends_with(".c") ? F->getNameAsString() : Symbol;
        Record.Defines.insert({Symbol, InC});
        IsLinkedAsC |= InC != Symbol && Unit.Missing.contains(InC);
        if (Unit.Missing.erase(Symbol) + Unit.Missing.erase(InC) == 0)
          continue;
        Record.Borrowed.insert(nameHashOf(*F));
        Wanted.push_back(Form);
        Generator.GetAddrOfGlobal(Form, /*isForDefinition=*/false);
      }
    const Uses Kernels =
        usesOnDevice(llvm::map_to_vector(Wanted, std::mem_fn(&GlobalDecl::getDecl)), Unit.Targets.Called, User);
    const TargetEmitter Targets(Kernels, Generator, Device.getSema());
    MultiplexConsumer::HandleTranslationUnit(Context);
    if (Context.getDiagnostics().hasErrorOccurred())
      return;

    llvm::Module &M = *Generator.GetModule();
    const auto Roots = llvm::map_to_vector(Wanted, [&](GlobalDecl Form) -> const llvm::Function * {
      return M.getFunction(Generator.GetMangledName(Form));
    });
    const llvm::SetVector<const llvm::Value *> Used = usedBy(Roots, Targets);
    std::vector<DeviceVariable> Variables =
        describeVariables(variablesAmong(Used.getArrayRef()), Generator, Context, Layouts);
    for (const llvm::Value *V : IsLinkedAsC ? Used.getArrayRef() : ArrayRef<const llvm::Value *>())
      if (const auto *Declared = dyn_cast_or_null<FunctionDecl>(Generator.GetDeclForMangledName(V->getName()));
          Declared && V->getName().starts_with("_Z") && Declared->isExternallyVisible() && User.contains(*Declared))
        Renamed.emplace_back(M.getFunction(V->getName()), Declared->getName());
    finish(Context, Used.getArrayRef());
    Targets.describe(Unit.Targets, Layouts, aliasSuffixFor(Request.Source));
    for (const auto &[F, Name] : Renamed) { // The file is parsed as C++, but linked as C.
      if (Unit.Missing.erase(F->getName().str()) != 0)
        Unit.Missing.insert(Name.str());
      F->setName(Name);
    }
    addVariables(std::move(Variables), M);
    for (llvm::GlobalObject &Defined : M.global_objects())
      if (!Defined.isDeclaration() && Defined.hasExternalLinkage())
        Defined.setLinkage(llvm::GlobalValue::WeakODRLinkage);
    llvm::Linker::linkModules(*Unit.Module, Generator.ReleaseModule());
  }

  /// Carries into the IR and the unit what only this parse knows.
  void finish(ASTContext &Context, ArrayRef<const llvm::Value *> Used) {
    noteTypesOfCalls(*Generator.GetModule());
    markRefusedSyntax(Generator, User);
    markSpanBounds(Generator, Context);
    markIteratorPairs(Generator);
    classifyFiles(Context);
    const Preprocessor &Macros = Device.getPreprocessor();
    for (const Target *Known : allTargets())
      for (const StringRef Name : Known->traits().Macros)
        if (const auto Seen = Macros.getIdentifierTable().find(Name); Seen != Macros.getIdentifierTable().end())
          if (const MacroInfo *Macro = Macros.getMacroInfo(Seen->second); !Macro || Macro->isUsed())
            Unit.AskedAbout.insert(Known);
    for (const llvm::Value *V : Used) {
      const auto *F = dyn_cast<llvm::Function>(V);
      const llvm::Function *Earlier = F && Unit.Module ? Unit.Module->getFunction(F->getName()) : nullptr;
      const Decl *Declared =
          F && F->empty() && (!Earlier || Earlier->empty()) ? Generator.GetDeclForMangledName(F->getName()) : nullptr;
      if (Declared && (User.contains(*Declared) ||
                       (F->getName().starts_with("_Z") &&
                        !llvm::is_contained({"", "std", "__gnu_cxx", "ferry"}, outermostNamespace(*Declared)))))
        Unit.Missing.insert(F->getName().str());
    }
  }

  llvm::Function *emitted(const FunctionDecl *Declared) {
    llvm::Function *F = Generator.GetModule()->getFunction(Generator.GetMangledName(Declared));
    assert(F && "Clang was not asked to emit this function");
    return F;
  }

  void requestLibrary(const NamespaceDecl *Namespace, std::vector<const FunctionDecl *> &Library) {
    if (!Namespace)
      return;
    for (const NamespaceDecl *Part : Namespace->redecls())
      for (const Decl *Member : Part->decls()) {
        if (const auto *Inner = dyn_cast<NamespaceDecl>(Member); Inner && Inner->isFirstDecl())
          requestLibrary(Inner, Library);
        if (const auto *Function = dyn_cast<FunctionDecl>(Member)) {
          Generator.GetAddrOfGlobal(Function, /*isForDefinition=*/false);
          Library.push_back(Function);
        }
      }
  }

  /// Notes which files are Ferry's or the system's, so that diagnostics can point to the user's own line.
  void classifyFiles(ASTContext &Context) {
    const SourceManager &Sources = Context.getSourceManager();
    const std::vector<FileRead> Files = filesRead(Sources);
    addDependencies(Request.Host.getPreprocessor(), Files);
    for (const FileRead &File : Files)
      // Debug information drops a leading "./" from some names.
      for (const StringRef Name : {StringRef(File.Name), llvm::sys::path::remove_leading_dotslash(File.Name)}) {
        if (User.isFerryHeader(File.Name))
          Unit.Files.Ferry.insert(Name);
        else if (File.IsSystem)
          Unit.Files.System.insert(Name);
      }
  }

  bool needsSkippedFunction(ArrayRef<const llvm::Value *> Used) {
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

protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Device, StringRef /*File*/) override {
    includePrecompiledSource(Request.Host.getPreprocessor(), Device.getPreprocessor());
    hideOpenMPFromItsHeader(Device.getPreprocessor());
    return std::make_unique<DeviceConsumer>(Device, Request, Unit, CreateLLVMCodeGen(Device, "ferry", Unit.Context));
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
  Device.getFrontendOpts().SkipFunctionBodies = Request.Needed != nullptr;
  Device.setVirtualFileSystem(Host.getVirtualFileSystemPtr());
  Device.createDiagnostics(&Keeper, /*ShouldOwnClient=*/false);
  DeviceAction Action(Request, Unit);
  Device.ExecuteAction(Action);
  if (Device.hasSourceManager() && Request.Source.empty())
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
  std::unique_ptr<DeviceUnit> Unit = runOnce(Request, Keeper);
  if (const std::optional<std::string> &Header = Unit->ShadowedHeader) {
    Report.error(Message::ShadowedHeader, Wanted.front().FirstLaunch, {}, *Header);
    return nullptr;
  }
  const auto LacksPartner = [&](const HostKernel &K) { return !Unit->hasPartnerFor(K); };
  // The first attempt skips bodies to save time. That may be the cause of any failure, so the second skips none.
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
