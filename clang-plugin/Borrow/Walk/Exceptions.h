// Where exceptions start. An exception is a copy of the state at the point that throws, which the walk carries to a
// handler. Most calls only might throw, so each exception says how much evidence there is for it.
#pragma once

#include "Borrow/Models/Machine.h"

namespace ferry::borrow {

enum class Evidence : uint8_t {
  Remote,  ///< The callee is not `noexcept`, but that says little: it is Ferry's or C's, or its `throw`s were seen.
  Some,    ///< The callee is not known, or is one of the many library functions that throw only if memory runs out.
  Suspect, ///< The callee is in another file, or reports failure by throwing, as `at` and `std::stoi` do.
  Seen,    ///< It comes from a `throw` in the source.
};

struct Thrown {
  State At;
  Evidence Weight;
  /// The type is null if it is not known.
  clang::QualType Type;
};

/// Whether the function's declaration lets an exception out.
bool mayThrow(const clang::FunctionDecl &Function);

/// Collects the exceptions that the current element of the graph raises. Those that no `try` awaits are not kept.
class Exceptions {
public:
  using List = llvm::SmallVector<Thrown, 1>;

  Exceptions(State &Now, const CallStack &Stack) : Now(Now), Stack(Stack) {}

  /// Raises the exception of a `throw`, and ends the path.
  void raise(const clang::CXXThrowExpr &Throw);
  /// Raises what a function of the user's may throw, beyond what was seen in it. `Callee` is null if it is not known.
  void mayRaise(const clang::FunctionDecl *Callee, bool WasFollowed);
  void mayRaiseInLibrary(const Call &C);

  /// Those that are yet to be delivered. Code that runs a function sets them aside meanwhile.
  List Pending;

private:
  void raise(Evidence Weight, clang::QualType Type = {});

  State &Now;
  const CallStack &Stack;
};

} // namespace ferry::borrow
