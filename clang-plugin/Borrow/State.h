// All that is known at one point of a function: memory, the handles that hold data, and the conditions that were
// passed.
#pragma once

#include "Borrow/Memory.h"

namespace ferry::borrow {

struct Loan;

/// The terms that are known to be zero, or not to be. Only the newest few are kept.
class Facts {
public:
  [[nodiscard]] std::optional<bool> truthOf(const Term *Condition) const;
  void assume(const Term *Condition, bool Truth);
  /// Assumes what `Before` knew and `After` does not.
  void adoptLost(const Facts &Before, const Facts &After);
  void intersect(const Facts &Other);
  void forget(llvm::function_ref<bool(const Term *)> Which);
  /// Becomes what holds just if this or `Other` does, if that can be said.
  bool absorb(const Facts &Other);

  bool operator==(const Facts &) const = default;

private:
  llvm::SmallVector<std::pair<const Term *, bool>, 4> Known;
};

/// On some path to here, `Handle` keeps `Target` on a device.
struct Holding {
  const Place *Handle;
  const Place *Target;
  const Loan *Origin;
  /// Set if the target was one of several.
  const Term *Choice = nullptr;
  /// Terms born since then had other values when the target was staged, in an earlier iteration of a loop.
  unsigned Stale = Never;
  /// The handle may have been released, in a way that cannot be followed. It raises no more errors, on any path.
  bool Forgiven = false;
  /// The target was a singleton's when it was staged.
  bool OfSingleton = false;
  /// On each such path one of these is true, beyond what is true on every path. After `if (a && b) release()` there are
  /// two.
  llvm::SmallVector<Facts, 1> Ways = {Facts()};

  [[nodiscard]] bool isSameAs(const Holding &Other) const {
    return Handle == Other.Handle && Target == Other.Target && Origin == Other.Origin;
  }
  bool operator==(const Holding &) const = default;
};

/// Where paths meet.
struct Junction {
  enum class Kind : uint8_t { Branches, Loop, Guesses }; // Of guesses, only what holds on all is kept.

  Kind TheKind;
  const Term *Name;
  Terms &Numbers;
  Places &Names;
};

struct State {
  Memory Cells;
  std::vector<Holding> Holdings;
  Facts Given;

  /// Follows one side of a branch. False if no path does.
  bool assume(const Term *Condition, bool Truth);
  /// Returns whether this one changed.
  bool join(State Other, const Junction &At);
  /// Gives all that starts with `From` its new name, both where it is and wherever it is pointed to.
  void rename(const Place *From, const Place *To, Places &Names);
};

} // namespace ferry::borrow
