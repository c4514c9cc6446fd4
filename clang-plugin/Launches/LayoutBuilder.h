// Turns Clang's types into the layouts that the stages work with.
#pragma once

#include "Kernel/Layout.h"
#include "Launches/Sites.h"

#include <deque>
#include <map>

namespace clang {
class Sema;
}

namespace ferry {

/// Owns layouts, which outlive the AST that they describe.
using LayoutStore = std::deque<TypeLayout>;

inline bool isStd(const clang::CXXRecordDecl &Class, std::initializer_list<llvm::StringRef> Names) {
  return Class.isInStdNamespace() && Class.getIdentifier() && llvm::is_contained(Names, Class.getName());
}

class LayoutBuilder {
public:
  LayoutBuilder(clang::Sema &Semantics, LayoutStore &Store);

  const TypeLayout &layoutOf(clang::QualType Type);
  /// The root of a launch: a reference to the callable, then one to each argument.
  const TypeLayout &rootOf(const Launch &L);
  /// The root of a `preload`: one reference, to the object.
  const TypeLayout &rootOfStaging(clang::QualType Object);

  /// The layout of an object that has exactly this class, with all that its pointers lead to.
  const TypeLayout &wholeOf(const clang::CXXRecordDecl &Class);

  /// A field for the table of globals: a reference to the variable, or with `IsFlag` to the flag that guards it.
  FieldLayout entryFor(const clang::VarDecl &Variable, bool IsFlag);
  /// Makes that table, whose fields must have their offsets.
  static const TypeLayout &tableOf(std::vector<FieldLayout> Entries, LayoutStore &Store);
  /// Instantiates `ferry::detail::Container<T>::extent` for the type of a container's layout.
  clang::FunctionDecl *extentFunction(const TypeLayout &Container);
  [[nodiscard]] bool hasDescribed(const TypeLayout &Type) const { return Types.contains(&Type); }

private:
  TypeLayout &rootWith(FieldLayout First);
  uint64_t countMembers(const TypeLayout &Layout);
  void describe(clang::QualType Type, TypeLayout &Layout);
  void describeTarget(clang::QualType Target, TypeLayout &Reference);
  void describeClass(const clang::CXXRecordDecl &Class, TypeLayout &Layout);
  void describeFields(const clang::CXXRecordDecl &Class, bool IsWhole, TypeLayout &Layout);
  uint64_t liveTagsOf(const clang::ClassTemplateSpecializationDecl &Class);
  void describeUnion(TypeLayout &Layout);
  bool findPointers(const TypeLayout &Type, uint64_t Offset, std::map<uint64_t, clang::QualType> &Found) const;
  void describePointees();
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
  llvm::SmallPtrSet<const TypeLayout *, 8> Unfinished;
  /// The raw pointers whose targets are yet to be described. Only a root needs that, and they may lead far.
  std::vector<std::pair<TypeLayout *, clang::QualType>> Pointers;
  bool IsBehindPointer = false;
  unsigned Nesting = 0;
};

} // namespace ferry
