// The state in which a `catch` begins, made from the exceptions that arrive there.
//
// A `throw` is a real path to the handler, so a handle that lives at any `throw` lives in the handler. A call only
// might throw, so of the calls the handler gets just the handles that live at all of them. In
//
//   try { work(); h.release(); log(); } catch (...) { use(y); }
//
// the handler may be meant for `log` alone, and so `use(y)` passes.
#pragma once

#include "Borrow/Walk/Exceptions.h"

namespace ferry::borrow {

/// Whether the handler certainly catches an exception of this type, which is null if it is not known.
bool catches(const clang::CXXCatchStmt &Handler, clang::QualType Type);

/// What has arrived at one handler.
class Caught {
public:
  void add(const Thrown &Exception, const clang::CXXCatchStmt &Handler, Junction At);
  /// Returns the state at the start of the handler. Call it once, after the last `add`.
  State take(Junction At);

private:
  std::optional<State> AtAnyThrow, AtAll, AtAllButRemote;
  bool HasSuspect = false;
};

} // namespace ferry::borrow
