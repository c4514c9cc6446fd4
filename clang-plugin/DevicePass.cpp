#include "DevicePass.h"

#include "Analysis/Markers.h"
#include "DeviceInvocation.h"
#include "Identity.h"
#include "RefusedSyntax.h"

#include "clang/AST/GlobalDecl.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/Utils.h"

#include "llvm/Support/Path.h"

using namespace clang;

namespace ferry {

StringRef familyName(abi::Family Family) {
  if (Family == abi::Family::cpu)
    return "the CPU device";
  return Family == abi::Family::cuda ? "NVIDIA GPUs" : "AMD GPUs";
}

namespace {

/// Clang's code generator, told to emit the launches and the device library.
class DeviceConsumer : public MultiplexConsumer {
public:
  DeviceConsumer(CompilerInstance &Device, DeviceUnit &Unit, std::unique_ptr<CodeGenerator> Owned)
      : MultiplexConsumer(std::move(Owned)), Device(Device), Unit(Unit),
        Generator(static_cast<CodeGenerator &>(*Consumers.front())) {}

  void HandleTranslationUnit(ASTContext &Context) override {
    if (Context.getDiagnostics().hasErrorOccurred())
      return;
    LayoutBuilder Layouts(Device.getSema(), Unit.Layouts);
    const auto Launches = identifyLaunches(findSites(Context));
    for (const auto &[Key, Group] : Launches)
      for (const Launch &L : Group) {
        Unit.Entries[Key].push_back({.Root = &Layouts.rootOf(L)});
        Generator.GetAddrOfGlobal(L.method("thread"), /*isForDefinition=*/false);
      }
    std::vector<const FunctionDecl *> Library;
    requestLibrary(ferryNamespace(Context, {"device_library"}), Library);

    MultiplexConsumer::HandleTranslationUnit(Context);
    if (Context.getDiagnostics().hasErrorOccurred())
      return;

    markRefusedSyntax(Generator, Context);
    for (const auto &[Key, Group] : Launches)
      for (const auto &[L, Entry] : llvm::zip(Group, Unit.Entries[Key])) {
        Entry.Thread = emitted(L.method("thread"));
        Entry.Body = emitted(L.method("body"));
        Entry.Body->addFnAttr(BodyAttribute);
      }
    for (const FunctionDecl *Declared : Library) {
      llvm::Function *F = emitted(Declared);
      F->setName(LibraryPrefix + Declared->getName());
      if (cast<NamespaceDecl>(Declared->getDeclContext())->getName() == "trusted")
        F->addFnAttr(TrustedAttribute);
    }
    classifyFiles(Context);
    Unit.Module = Generator.ReleaseModule();
  }

private:
  llvm::Function *emitted(const FunctionDecl *Declared) {
    return Generator.GetModule()->getFunction(Generator.GetMangledName(Declared));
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

  void classifyFiles(ASTContext &Context) {
    const SourceManager &Sources = Context.getSourceManager();
    const auto *SiteTemplate = lookUp<FunctionTemplateDecl>(ferryNamespace(Context, {"detail"}), "site");
    if (!SiteTemplate)
      return;
    using llvm::sys::path::parent_path;
    const std::string Headers = parent_path(parent_path(Sources.getFilename(SiteTemplate->getLocation()))).str() + "/";
    for (unsigned Number = 0; Number < Sources.local_sloc_entry_size(); ++Number) {
      const SrcMgr::SLocEntry &Entry = Sources.getLocalSLocEntry(Number);
      if (!Entry.isFile())
        continue;
      // Debug information drops a leading "./" from some names.
      for (const StringRef Name :
           {Entry.getFile().getName(), llvm::sys::path::remove_leading_dotslash(Entry.getFile().getName())}) {
        if (Entry.getFile().getName().starts_with(Headers))
          Unit.Files.Ferry.insert(Name);
        else if (SrcMgr::isSystem(Entry.getFile().getFileCharacteristic()))
          Unit.Files.System.insert(Name);
      }
    }
  }

  CompilerInstance &Device;
  DeviceUnit &Unit;
  CodeGenerator &Generator;
};

class DeviceAction : public ASTFrontendAction {
public:
  explicit DeviceAction(DeviceUnit &Unit) : Unit(Unit) {}

protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Device, StringRef /*File*/) override {
    return std::make_unique<DeviceConsumer>(Device, Unit, CreateLLVMCodeGen(Device, "ferry", Unit.Context));
  }

private:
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

} // namespace

std::unique_ptr<DeviceUnit> runDevicePass(CompilerInstance &Host, abi::Family Family, const Options &Chosen,
                                          Reporter &Report) {
  auto Unit = std::make_unique<DeviceUnit>();
  Unit->Context.setDiscardValueNames(true);
  ErrorKeeper Keeper;
  {
    CompilerInstance Device(deviceInvocation(Host, Family, Chosen));
    Device.setVirtualFileSystem(Host.getVirtualFileSystemPtr());
    Device.createDiagnostics(&Keeper, /*ShouldOwnClient=*/false);
    DeviceAction Action(*Unit);
    Device.ExecuteAction(Action);
  }
  if (Keeper.Errors.empty())
    return Unit;

  // Later errors tend to follow from the first.
  const std::vector<ErrorKeeper::Entry> &First = Keeper.Errors.front();
  std::vector<Note> Notes;
  for (const ErrorKeeper::Entry &Entry : llvm::drop_begin(First))
    Notes.push_back({Report.locate(Entry.Where), Entry.Text});
  Report.error(Message::DeviceError, Report.locate(First.front().Where), Notes, familyName(Family), First.front().Text);
  return nullptr;
}

} // namespace ferry
