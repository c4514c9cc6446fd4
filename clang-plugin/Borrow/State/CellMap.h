// A map from places to the values that they hold. Each branch copies it, so copies must cost next to nothing.
#pragma once

#include "Borrow/State/Value.h"

#include "llvm/ADT/IntrusiveRefCntPtr.h"

namespace ferry::borrow {

struct Cell {
  const Place *Where;
  Value Held;

  bool operator==(const Cell &) const = default;
};

/// A persistent trie with a node for each root. Copies share their nodes, and a merge skips those that are shared,
/// which keeps the analysis linear in a function with many variables and many branches.
class CellMap {
public:
  using Cells = llvm::SmallVector<Cell, 2>;
  /// Makes one value of those that two maps have at a place. A value is null if its map has no cell there.
  using Combine = llvm::function_ref<Value(const Place *, const Value *, const Value *)>;

  /// Returns null if the place has no cell.
  [[nodiscard]] const Value *find(const Place *Where) const;
  /// Returns the cells that have the same root as `Where`.
  [[nodiscard]] Cells cellsNear(const Place *Where) const;
  [[nodiscard]] Cells cellsPointingInto(const Place *Ancestor) const;

  void set(const Place *Where, Value Held);
  /// Removes the cells whose paths start with `Ancestor`.
  void erase(const Place *Ancestor);
  /// Takes the result of `Differing` at each place where the two maps differ. Returns whether this map changed.
  bool merge(const CellMap &Other, Combine Differing);

private:
  struct Node;
  using Link = llvm::IntrusiveRefCntPtr<const Node>;
  struct Node : llvm::RefCountedBase<Node> {
    Cells Own;
    std::array<Link, 2> Children;
    /// A Bloom filter of the roots that the cells of this subtree point into.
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
