// Names for memory: a root, then a path of members and subscripts.
#pragma once

#include "Borrow/Terms.h"

#include "clang/AST/Type.h"

namespace ferry::borrow {

struct Place {
  enum class Kind : uint8_t {
    Variable,  ///< `Key` is its declaration, which may be a function's.
    Temporary, ///< `Key` is the expression that makes it.
    Heap,      ///< `Key` is a term for the expression that allocates or returns it.
    Field,
    Elements, ///< The storage that the parent owns now. It is renamed when it changes hands.
    Target,   ///< What the parent pointed to before the analysis began.
    Size,     ///< The parent's count of elements.
    Slice,    ///< `[Begin, End)`, counted from the start of the whole array.
    Element,  ///< At `Begin`, counted likewise.
  };

  Kind TheKind;
  const Place *Parent = nullptr;
  const void *Key = nullptr;
  const Term *Begin = nullptr, *End = nullptr;
  /// Null where it is not certain.
  clang::QualType Type;
  const Place *Root = nullptr;
  /// Roots are numbered from 1.
  unsigned RootNumber = 0;
  unsigned Depth = 0;
  /// Of a root: some cell has pointed into it, on some path. Most temporaries can be renamed without a search.
  mutable bool HasAliases = false;

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  [[nodiscard]] bool isRange() const { return is(Kind::Slice) || is(Kind::Element); }
  /// Whether the path goes through `Ancestor`, or ends there.
  [[nodiscard]] bool startsWith(const Place *Ancestor) const;
  /// The same, and it dies with `Owner`.
  [[nodiscard]] bool belongsTo(const Place *Owner) const;
  /// Whether every subscript on the path is a constant.
  [[nodiscard]] bool isFixed() const;
  /// Null unless the root is a variable.
  [[nodiscard]] const clang::VarDecl *variable() const;
};

/// The array that an element is in. Any other place stands for itself.
inline const Place *arrayAround(const Place *P) { return P->is(Place::Kind::Element) ? P->Parent : P; }

class Places {
public:
  explicit Places(Terms &Numbers) : Numbers(Numbers) {}

  const Place *root(Place::Kind Kind, const void *Key, clang::QualType Type);
  /// A field, the elements, the target or the size.
  const Place *child(const Place *Parent, Place::Kind Kind, const void *Key = nullptr, clang::QualType Type = {});
  /// `Index` counts from the start of `Array`, which may be a slice.
  const Place *element(const Place *Array, const Term *Index);
  const Place *slice(const Place *Array, const Term *Offset, const Term *Count);
  /// Pointer arithmetic.
  const Place *shift(const Place *Start, const Term *Distance);
  /// `Count` elements from the one at `Start`.
  const Place *run(const Place *Start, const Term *Count);
  /// `P`, with its prefix `From` replaced.
  const Place *rebase(const Place *P, const Place *From, const Place *To);
  /// One place for two parts of an array, or null if they are not such.
  const Place *generalize(const Place *A, const Place *B, const Term *Begin, const Term *End);

private:
  const Place *intern(Place Shape);

  Terms &Numbers;
  unsigned Roots = 0;
  std::deque<Place> Store;
  llvm::DenseMap<std::tuple<unsigned, const Place *, const void *, const Term *, const Term *>, const Place *> Known;
};

enum class Overlap : uint8_t { None, Possible, Certain };

/// Whether a use of an object extends to the storage that it owns.
enum class Reach : uint8_t { Shallow, Deep };

inline constexpr unsigned Never = ~0U;

/// How far a use of `Used` bears on `Held`. Terms born since `Stale` had other values when `Held` was named.
Overlap overlap(const Place *Used, const Place *Held, Reach How, unsigned Stale = Never);

} // namespace ferry::borrow
