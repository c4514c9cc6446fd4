// Turns Clang's types into the layouts that the stages work with.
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
  /// The root of a launch: a reference to the callable, then one to each argument.
  const TypeLayout &rootOf(const Launch &L);
  /// The root of a `preload`: one reference, to the object.
  const TypeLayout &rootOfStaging(clang::QualType Object);

  /// Instantiates `ferry::detail::Container<T>::extent` for the type of a container's layout.
  clang::FunctionDecl *extentFunction(const TypeLayout &Container);

private:
  TypeLayout &rootWith(FieldLayout First);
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
  llvm::DenseMap<const TypeLayout *, uint64_t> Members; ///< A count that includes those of members.
  unsigned Nesting = 0;
};

} // namespace ferry
