#include "DeviceParse/Choices.h"

#include "Target/Target.h"

#include "clang/Lex/Preprocessor.h"

using namespace clang;

namespace ferry {

/// The end of a conditional whose `#endif` is yet to come.
static constexpr unsigned Open = UINT_MAX;

bool Choices::touch(SourceRange Range) const { return touch(Range, Device.getSourceManager()); }

bool Choices::touch(SourceRange Range, const SourceManager &Sources) const {
  for (Range = Sources.getExpansionRange(Range).getAsRange(); Range.isValid();) {
    const auto [File, Begin] = Sources.getDecomposedLoc(Range.getBegin());
    const unsigned End = Sources.getFileOffset(Range.getEnd());
    const FileEntry *Entry = Sources.getFileEntryForID(File);
    if (Entry && llvm::any_of(Chosen, [&](const Stretch &S) {
          return S.File == Entry->getUniqueID() && S.Begin <= End && Begin <= S.End;
        }))
      return true;
    Range = Sources.getExpansionLoc(Sources.getIncludeLoc(File));
  }
  return false;
}

bool Choices::isChosen(StringRef Macro) const {
  const auto LastDirective = [&](const Preprocessor &Macros) -> const MacroDirective * {
    const auto Known = Macros.getIdentifierTable().find(Macro);
    return Known == Macros.getIdentifierTable().end() ? nullptr : Macros.getLocalMacroDirectiveHistory(Known->second);
  };
  // A target's macro counts only in that target's own pass, where it is defined.
  if (Macro == "FERRY_DEVICE_PASS" || llvm::any_of(allTargets(), [&](const Target *Known) {
        return llvm::is_contained(Known->traits().Macros, Macro);
      }))
    return LastDirective(Device) && LastDirective(Device)->isDefined();
  if (Chosen.empty())
    return false;
  // The macro may be defined in a branch that this pass skipped. The host's pass has then seen the definition.
  for (const Preprocessor *Macros : {&Device, &Host})
    for (const MacroDirective *Directive = LastDirective(*Macros); Directive; Directive = Directive->getPrevious())
      if (!Macros->getSourceManager().isInSystemHeader(Directive->getLocation()) &&
          touch(Directive->getLocation(), Macros->getSourceManager()))
        return true;
  return false;
}

/// This searches the condition's text, since the preprocessor does not report the use of a macro that is undefined.
bool Choices::testsChosen(SourceRange Condition) const {
  const SourceManager &Sources = Device.getSourceManager();
  StringRef Text = Lexer::getSourceText(Sources.getExpansionRange(Condition), Sources, Device.getLangOpts());
  const auto IsInName = [](char C) { return isAsciiIdentifierContinue(C); };
  for (; !(Text = Text.drop_until(IsInName)).empty(); Text = Text.drop_while(IsInName))
    if (isChosen(Text.take_while(IsInName)))
      return true;
  return touch(Condition);
}

void Choices::add(SourceLocation Begin, bool IsOpen) {
  const SourceManager &Sources = Device.getSourceManager();
  const auto [File, Offset] = Sources.getDecomposedExpansionLoc(Begin);
  if (const FileEntry *Entry = Sources.getFileEntryForID(File))
    Chosen.push_back({.File = Entry->getUniqueID(), .Begin = Offset, .End = IsOpen ? Open : Offset});
}

void Choices::If(SourceLocation Where, SourceRange Condition, ConditionValueKind Value) {
  Elif(Where, Condition, Value, Where);
}

void Choices::Elif(SourceLocation Where, SourceRange Condition, ConditionValueKind Value, SourceLocation Start) {
  if (Value != CVK_NotEvaluated && User.contains(Where) && testsChosen(Condition))
    add(Start, /*IsOpen=*/true);
}

void Choices::Ifdef(SourceLocation Where, const Token &Name, const MacroDefinition & /*Macro*/) {
  Elif(Where, Name.getLocation(), CVK_True, Where);
}

void Choices::Ifndef(SourceLocation Where, const Token &Name, const MacroDefinition &Macro) {
  Ifdef(Where, Name, Macro);
}

void Choices::Endif(SourceLocation Where, SourceLocation Start) {
  const SourceManager &Sources = Device.getSourceManager();
  const auto [File, Offset] = Sources.getDecomposedLoc(Start);
  for (Stretch &S : Chosen)
    if (S.End == Open && S.Begin == Offset && S.File == Sources.getFileEntryForID(File)->getUniqueID())
      S.End = Sources.getFileOffset(Where);
}

void Choices::MacroExpands(const Token &Name, const MacroDefinition & /*Macro*/, SourceRange Range,
                           const MacroArgs * /*Arguments*/) {
  if (isChosen(Name.getIdentifierInfo()->getName()) && User.contains(Range.getBegin()))
    add(Range.getBegin(), /*IsOpen=*/false);
}

} // namespace ferry
