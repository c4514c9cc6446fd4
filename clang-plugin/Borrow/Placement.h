// Finds each `preload` that would do more good somewhere else.
#pragma once

#include "Borrow/Findings.h"
#include "Borrow/Program.h"

namespace ferry::borrow {

struct Advice {
  enum class Kind : uint8_t { LeaveLoop, ComeEarlier };

  Kind TheKind;
  const clang::CallExpr *Preload;
  /// The loop, or the first statement, that it could stand before.
  const clang::Stmt *Before;
};

/// For the handles that `Function` declares, from the events of its analysis.
std::vector<Advice> advisePlacement(const clang::FunctionDecl &Function, llvm::ArrayRef<Event> Events, Program &Code);

} // namespace ferry::borrow
