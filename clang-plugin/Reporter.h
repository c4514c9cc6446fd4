// Words errors from the table in Diagnostics.def, and hands them to Clang.
#pragma once

#include "Kernel/Finding.h"

#include "clang/Basic/Diagnostic.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/SaveAndRestore.h"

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

inline Note launchedAt(clang::SourceLocation Where) { return {.Where = Where, .Text = "launched here"}; }

/// A call that may run on the host if it cannot be offloaded.
struct OptionalCall {
  clang::SourceLocation Where;
  const void *Tag;
};

class Reporter {
public:
  explicit Reporter(clang::DiagnosticsEngine &Engine) : Engine(Engine) {}

  /// The error, then the notes, then the way out.
  template <class... Types>
  void error(Message Which, clang::SourceLocation Where, llvm::ArrayRef<Note> Notes, const Types &...Arguments) {
    const auto Say = [&](clang::SourceLocation At, unsigned ID) {
      static_cast<void>((Engine.Report(At, ID) << ... << Arguments));
    };
    for (const clang::SourceLocation At : blame(Where)) {
      Say(At, errorID(Which));
      if (At != Where && Where.isValid())
        note({Where, "the cause is here"});
      for (const Note &N : Notes)
        if (Optional.empty() || N.Text != launchedAt({}).Text)
          note(N);
      if (const unsigned WayOut = wayOutID(Which))
        Say(Where, WayOut);
    }
  }

  /// While the result lives, an error instead sends these calls to the host, with a warning at each.
  [[nodiscard]] auto sparing(llvm::ArrayRef<OptionalCall> Calls) { return llvm::SaveAndRestore(Optional, Calls); }
  /// Returns the tags of the calls that have been sent to the host since it was last asked.
  llvm::DenseSet<const void *> takeSpared() { return std::exchange(Spared, {}); }

  /// At the user's innermost line, with the calls that lead there from the launch. If the kernel `IsFerrys` and the
  /// finding is in no line of the user's, it goes to the launch.
  void finding(const Finding &Found, clang::SourceLocation Launch, bool IsFerrys);

  void remark(const Remark &Told, clang::SourceLocation Launch);
  void remark(clang::SourceLocation Where, llvm::StringRef Text, const Note &Advice);

  /// Invalid if the file cannot be opened.
  clang::SourceLocation locate(const SourceFrame &Frame);

  [[nodiscard]] bool failed() const { return Engine.hasErrorOccurred() || !Spared.empty(); }

private:
  /// Returns the places at which to report a problem that lies at `Where`.
  llvm::SmallVector<clang::SourceLocation, 1> blame(clang::SourceLocation Where);
  void note(const Note &N);
  unsigned errorID(Message Which);
  unsigned wayOutID(Message Which);

  clang::DiagnosticsEngine &Engine;
  llvm::ArrayRef<OptionalCall> Optional;
  llvm::DenseSet<const void *> Spared;
};

} // namespace ferry
