#include "StandardPolicies.h"

#include "Reporter.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"

using namespace clang;

namespace ferry {

static void defineUnlessGiven(CompilerInstance &Host, StringRef Name, StringRef Value) {
  PreprocessorOptions &Options = Host.getPreprocessorOpts();
  if (llvm::any_of(Options.Macros, [&](const auto &Macro) { return StringRef(Macro.first).split('=').first == Name; }))
    return;
  Options.addMacroDef((Name + "=" + Value).str());
  Preprocessor &Macros = Host.getPreprocessor();
  Macros.setPredefines(("#define " + Name + " " + Value + "\n" + Macros.getPredefines()).str());
}

void interposeExecutionHeader(CompilerInstance &Host) {
  // libstdc++ would need TBB wherever that is installed, and libc++ has policies only as an experiment.
  defineUnlessGiven(Host, "_GLIBCXX_USE_TBB_PAR_BACKEND", "0");
  defineUnlessGiven(Host, "_LIBCPP_ENABLE_EXPERIMENTAL", "1");

  HeaderSearch &Search = Host.getPreprocessor().getHeaderSearchInfo();
  for (const DirectoryLookup &Folder : Search.search_dir_range())
    if (const OptionalDirectoryEntryRef Own =
            Host.getFileManager().getOptionalDirectoryRef((Folder.getName() + "/ferry/stdpar").str())) {
      Host.getHeaderSearchOpts().AddPath(Own->getName(), frontend::Angled, /*IsFramework=*/false,
                                         /*IgnoreSysRoot=*/true);
      Search.AddSearchPath(DirectoryLookup(*Own, SrcMgr::C_User, /*isFramework=*/false), /*isAngled=*/true);
      return;
    }
  Reporter(Host.getDiagnostics()).error(Message::HeadersMissing, {}, {});
}

} // namespace ferry
