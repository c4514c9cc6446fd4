// Finds the calls of `offload`, `preload` and the algorithms in a translation unit, through the templates of
// ferry/detail.
#pragma once

#include "ferry/detail/origin.hpp"

#include "clang/AST/DeclTemplate.h"
#include "clang/AST/Expr.h"

#include <vector>

namespace ferry {

/// The namespace `ferry`, or one inside it, such as "detail". Null if Ferry's header is not included.
clang::NamespaceDecl *ferryNamespace(clang::ASTContext &Context, llvm::ArrayRef<llvm::StringRef> Path);

template <class Found> Found *lookUp(const clang::DeclContext *Scope, llvm::StringRef Name) {
  return Scope ? Scope->lookup(&Scope->getParentASTContext().Idents.get(Name)).find_first<Found>() : nullptr;
}

/// The types in a `ferry::detail::List`.
std::vector<clang::QualType> listedTypes(clang::QualType List);

template <class Enum> Enum enumArgument(const clang::ClassTemplateSpecializationDecl &Class, unsigned Position) {
  return static_cast<Enum>(Class.getTemplateArgs()[Position].getAsIntegral().getZExtValue());
}

/// An instantiation of `ferry::detail::site`.
struct Site {
  enum class Kind : uint8_t { Launch, Mismatch, Stage, LibraryCall, Algorithm };

  Kind TheKind;
  clang::FunctionDecl *Function;
  /// The `Launch`, `Mismatch`, `Stage`, `LibraryCall` or `Algorithm`.
  clang::ClassTemplateSpecializationDecl *Request;
  /// Stands for the user's call, which may have several sites.
  const clang::Type *Tag;
  /// The `Step`, if this is a launch that Ferry's own headers make for the call.
  const clang::ClassTemplateSpecializationDecl *Step;
  /// The user's call, after `withCalls`.
  const clang::CallExpr *Call = nullptr;
  /// The statement before it in its block, if the call is a statement of its own.
  const clang::Stmt *Previous = nullptr;

  [[nodiscard]] clang::SourceLocation location() const;
  /// The last `Count` arguments of the call, as far as it is known.
  [[nodiscard]] llvm::ArrayRef<const clang::Expr *> lastArguments(size_t Count) const;
  /// The call's arguments that a step passes on as its kernel's first ones.
  [[nodiscard]] std::vector<const clang::Expr *> argumentsPassedOn() const;
};

std::vector<Site> findSites(clang::ASTContext &Context);
std::vector<Site> withCalls(clang::ASTContext &Context, std::vector<Site> Sites);

/// A view of a `ferry::detail::Launch`.
struct Launch {
  clang::ClassTemplateSpecializationDecl *Record;

  [[nodiscard]] clang::QualType bodyType() const { return Record->getTemplateArgs()[0].getAsType(); }
  [[nodiscard]] std::vector<clang::QualType> indexTypes() const {
    return listedTypes(Record->getTemplateArgs()[1].getAsType());
  }
  [[nodiscard]] std::vector<clang::QualType> parameterTypes() const {
    return listedTypes(Record->getTemplateArgs()[2].getAsType());
  }
  [[nodiscard]] clang::CXXMethodDecl *method(llvm::StringRef Name) const {
    return lookUp<clang::CXXMethodDecl>(Record, Name);
  }
  [[nodiscard]] detail::Origin origin() const;
  [[nodiscard]] detail::Devices devices() const;
  /// The kernel, or the `operator()` that the launch calls. Null for a function pointer.
  [[nodiscard]] const clang::FunctionDecl *callee() const;
};

/// The function of a `ferry::detail::Named`, or the `operator()` of a class that has just one, which is not a template.
const clang::FunctionDecl *declaredKernel(clang::QualType Body);

} // namespace ferry
