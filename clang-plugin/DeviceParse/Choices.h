// Finds the source that the user means to differ between the host and a device, such as the code under
// `#ifdef FERRY_DEVICE_PASS` or `#ifdef __NVPTX__`. Such source is called *chosen*. A constant in it may differ from
// the host's without an error.
#pragma once

#include "DeviceParse/UserCode.h"

#include "clang/Lex/PPCallbacks.h"

#include "llvm/Support/FileSystem/UniqueID.h"

namespace ferry {

/// Watches a device pass's preprocessor. A macro is chosen if it is FERRY_DEVICE_PASS or a target's, or if chosen
/// source defines it. Source is chosen if it is a conditional that tests a chosen macro, or a place where one expands.
class Choices : public clang::PPCallbacks {
public:
  Choices(const clang::Preprocessor &Device, const clang::Preprocessor &Host, UserCode User)
      : Device(Device), Host(Host), User(std::move(User)) {}

  /// Whether a range of the device pass overlaps chosen source, or lies in a file that chosen source includes.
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
