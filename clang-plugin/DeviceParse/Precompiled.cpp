#include "DeviceParse/Precompiled.h"

#include "clang/Basic/TargetInfo.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Serialization/ASTReader.h"
#include "clang/Serialization/ModuleCache.h"
#include "clang/Serialization/PCHContainerOperations.h"

#include "llvm/Support/Path.h"

using namespace clang;

namespace ferry {
namespace {

/// What one precompiled header was made from.
struct Recipe : ASTReaderListener {
  PreprocessorOptions Settings; ///< The header's own source is the last of its `Includes`.
  HeaderSearchOptions Search;
  std::vector<std::string> Inputs;

  bool ReadPreprocessorOptions(const PreprocessorOptions &Stored, StringRef /*File*/, bool /*ReadMacros*/,
                               bool /*Complain*/, std::string & /*Suggested*/) override {
    Settings = Stored;
    return false;
  }
  bool ReadHeaderSearchPaths(const HeaderSearchOptions &Stored, bool /*Complain*/) override {
    Search = Stored;
    return false;
  }
  bool needsInputFileVisitation() override { return true; }
  bool needsSystemInputFileVisitation() override { return true; }
  bool visitInputFileAsRequested(StringRef File, StringRef /*Found*/, bool /*IsSystem*/, bool /*IsOverridden*/,
                                 time_t /*Date*/, bool /*IsModule*/) override {
    Inputs.emplace_back(File);
    return true;
  }
};

} // namespace

/// A precompiled header may be made on top of another. The one that comes first in the source is first here.
static std::vector<Recipe> recipesOf(const Preprocessor &Host) {
  std::vector<Recipe> Recipes;
  const RawPCHContainerReader Container;
  for (std::string File = Host.getPreprocessorOpts().ImplicitPCHInclude; !File.empty();) {
    Recipe &Read = *Recipes.emplace(Recipes.begin());
    // If the file cannot be read, the host has reported that already.
    ASTReader::readASTFileControlBlock(File, Host.getFileManager(), *createCrossProcessModuleCache(), Container,
                                       /*FindModuleFileExtensions=*/false, Read, /*ValidateDiagnosticOptions=*/false);
    Read.Settings.Includes.push_back(
        ASTReader::getOriginalSourceFile(File, Host.getFileManager(), Container, Host.getDiagnostics()));
    File = Read.Settings.ImplicitPCHInclude;
  }
  return Recipes;
}

void dropPrecompiledHeader(const Preprocessor &Host, PreprocessorOptions &Device) {
  if (Device.ImplicitPCHInclude.empty())
    return;
  Device.ImplicitPCHInclude.clear();
  Device.Macros = recipesOf(Host).front().Settings.Macros;
  Device.Includes.clear();
  Device.MacroIncludes.clear();
}

/// Returns the directives for the options that `Later` adds to `Known`, and adds them.
static std::string directivesFor(const PreprocessorOptions &Later, PreprocessorOptions &Known) {
  const auto NameOf = [](const auto &Macro) { return StringRef(Macro.first).split('=').first; };
  std::string Text;
  for (const auto &Macro : Later.Macros) {
    if (llvm::is_contained(llvm::map_range(Known.Macros, NameOf), NameOf(Macro)))
      continue;
    const StringRef Setting = Macro.first;
    const StringRef Body = Setting.contains('=') ? Setting.split('=').second.split('\n').first : "1";
    // The empty line keeps a body that ends in a backslash from swallowing the next directive.
    Text +=
        Macro.second ? ("#undef " + Setting + "\n").str() : ("#define " + NameOf(Macro) + " " + Body + "\n\n").str();
  }
  for (const std::string &File : Later.MacroIncludes)
    if (!llvm::is_contained(Known.MacroIncludes, File))
      Text += "#__include_macros \"" + File + "\"\n##\n";
  for (const std::string &File : Later.Includes)
    if (!llvm::is_contained(Known.Includes, File))
      Text += "#include \"" + File + "\"\n";
  llvm::append_range(Known.Macros, Later.Macros);
  llvm::append_range(Known.MacroIncludes, Later.MacroIncludes);
  llvm::append_range(Known.Includes, Later.Includes);
  return Text;
}

PrecompiledSource precompiledSource(const Preprocessor &Host, const PreprocessorOptions &Device) {
  std::vector<Recipe> Recipes = recipesOf(Host);
  if (Recipes.empty())
    return {};
  PrecompiledSource Source{.File = Recipes.back().Settings.Includes.back()};
  Recipes.back().Settings.Includes.pop_back();
  PreprocessorOptions Known = Device;
  for (const Recipe &Header : Recipes)
    Source.Before += directivesFor(Header.Settings, Known);
  Known.Includes.push_back(Source.File);
  Source.After = directivesFor(Host.getPreprocessorOpts(), Known);
  return Source;
}

std::string PrecompiledSource::whole() const {
  return File.empty() ? "" : Before + "#include \"" + File + "\"\n" + After;
}

/// The absolute folders in the order in which Clang searches them. Each ends with a slash.
static std::vector<std::string> foldersOf(const Preprocessor &Host, const HeaderSearchOptions &Given) {
  HeaderSearchOptions Settings = Host.getHeaderSearchInfo().getHeaderSearchOpts();
  Settings.UserEntries = Given.UserEntries;
  Settings.Verbose = false;
  HeaderSearch Search(Settings, Host.getSourceManager(), Host.getDiagnostics(), Host.getLangOpts(), nullptr);
  ApplyHeaderSearchOptions(Search, Settings, Host.getLangOpts(), Host.getTargetInfo().getTriple());
  std::vector<std::string> Folders;
  for (const DirectoryLookup &Entry : Search.search_dir_range()) {
    SmallString<128> Folder(Entry.getName());
    Host.getFileManager().makeAbsolutePath(Folder);
    llvm::sys::path::remove_dots(Folder);
    Folders.push_back((Folder + "/").str());
  }
  return Folders;
}

std::optional<std::string> findShadowedHeader(const Preprocessor &Host, const SourceManager &Device) {
  const auto DeviceHasRead = [&](ArrayRef<std::string> Folders, StringRef Name) {
    for (const std::string &Folder : Folders)
      if (const OptionalFileEntryRef Found = Device.getFileManager().getOptionalFileRef(Folder + Name.str()))
        return Device.hasFileInfo(*Found);
    return false;
  };
  for (const Recipe &Header : recipesOf(Host)) {
    const std::vector<std::string> Then = foldersOf(Host, Header.Search);
    const std::vector<std::string> Now = foldersOf(Host, Host.getHeaderSearchInfo().getHeaderSearchOpts());
    if (Then == Now)
      continue;
    for (const std::string &Input : Header.Inputs)
      for (const std::string &Folder : Then)
        if (StringRef Name = Input;
            Name.consume_front(Folder) && !DeviceHasRead(Then, Name) && DeviceHasRead(Now, Name))
          return Name.str();
  }
  return std::nullopt;
}

} // namespace ferry
