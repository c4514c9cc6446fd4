// The ledger of loans. It hears where each loan begins and ends, and of each use of memory, and reports the uses that
// break a loan. The rules of `preload` are in `Ledger::touch`.
#pragma once

#include "Borrow/State/CallStack.h"
#include "Borrow/State/State.h"

#include <map>

namespace ferry::borrow {

/// One use of memory, recorded for the advice on placement.
struct Event {
  /// The statement or expression of the function being checked that makes the use, itself or through what it calls.
  const clang::Stmt *During;
  const Place *Used;
  Use How;
  /// If the use is a `preload`, its loan.
  const Loan *Staging;
};

class Ledger {
public:
  using Filter = llvm::function_ref<bool(const Holding &)>;

  Ledger(State &Now, const CallStack &Stack, FindingReporter &Report, bool KeepsEvents)
      : Now(Now), Stack(Stack), Report(Report), KeepsEvents(KeepsEvents) {}

  /// Returns the loan of a `preload`. `Name` identifies the call, so that a loop meets the same loan each time.
  const Loan &open(const Term *Name, const clang::CallExpr &Preload, bool Mutable);
  /// Notes that `Handle` keeps an array of the loan on a device.
  void hold(const Loan &Origin, const Place *Handle, const Value &Array);

  /// Notes a use of memory by the host, and reports each loan that it breaks.
  void touch(const Value &Address, Use How, Coverage Covered = Coverage::Shallow);

  /// Ends the holdings of the handles within `Owner`. If it is not certain which object that is, they are forgiven.
  void release(const Value &Owner);
  void releaseIf(Filter Which);
  /// Forgives the holdings of all handles that may be within `Owner`, since they may have been released.
  void forgive(const Value &Owner);
  void forgiveIf(Filter Which);
  /// Forgives the holdings of the handles that a function can release without being given them.
  void forgiveGlobalHandles();

  [[nodiscard]] llvm::ArrayRef<Holding> holdings() const { return Now.Holdings; }
  [[nodiscard]] llvm::ArrayRef<Event> events() const { return Events; }
  [[nodiscard]] bool hasFoundBreach() const { return HasFoundBreach; }

private:
  void record(const Place *Used, Use How, const Loan *Staging);

  State &Now;
  const CallStack &Stack;
  FindingReporter &Report;
  std::map<const Term *, Loan> Loans;
  std::vector<Event> Events;
  bool KeepsEvents;
  bool HasFoundBreach = false;
};

} // namespace ferry::borrow
