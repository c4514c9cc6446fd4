// Words errors from the table in Diagnostics.def, and hands them to Clang.
#pragma once

#include "Kernel/Finding.h"

#include "clang/Basic/Diagnostic.h"

namespace ferry {

enum class Message : uint8_t {
#define FERRY_ERROR(Name, Tag, Text, WayOut) Name,
#include "Diagnostics.def"
};

Message messageFor(Problem Kind);

struct Note {
  clang::SourceLocation Where;
  std::string Text;
};

class Reporter {
public:
  explicit Reporter(clang::DiagnosticsEngine &Engine) : Engine(Engine) {}

  /// The error, then the notes, then the way out.
  template <class... Types>
  void error(Message Which, clang::SourceLocation Where, llvm::ArrayRef<Note> Notes, const Types &...Arguments) {
    static_cast<void>((Engine.Report(Where, errorID(Which)) << ... << Arguments));
    for (const Note &N : Notes)
      note(N);
    if (const unsigned WayOut = wayOutID(Which))
      static_cast<void>((Engine.Report(Where, WayOut) << ... << Arguments));
  }

  /// At the user's innermost line, with the calls that lead there from the launch.
  void finding(const Finding &Found, clang::SourceLocation Launch);

  void remark(const Remark &Told, clang::SourceLocation Launch);
  void remark(clang::SourceLocation Where, llvm::StringRef Text, const Note &Advice);

  /// Invalid if the file cannot be opened.
  clang::SourceLocation locate(const SourceFrame &Frame);

  [[nodiscard]] bool failed() const { return Engine.hasErrorOccurred(); }

private:
  void note(const Note &N);
  unsigned errorID(Message Which);
  unsigned wayOutID(Message Which);

  clang::DiagnosticsEngine &Engine;
};

inline Note launchedAt(clang::SourceLocation Where) { return {.Where = Where, .Text = "launched here"}; }

} // namespace ferry
