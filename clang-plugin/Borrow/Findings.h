// What the borrow checker finds, as plain data. Findings leave through a reporter, so the analysis holds no wording.
#pragma once

#include "clang/AST/Expr.h"

namespace ferry::borrow {

struct CallSite {
  clang::SourceLocation Where;
  const clang::FunctionDecl *Callee;
};

/// The calls that lead from the function being checked to some point, innermost first.
using CallTrail = llvm::SmallVector<CallSite, 2>;

/// One call of `preload` or `preload_mut`, which lends data to a device.
struct Loan {
  const clang::CallExpr *Call;
  /// Whether kernels may write the data, so that the host may not even read it.
  bool Mutable;
  CallTrail Trail;
};

/// What the host does with some memory. `Pass` and `Launch` break no rule, and matter only to the advice on placement.
enum class Use : uint8_t {
  Read,
  Write,
  Reallocate,
  Destroy,
  Pass,   ///< It hands the memory to `preload`, to another owner, or to a call that is not followed.
  Launch, ///< It hands the memory to a kernel.
};

/// A use of data that a loan forbids.
struct Breach {
  Use How;
  clang::SourceLocation Where;
  CallTrail Trail;
  const Loan &Broken;
  /// The variable that owns the data, or null if none does.
  const clang::VarDecl *Owner;
};

/// A better place for a `preload`.
struct Advice {
  enum class Kind : uint8_t { LeaveLoop, ComeEarlier };

  Kind TheKind;
  const clang::CallExpr *Preload;
  /// The loop, or the first statement, that the `preload` could stand before.
  const clang::Stmt *Before;
};

/// Receives the findings. The same one may come many times, from each iteration, caller and instance of a template.
class FindingReporter {
public:
  virtual ~FindingReporter() = default;

  virtual void report(const Breach &Found) = 0;
  virtual void report(const Advice &Given) = 0;
};

} // namespace ferry::borrow
