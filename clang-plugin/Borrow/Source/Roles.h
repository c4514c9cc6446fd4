// Sorts types by the role that they play. The checker knows a library's types by name, and never reads their code.
#pragma once

#include "clang/AST/DeclCXX.h"

namespace ferry::borrow {

enum class Role : uint8_t {
  // A *value* fits in one cell of the checker's memory, and an expression of its type gives the value itself.
  Number,
  Pointer, ///< It points to one element. Iterators, `reference_wrapper` and `atomic_ref` count too.
  View,    ///< It refers to a run of elements that it does not own, as a span does.

  // An *object* has parts, and an expression of its type gives its address.
  Array,     ///< Its elements are inside it.
  Container, ///< It owns its elements, which stay where they are when it is moved.
  Handle,    ///< A `ferry::Staged`.
  Optional,
  SmartPointer,
  Function, ///< A `std::function`.
  Tuple,
  Record, ///< The user's own class, a closure or a `std::pair`.
  Opaque, ///< Any other class of a library, or a union.
};

inline bool isValue(Role R) { return R == Role::Number || R == Role::Pointer || R == Role::View; }
inline bool isRange(Role R) { return R == Role::View || R == Role::Array || R == Role::Container; }
/// Whether the role is that of an object which holds at most one other.
inline bool isWrapper(Role R) {
  return R == Role::Handle || R == Role::Optional || R == Role::SmartPointer || R == Role::Function;
}

/// The libraries whose functions have models. `None` stands for the user's own code, and for any other library.
enum class Library : uint8_t { None, Standard, Eigen, Ferry };

Library libraryOf(const clang::Decl &D);

/// The name is empty for a null declaration, an operator, a constructor and the like.
inline llvm::StringRef nameOf(const clang::NamedDecl *D) { return D && D->getIdentifier() ? D->getName() : ""; }
/// The name is empty if the type is not a class.
inline llvm::StringRef classNameOf(clang::QualType Type) { return nameOf(Type->getAsCXXRecordDecl()); }

inline bool isOneOf(llvm::StringRef Name, std::initializer_list<llvm::StringRef> Names) {
  return llvm::is_contained(Names, Name);
}

/// Whether a container's subscripts are keys.
bool isMap(clang::QualType Container);
/// Whether a container's elements move when it grows.
bool reallocates(clang::QualType Container);
/// Whether the class, which may be null, is a `ferry::Staged` or the `ferry::Preloaded` that derives from it.
bool isHandle(const clang::CXXRecordDecl *Class);
/// Whether the type is a function, a pointer to one, a `std::function`, or a class of the user's with an `operator()`.
bool isCallable(clang::QualType Type);
/// Returns the types among a class's template arguments.
llvm::SmallVector<clang::QualType, 2> typeArguments(clang::QualType Type);
/// Returns the size of a C array or a `std::array`, and nothing for any other type.
std::optional<int64_t> fixedSizeOf(clang::QualType Type);

/// Answers the questions that are asked of every expression's type, and remembers the answers for classes.
class Roles {
public:
  explicit Roles(const clang::ASTContext &Context) : Context(Context) {}

  Role of(clang::QualType Type);
  bool isValue(clang::QualType Type) { return borrow::isValue(of(Type)); }
  /// Whether the type holds nothing that points or owns.
  bool isPlain(clang::QualType Type);
  /// Returns the type that an array, a container or a wrapper holds, or `char` if that is not known.
  [[nodiscard]] clang::QualType contentOf(clang::QualType Type) const;

  const clang::ASTContext &Context;

private:
  llvm::DenseMap<const clang::CXXRecordDecl *, Role> Known;
  llvm::DenseMap<const clang::CXXRecordDecl *, bool> Plain;
};

} // namespace ferry::borrow
