// Exceptions on their way, and what a handler makes of those that reach it.
#pragma once

#include "Borrow/State.h"

#include "clang/AST/StmtCXX.h"

namespace ferry::borrow {

/// How much speaks for an exception at some point.
enum class Evidence : uint8_t {
  Remote,  ///< A call that is not `noexcept`, but says little: one of Ferry's, of C's, or one that was followed.
  Some,    ///< Most functions of a library, and one that is not known.
  Suspect, ///< A function of another file, or one that reports by throwing.
  Seen,    ///< A `throw`.
};

struct Thrown {
  State At;
  Evidence Weight;
  /// Null if it is not known.
  clang::QualType Type;

  [[nodiscard]] bool mayReach(const clang::CXXCatchStmt &Handler) const;
  [[nodiscard]] bool endsAt(const clang::CXXCatchStmt &Handler) const;
};

/// Each `throw` is a path to the handler. Calls only might throw, so of them it gets just the loans that all hold; and
/// where there is a suspect, the remote ones have no say.
class Caught {
public:
  void add(const Thrown &Exception, const clang::CXXCatchStmt &Handler, Junction At);
  State take(Junction At);

private:
  std::optional<State> OfAnyThrow, OfAll, OfAllButRemote;
  bool HasSuspect = false;
};

} // namespace ferry::borrow
