// Names for memory. A *place* is a root, such as a variable, and then a path of members and subscripts: the numbers in
// `s.rows[2]` are at `s`, field `rows`, its elements, element 2, its elements. Places are interned, as terms are.
#pragma once

#include "Borrow/State/Terms.h"

#include "clang/AST/Type.h"

namespace ferry::borrow {

struct Place {
  enum class Kind : uint8_t {
    // These are roots.
    Variable,  ///< `Key` is its declaration, which may be a function's.
    Temporary, ///< `Key` is the expression that makes it.
    Heap,      ///< `Key` stands for the expression that allocates or returns it.

    // These have a parent.
    Field,
    Elements, ///< The storage that the parent, a container, owns now. It is renamed when it changes hands.
    Pointee,  ///< What the parent, a pointer, pointed to before the analysis began.
    Size,     ///< The parent's number of elements.
    Slice,    ///< The elements from `Begin` up to `End`, both counted from the start of the whole array.
    Element,  ///< The element at `Begin`, counted likewise.
  };

  Kind TheKind;
  const Place *Parent = nullptr;
  const void *Key = nullptr;
  const Term *Begin = nullptr, *End = nullptr;
  /// The type is null where it is not certain.
  clang::QualType Type;
  const Place *Root = nullptr;
  /// Roots are numbered from 1.
  unsigned RootNumber = 0;
  /// The length of the path from the root.
  unsigned Depth = 0;

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  [[nodiscard]] bool isSubscripted() const { return is(Kind::Slice) || is(Kind::Element); }
  /// Whether the path goes through `Ancestor`, or ends there.
  [[nodiscard]] bool startsWith(const Place *Ancestor) const;
  /// Whether this place starts with `Owner` and dies with it, which a pointer's pointee does not.
  [[nodiscard]] bool belongsTo(const Place *Owner) const;
  /// Whether every subscript on the path is a constant.
  [[nodiscard]] bool isFixed() const;
  /// Returns the variable at the root, or null if the root is something else.
  [[nodiscard]] const clang::VarDecl *variable() const;
};

/// Returns the array that an element is in. Any other place is returned as it is.
inline const Place *arrayAround(const Place *P) { return P->is(Place::Kind::Element) ? P->Parent : P; }

/// Makes and owns places.
class Places {
public:
  explicit Places(Terms &Numbers) : Numbers(Numbers) {}

  const Place *root(Place::Kind Kind, const void *Key, clang::QualType Type);
  const Place *variable(const clang::ValueDecl &Declaration);
  /// Names a field, the elements, the pointee or the size.
  const Place *child(const Place *Parent, Place::Kind Kind, const void *Key = nullptr, clang::QualType Type = {});
  /// `Index` counts from the start of `Array`, which may be a slice.
  const Place *element(const Place *Array, const Term *Index);
  const Place *slice(const Place *Array, const Term *Offset, const Term *Count);
  /// Names the element `Distance` after `Start`. If `Start` is not an element, it is returned as it is.
  const Place *shift(const Place *Start, const Term *Distance);
  /// Names the `Count` elements from `Start` on. If `Start` is not an element, it is returned as it is.
  const Place *sliceFrom(const Place *Start, const Term *Count);
  /// Names `P` with its prefix `From` replaced by `To`.
  const Place *rebase(const Place *P, const Place *From, const Place *To);
  /// If `A` and `B` are two elements or two slices of one array, names a third with these bounds. Else returns null.
  const Place *generalize(const Place *A, const Place *B, const Term *Begin, const Term *End);

  Terms &Numbers;

private:
  const Place *intern(Place Shape);

  unsigned Roots = 0;
  std::deque<Place> Store;
  llvm::DenseMap<std::tuple<unsigned, const Place *, const void *, const Term *, const Term *>, const Place *> Known;
};

/// Only a certain overlap is an error. A possible one is enough to suspect that a handle has been released.
enum class Overlap : uint8_t { None, Possible, Certain };

/// How much of an object a use covers.
enum class Coverage : uint8_t {
  Shallow, ///< It covers the object's own bytes.
  Deep,    ///< It also covers the elements of the containers within the object.
};

/// A time of birth that is later than every term's.
inline constexpr unsigned Never = ~0U;

/// Says whether a use of `Used` touches `Held`. Terms that were born at `StaleFrom` or later had other values when
/// `Held` was named, in an earlier iteration of a loop, so they prove nothing about it.
Overlap overlap(const Place *Used, const Place *Held, Coverage How, unsigned StaleFrom = Never);

} // namespace ferry::borrow
