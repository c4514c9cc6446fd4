#include "Dependencies.h"

#include "DeviceParse/DeviceInvocation.h"
#include "DeviceParse/Precompiled.h"

#include "clang/Basic/TargetInfo.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Pragma.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Serialization/ASTReader.h"

#include "Sources/KernelSources.h"
#include "llvm/ADT/StableHashing.h"
#include "llvm/Support/FileSystem.h"

#include <dlfcn.h>

using namespace clang;

namespace ferry {

static bool HasDevicePasses = false;

void expectDevicePasses() { HasDevicePasses = true; }

std::vector<FileRead> filesRead(const CompilerInstance &Instance) {
  const SourceManager &Sources = Instance.getSourceManager();
  std::vector<FileRead> Files;
  for (unsigned Number = 0; Number < Sources.local_sloc_entry_size(); ++Number)
    if (const SrcMgr::SLocEntry &Entry = Sources.getLocalSLocEntry(Number);
        Entry.isFile() && Entry.getFile().getContentCache().OrigEntry)
      Files.push_back({Entry.getFile().getName().str(), SrcMgr::isSystem(Entry.getFile().getFileCharacteristic())});
  if (const IntrusiveRefCntPtr<ASTReader> Reader = Instance.getASTReader())
    for (serialization::ModuleFile &Loaded : Reader->getModuleManager())
      Reader->visitInputFiles(Loaded, /*IncludeSystem=*/true, /*Complain=*/false,
                              [&](const serialization::InputFile &Input, bool IsSystem) {
                                if (const OptionalFileEntryRef File = Input.getFile())
                                  Files.push_back({File->getName().str(), IsSystem});
                              });
  return Files;
}

void addDependencies(Preprocessor &Host, ArrayRef<FileRead> Files) {
  PPCallbacks *Listeners = Host.getPPCallbacks();
  if (!Listeners)
    return;
  // To the writers of dependency files, a file that `__has_include` finds is as good as an included one.
  const auto Add = [&](StringRef Name, bool IsSystem) {
    Listeners->HasInclude({}, Name, /*IsAngled=*/false, Host.getFileManager().getOptionalFileRef(Name),
                          IsSystem ? SrcMgr::C_System : SrcMgr::C_User);
  };
  for (const FileRead &File : Files)
    Add(File.Name, File.IsSystem);
  if (Dl_info Plugin; dladdr(&HasDevicePasses, &Plugin) != 0)
    Add(Plugin.dli_fname, /*IsSystem=*/false);
}

namespace {

/// What the device passes would read, and a hash of it.
class DeviceSources : public PreprocessOnlyAction {
public:
  explicit DeviceSources(Preprocessor &HostMacros) : HostMacros(HostMacros) {}

  std::vector<FileRead> Files;
  llvm::stable_hash Hash = 0;

  void addText(StringRef Text) { Hash = llvm::stable_hash_combine(Hash, llvm::xxh3_64bits(Text)); }

  void preprocess(const CompilerInvocation &Host, const Target &For) {
    CompilerInstance Device(deviceInvocation(Host, HostMacros, For, Options()));
    Device.setVirtualFileSystem(HostMacros.getFileManager().getVirtualFileSystemPtr());
    Device.createDiagnostics(new IgnoringDiagConsumer);
    Device.ExecuteAction(*this);
  }

protected:
  bool BeginSourceFileAction(CompilerInstance &Device) override {
    Preprocessor &Macros = Device.getPreprocessor();
    Macros.setPredefines(Macros.getPredefines() + precompiledSource(HostMacros, Device.getPreprocessorOpts()).whole());
    return PreprocessOnlyAction::BeginSourceFileAction(Device);
  }

  void EndSourceFileAction() override {
    const FileManager &Manager = getCompilerInstance().getFileManager();
    for (FileRead &File : filesRead(getCompilerInstance())) {
      if (!Seen.insert(File.Name).second)
        continue;
      if (const auto Contents = Manager.getVirtualFileSystem().getBufferForFile(File.Name))
        addText((*Contents)->getBuffer());
      Files.push_back(std::move(File));
    }
  }

private:
  Preprocessor &HostMacros;
  llvm::StringSet<> Seen;
};

/// `#pragma ferry device_sources`, in Ferry's header. Under `-E` and `-M` it is all of the plugin that runs.
///
/// ccache takes the preprocessor's output for the whole of a compilation's input, and would return a stale object after
/// a change under `#ifdef FERRY_DEVICE_PASS`. So that output gets the names of the devices' files, and their hash.
struct DeviceSourcesPragma : PragmaHandler {
  DeviceSourcesPragma() : PragmaHandler("ferry") {}

  void HandlePragma(Preprocessor &Host, PragmaIntroducer Introducer, Token & /*Name*/) override {
    Host.DiscardUntilEndOfDirective();
    SourceManager &Sources = Host.getSourceManager();
    const OptionalFileEntryRef Main = Sources.getFileEntryRefForID(Sources.getMainFileID());
    if (HasDevicePasses || Host.getLangOpts().SYCLIsDevice || !Main || !llvm::sys::fs::is_regular_file(Main->getName()))
      return;

    CompilerInvocation Invocation;
    Invocation.getLangOpts() = Host.getLangOpts();
    Invocation.getTargetOpts() = Host.getTargetInfo().getTargetOpts();
    Invocation.getHeaderSearchOpts() = Host.getHeaderSearchInfo().getHeaderSearchOpts();
    Invocation.getPreprocessorOpts() = Host.getPreprocessorOpts();
    Invocation.getFileSystemOpts() = Host.getFileManager().getFileSystemOpts();

    DeviceSources Found(Host);
    for (const auto &[Macro, IsUndefined] : Host.getPreprocessorOpts().Macros)
      Found.addText((IsUndefined ? "-U" : "-D") + Macro);
    // Clang shows a plugin its options only when it parses, but its compiler is also the preprocessor's module loader.
    const auto &Compiler = static_cast<CompilerInstance &>(Host.getModuleLoader());
    std::vector<StringRef> Inputs = {Main->getName()};
    if (const auto Given = Compiler.getFrontendOpts().PluginArgs.find("ferry");
        Given != Compiler.getFrontendOpts().PluginArgs.end())
      for (StringRef Option : Given->second)
        if (Option.consume_front("source="))
          Inputs.push_back(Option);
    for (const StringRef Input : Inputs) {
      switchInput(Invocation, Input);
      for (const Target *For : allTargets())
        Found.preprocess(Invocation, *For);
    }
    addDependencies(Host, Found.Files);

    std::string Text;
    llvm::raw_string_ostream Stream(Text);
    for (const FileRead &File : Found.Files)
      (Stream << "#line 1 \"").write_escaped(File.Name) << "\"\n";
    Stream << "#line 1 \"<ferry>\"\nstatic_assert(true, \"device sources " << Found.Hash << "\");\n";
    Host.EnterSourceFile(Sources.createFileID(llvm::MemoryBuffer::getMemBufferCopy(Text, "<ferry>"), SrcMgr::C_System,
                                              0, 0, Introducer.Loc),
                         nullptr, Introducer.Loc);
  }
};

const PragmaHandlerRegistry::Add<DeviceSourcesPragma> PragmaEntry("ferry", "describes the devices' sources under -E");

} // namespace
} // namespace ferry
