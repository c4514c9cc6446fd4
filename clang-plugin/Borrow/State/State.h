// All that is known at one point of a function: what memory holds, which handles hold data, and which conditions were
// passed on the way. One state stands for all the paths to that point, so states are joined where paths meet.
#pragma once

#include "Borrow/State/CellMap.h"

namespace ferry::borrow {

struct Loan;

/// A set of terms that are each known to be zero, or known not to be. Only the newest few are kept.
class Facts {
public:
  [[nodiscard]] std::optional<bool> truthOf(const Term *Condition) const;
  void assume(const Term *Condition, bool Truth);
  /// Assumes each fact that is in `Before` but not in `After`.
  void adoptLost(const Facts &Before, const Facts &After);
  void intersect(const Facts &Other);
  void forget(llvm::function_ref<bool(const Term *)> Which);
  /// If one set can say exactly "these facts or the others", becomes that set and returns true. For example, `a && b`
  /// absorbs `a && !b`, and becomes `a`.
  bool absorb(const Facts &Other);

  bool operator==(const Facts &) const = default;

private:
  llvm::SmallVector<std::pair<const Term *, bool>, 4> Known;
};

/// Says that on some path to this point, `Handle` keeps `Data` on a device. Each array of a loan has its own.
struct Holding {
  const Place *Handle;
  const Place *Data;
  const Loan *Origin;
  /// If `preload` was given one of several arrays, the choice among them.
  const Term *Choice = nullptr;
  /// If an earlier iteration of a loop staged the data, the loop's time of birth. Younger terms have changed since.
  unsigned StaleFrom = Never;
  /// Whether the handle may have been released in a way that the checker cannot follow. A forgiven holding yields no
  /// more breaches, even after its path has met one on which it was not forgiven.
  bool Forgiven = false;
  /// Whether the data belonged to a singleton when it was staged.
  bool OfSingleton = false;
  /// On each path where the handle lives, one of these sets is true. After `if (a && b) release();` they are `!a` and
  /// `a && !b`. They leave out the facts that are true on all paths.
  llvm::SmallVector<Facts, 1> Ways = {Facts()};

  [[nodiscard]] bool isSameAs(const Holding &Other) const {
    return Handle == Other.Handle && Data == Other.Data && Origin == Other.Origin;
  }
  bool operator==(const Holding &) const = default;
};

/// A point where paths meet.
struct Junction {
  enum class Kind : uint8_t {
    Branches, ///< Any of the paths can be taken, so a holding on one of them survives.
    Loop,     ///< The head of a loop. As for branches, but the result is widened so that the loop settles.
    Guesses,  ///< It is not known which paths can be taken, so a holding survives only if all of them have it.
  };

  Kind TheKind;
  /// Identifies the junction. Its time of birth is when the walk first came here.
  const Term *Name;
  Places &Names;
};

struct State {
  CellMap Cells;
  std::vector<Holding> Holdings;
  /// The facts that are true on all paths.
  Facts Given;
  /// Whether a `throw`, or a call that does not return, has ended the path.
  bool HasEnded = false;

  /// Follows one side of a branch. Returns false if no path takes that side.
  bool assume(const Term *Condition, bool Truth);
  /// Adds the other's paths. At the head of a loop it returns whether this state changed, and elsewhere true.
  bool join(State Other, const Junction &At);
  /// Moves what is at `From` to `To`, and makes every alias and holding follow it.
  void rename(const Place *From, const Place *To, Places &Names);
  /// Drops the cells within a root, and the holdings whose handle or data is there.
  void forget(const Place *Root);
};

} // namespace ferry::borrow
