// Tells the user's code from that of libraries. Libraries may differ between the host and a device, and may use what
// kernels are refused, so several checks apply only to the user's code.
#pragma once

#include "clang/AST/DeclBase.h"

namespace ferry {

class UserCode {
public:
  /// `Context` is the AST that is asked about. Ferry's headers are located through `Host`, the host's AST, since a
  /// device pass asks before it has parsed them.
  UserCode(const clang::ASTContext &Context, clang::ASTContext &Host);

  [[nodiscard]] const clang::ASTContext &context() const { return Context; }
  [[nodiscard]] bool isFerryHeader(llvm::StringRef File) const;
  [[nodiscard]] bool contains(clang::SourceLocation Where) const;
  [[nodiscard]] bool contains(const clang::Decl &D) const;

private:
  const clang::ASTContext &Context;
  std::string FerryHeaders; ///< Their folder, with a final slash.
};

/// Returns an empty name for a declaration that is in no namespace.
llvm::StringRef outermostNamespace(const clang::Decl &D);

} // namespace ferry
