// What each place holds at one point of a function.
#pragma once

#include "Borrow/Places.h"

#include "llvm/ADT/IntrusiveRefCntPtr.h"

namespace ferry::borrow {

/// A number or an address. An object that an expression denotes is given by its address.
struct Value {
  /// Where it may point. None, if that is not known.
  llvm::SmallVector<const Place *, 2> Targets;
  /// For an address, this is zero where it is null.
  const Term *Number = nullptr;
  /// Among several targets: values with the same choice have chosen alike.
  const Term *Choice = nullptr;
  /// It is a smart pointer.
  bool Owns = false;

  static Value at(const Place *Target) { return {.Targets = {Target}}; }
  static Value of(const Term *Number) { return {.Number = Number}; }

  [[nodiscard]] const Place *single() const { return Targets.size() == 1 ? Targets.front() : nullptr; }
  /// Adds the other's targets.
  void include(const Value &Other);

  /// The address of `Step(target)`, for each target.
  [[nodiscard]] Value map(llvm::function_ref<const Place *(const Place *)> Step) const;

  bool operator==(const Value &) const = default;
};

struct Cell {
  const Place *Where;
  Value Held;

  bool operator==(const Cell &) const = default;
};

/// A persistent trie over roots. Copies share their nodes, and no operation visits what it does not change, which keeps
/// the analysis linear in a function with many variables and many branches.
class Memory {
public:
  using Cells = llvm::SmallVector<Cell, 2>;
  /// Either side is null where the place has no cell.
  using Combine = llvm::function_ref<Value(const Place *, const Value *, const Value *)>;

  [[nodiscard]] const Value *find(const Place *Where) const;
  /// Those with the same root as `Where`.
  [[nodiscard]] Cells cellsNear(const Place *Where) const;
  [[nodiscard]] Cells cellsPointingInto(const Place *Ancestor) const;

  void set(const Place *Where, Value Held);
  /// The cells whose paths start with `Ancestor`.
  void erase(const Place *Ancestor);
  /// Calls `Differing` for each place where the two differ. Returns whether this one changed.
  bool merge(const Memory &Other, Combine Differing);

private:
  struct Node;
  using Link = llvm::IntrusiveRefCntPtr<const Node>;
  struct Node : llvm::RefCountedBase<Node> {
    Cells Own;
    std::array<Link, 2> Children;
    /// A Bloom filter of the roots that this subtree points into.
    uint64_t PointsInto = 0;
  };

  static Link makeNode(Cells Own, std::array<Link, 2> Children);
  static Link replace(const Link &At, unsigned Key, Cells Own);
  static Link merge(const Link &A, const Link &B, Combine Differing);
  static void collect(const Link &At, const Place *Ancestor, Cells &Found);
  [[nodiscard]] llvm::ArrayRef<Cell> lookUp(const Place *Where) const;

  Link Top;
};

} // namespace ferry::borrow
