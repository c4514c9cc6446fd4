#include "DeviceParse/HostWatch.h"

#include "DeviceParse/DeviceInvocation.h"

#include "clang/Lex/Preprocessor.h"

using namespace clang;

namespace ferry {

/// Each macro `__ferry_NAME` takes the place of libstdc++'s `__glibcxx_NAME`.
static constexpr StringRef Prelude = R"cpp(# 1 "<built-in>" 3
enum { __ferry_in_kernel };
[[noreturn]] void __ferry_fail(const char*, const char*, unsigned, const char*) noexcept __asm__("__assert_fail");
#define __ferry_check(when, c) \
  do { if (when) if (__builtin_expect(!bool(c), false)) ::__ferry_fail(#c, "", 0, ""); } while (false)
#define __ferry_assert(c) __ferry_check(::__ferry_in_kernel || __builtin_is_constant_evaluated(), c)
#define __ferry_requires_subscript(n) __ferry_check(::__ferry_in_kernel, n < this->size())
#define __ferry_requires_nonempty() __ferry_check(::__ferry_in_kernel, !this->empty())
#define __ferry_requires_non_empty_range(first, last) __ferry_check(::__ferry_in_kernel, first != last)
)cpp";

static void noteDifference(Preprocessor &Host) {
  if (const MacroInfo *Alike = Host.getMacroInfo(Host.getIdentifierInfo(KernelsMacro)))
    Host.appendMacroDirective(Host.getIdentifierInfo(KernelsMacro),
                              new (Host.getPreprocessorAllocator()) UndefMacroDirective(Alike->getDefinitionLoc()));
}

namespace {

class HostWatcher : public PPCallbacks {
public:
  explicit HostWatcher(Preprocessor &Host) : Host(Host) {}

  void MacroDefined(const Token &Name, const MacroDirective * /*Definition*/) override {
    StringRef Own = Name.getIdentifierInfo()->getName();
    if (Own.consume_front("__glibcxx_") && !Host.isMacroDefined("_GLIBCXX_ASSERTIONS"))
      if (MacroInfo *Ferrys = Host.getMacroInfo(Host.getIdentifierInfo(("__ferry_" + Own).str())))
        Host.appendDefMacroDirective(Name.getIdentifierInfo(), Ferrys, Name.getLocation());
  }

  void MacroExpands(const Token &Name, const MacroDefinition &Macro, SourceRange /*Range*/,
                    const MacroArgs * /*Arguments*/) override {
    see(Name, Macro);
  }
  void Defined(const Token &Name, const MacroDefinition &Macro, SourceRange /*Range*/) override { see(Name, Macro); }
  void Ifdef(SourceLocation /*Where*/, const Token &Name, const MacroDefinition &Macro) override { see(Name, Macro); }
  void Ifndef(SourceLocation /*Where*/, const Token &Name, const MacroDefinition &Macro) override { see(Name, Macro); }
  void Elifdef(SourceLocation /*Where*/, const Token &Name, const MacroDefinition &Macro) override { see(Name, Macro); }
  void Elifndef(SourceLocation /*Where*/, const Token &Name, const MacroDefinition &Macro) override {
    see(Name, Macro);
  }
  using PPCallbacks::Elifdef;
  using PPCallbacks::Elifndef;

private:
  void see(const Token &Name, const MacroDefinition &Macro) {
    const StringRef Text = Name.getIdentifierInfo()->getName();
    const SourceManager &Sources = Host.getSourceManager();
    if ((Macro ? isHostsOwnMacro(Text) : Text == "_GLIBCXX_ASSERTIONS") &&
        !Sources.isInSystemHeader(Sources.getExpansionLoc(Name.getLocation())))
      noteDifference(Host);
  }

  Preprocessor &Host;
};

} // namespace

/// These flags change the AST or the libraries' code, and apply to the host alone.
static bool hasHostsOwnFlags(const LangOptions &Language) {
  return Language.OpenMP != 0 || Language.OpenMPSimd || Language.FastMath || Language.NoHonorNaNs ||
         Language.NoHonorInfs || Language.RoundingMath || Language.NoBuiltin || Language.NoMathBuiltin ||
         !Language.NoBuiltinFuncs.empty() || !Language.Sanitize.empty() ||
         Language.getDefaultExceptionMode() != LangOptions::FPE_Ignore;
}

/// Nothing may be declared before a module unit's first line, and a module must not export the prelude.
static bool isModule(const Preprocessor &Host) {
  const SourceManager &Sources = Host.getSourceManager();
  const FileID Main = Sources.getMainFileID();
  Token First;
  Lexer(Main, Sources.getBufferOrFake(Main), Sources, Host.getLangOpts()).LexFromRawLexer(First);
  return Host.getLangOpts().isCompilingModule() ||
         (First.is(tok::raw_identifier) && llvm::is_contained({"module", "export"}, First.getRawIdentifier()));
}

void watchHost(Preprocessor &Host) {
  if (!Host.getLangOpts().CPlusPlus20 || hasHostsOwnFlags(Host.getLangOpts()) || isModule(Host))
    return;
  Host.setPredefines((Prelude + "#define " + KernelsMacro + "\n" + Host.getPredefines()).str());
  Host.addPPCallbacks(std::make_unique<HostWatcher>(Host));
}

/// The preprocessor tells nobody when `#if` names a macro that is not defined, but the name is then in its table.
static bool isTested(StringRef Macro, const Preprocessor &Macros) {
  const auto Seen = Macros.getIdentifierTable().find(Macro);
  if (Seen == Macros.getIdentifierTable().end())
    return false;
  const MacroInfo *Definition = Macros.getMacroInfo(Seen->second);
  return !Definition || Definition->isUsed();
}

bool testsMacrosOf(const Target &For, const Preprocessor &Macros) {
  return llvm::any_of(For.traits().Macros, [&](StringRef Macro) { return isTested(Macro, Macros); });
}

bool testsDeviceMacros(const Preprocessor &Macros) {
  return isTested("FERRY_DEVICE_PASS", Macros) ||
         llvm::any_of(allTargets(), [&](const Target *Known) { return testsMacrosOf(*Known, Macros); });
}

bool readsAlikeForDevices(Preprocessor &Host) {
  if (testsDeviceMacros(Host))
    noteDifference(Host);
  // Only libstdc++ has its assertions in the host's AST.
  return Host.isMacroDefined(KernelsMacro) && Host.isMacroDefined("__GLIBCXX__") &&
         !Host.isMacroDefined("_FORTIFY_SOURCE") && !hasHostsOwnFlags(Host.getLangOpts());
}

} // namespace ferry
