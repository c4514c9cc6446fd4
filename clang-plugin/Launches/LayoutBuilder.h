// Describes types for the analysis, which runs without Clang.
#pragma once

#include "Kernel/Layout.h"
#include "Launches/Sites.h"

#include <deque>

namespace clang {
class Sema;
}

namespace ferry {

/// Owns layouts, which outlive the AST that they describe.
using LayoutStore = std::deque<TypeLayout>;

class LayoutBuilder {
public:
  LayoutBuilder(clang::Sema &Semantics, LayoutStore &Store);

  const TypeLayout &layoutOf(clang::QualType Type);
  /// The root of a launch, with each argument marked.
  const TypeLayout &rootOf(const Launch &L);

  /// Instantiates `ferry::detail::Container<T>::extent` for the type of a container's layout.
  clang::FunctionDecl *extentFunction(const TypeLayout &Container);

private:
  uint64_t countMembers(const TypeLayout &Layout);
  void describe(clang::QualType Type, TypeLayout &Layout);
  void describeTarget(clang::QualType Target, TypeLayout &Reference);
  void describeClass(const clang::CXXRecordDecl &Class, TypeLayout &Layout);
  void describeFields(const clang::CXXRecordDecl &Class, TypeLayout &Layout);
  void describeContainer(const clang::CXXRecordDecl &Class, TypeLayout &Layout);
  const TypeLayout &referenceTo(clang::QualType Target);
  const TypeLayout &bitField(const clang::FieldDecl &Field, uint64_t BitOffset);
  clang::CXXRecordDecl *traitsOf(const clang::CXXRecordDecl &Class);

  struct Header;
  const TypeLayout &asHeader(const TypeLayout &Member, Header &Roles);

  clang::Sema &Semantics;
  clang::ASTContext &Context;
  LayoutStore &Store;
  llvm::DenseMap<clang::QualType, const TypeLayout *> Known;
  llvm::DenseMap<const TypeLayout *, clang::QualType> Types;
  llvm::DenseMap<const TypeLayout *, uint64_t> Members; ///< With those of its members, but not of what it refers to.
  unsigned Nesting = 0;
};

} // namespace ferry
