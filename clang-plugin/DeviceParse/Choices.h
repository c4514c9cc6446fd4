// Tracks the source that FERRY_DEVICE_PASS or a GPU's macro has chosen in a device pass, and so is meant to differ.
#pragma once

#include "DeviceParse/UserCode.h"

#include "clang/Lex/PPCallbacks.h"

#include "llvm/Support/FileSystem/UniqueID.h"

namespace ferry {

/// That is each conditional that tests such a macro, or a macro which is defined in such a conditional, and each place
/// where one of those expands.
class Choices : public clang::PPCallbacks {
public:
  Choices(const clang::Preprocessor &Device, const clang::Preprocessor &Host, UserCode User)
      : Device(Device), Host(Host), User(std::move(User)) {}

  /// The range is the device pass's.
  [[nodiscard]] bool touch(clang::SourceRange Range) const;

  void If(clang::SourceLocation Where, clang::SourceRange Condition, ConditionValueKind Value) override;
  void Elif(clang::SourceLocation Where, clang::SourceRange Condition, ConditionValueKind Value,
            clang::SourceLocation Start) override;
  void Ifdef(clang::SourceLocation Where, const clang::Token &Name, const clang::MacroDefinition &Macro) override;
  void Ifndef(clang::SourceLocation Where, const clang::Token &Name, const clang::MacroDefinition &Macro) override;
  void Endif(clang::SourceLocation Where, clang::SourceLocation Start) override;
  void MacroExpands(const clang::Token &Name, const clang::MacroDefinition &Macro, clang::SourceRange Range,
                    const clang::MacroArgs *Arguments) override;

private:
  struct Stretch {
    llvm::sys::fs::UniqueID File;
    unsigned Begin, End;
  };

  [[nodiscard]] bool touch(clang::SourceRange Range, const clang::SourceManager &Sources) const;
  [[nodiscard]] bool isChosen(llvm::StringRef Macro) const;
  [[nodiscard]] bool testsChosen(clang::SourceRange Condition) const;
  void add(clang::SourceLocation Begin, bool IsOpen);

  const clang::Preprocessor &Device, &Host;
  UserCode User;
  std::vector<Stretch> Chosen;
};

} // namespace ferry
