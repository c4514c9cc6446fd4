// Tells the user's code from the libraries', which may take other paths on a device.
#pragma once

#include "clang/AST/DeclBase.h"

namespace ferry {

class UserCode {
public:
  /// `Host` is the host's AST, which has Ferry's header. A device pass asks before its own has.
  UserCode(const clang::ASTContext &Context, clang::ASTContext &Host);

  [[nodiscard]] const clang::ASTContext &context() const { return Context; }
  [[nodiscard]] bool isFerryHeader(llvm::StringRef File) const;
  [[nodiscard]] bool contains(clang::SourceLocation Where) const;
  [[nodiscard]] bool contains(const clang::Decl &D) const;

private:
  const clang::ASTContext &Context;
  std::string FerryHeaders; ///< The folder.
};

llvm::StringRef outermostNamespace(const clang::Decl &D);

} // namespace ferry
