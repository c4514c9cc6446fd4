// What a type is to the borrow checker. The libraries' types are known by their behaviour, not by their code.
#pragma once

#include "clang/AST/DeclCXX.h"

namespace ferry::borrow {

enum class Role : uint8_t {
  // These are values.
  Number,
  Pointer, ///< To one element: also an iterator, a `reference_wrapper` or an `atomic_ref`.
  View,    ///< Of a run of elements that it does not own.

  // These are objects.
  Array,     ///< Its elements are inside it.
  Container, ///< It owns its elements, which stay where they are when it is moved.
  Handle,    ///< A `ferry::Staged`.
  Optional,
  SmartPointer,
  Function, ///< A `std::function`.
  Tuple,
  Record, ///< The user's own class, a closure or a `std::pair`.
  Opaque, ///< Any other class of a library.
};

inline bool isValue(Role R) { return R <= Role::View; }

enum class Library : uint8_t { None, Standard, Eigen, Ferry };

Library libraryOf(const clang::Decl &D);

/// Empty for an operator, a constructor and the like.
inline llvm::StringRef nameOf(const clang::NamedDecl *D) { return D && D->getIdentifier() ? D->getName() : ""; }

inline bool isOneOf(llvm::StringRef Name, std::initializer_list<llvm::StringRef> Names) {
  return llvm::is_contained(Names, Name);
}

/// A container whose subscripts are keys.
bool isMap(clang::QualType Type);
/// A container whose elements move when it grows.
bool reallocates(clang::QualType Type);
/// A `ferry::Staged`, or the kind of it that `preload` returns. The class may be null.
bool isHandle(const clang::CXXRecordDecl *Class);
bool isCallable(clang::QualType Type);
/// The types among a class's template arguments.
llvm::SmallVector<clang::QualType, 2> typeArguments(clang::QualType Type);
/// What an array, a container, an optional, a smart pointer or a handle holds. `char` if that is not known.
clang::QualType contentOf(clang::QualType Type, const clang::ASTContext &Context);
/// The size of a C array or a `std::array`.
std::optional<int64_t> extentOf(clang::QualType Type);

class Roles {
public:
  Role of(clang::QualType Type);
  /// It holds nothing that points or owns.
  bool isPlain(clang::QualType Type);

private:
  llvm::DenseMap<const clang::CXXRecordDecl *, Role> Known;
  llvm::DenseMap<const clang::CXXRecordDecl *, bool> Plain;
};

} // namespace ferry::borrow
