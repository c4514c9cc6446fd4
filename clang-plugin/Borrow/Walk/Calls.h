// Makes each call in one of three ways: by a model if the callee is a library's, by walking its body if that is in this
// translation unit, and otherwise by letting the arguments escape. A body is walked with each caller's own state, and
// is not summarised, since what a function does to its parameters depends on what they alias.
#pragma once

#include "Borrow/Models/Escapes.h"
#include "Borrow/Walk/Budget.h"
#include "Borrow/Walk/Exceptions.h"

namespace ferry::borrow {

class CallFollower final : public Dispatcher {
public:
  CallFollower(Program &Code, State &Now, CallStack &Stack, Places &Names, Memory &Mem, Ledger &Loans)
      : M{Code, Code.Types, Names.Numbers, Names, Mem, Loans, *this}, Now(Now), Stack(Stack), Raised(Now, Stack) {}

  /// Runs the function being checked, whose caller is not known.
  void runOutermost(const clang::FunctionDecl &Definition);

  Value dispatch(const Call &C) override;
  Value callImplicitly(const clang::FunctionDecl &Function, const Operand &Object,
                       llvm::ArrayRef<Operand> Arguments) override {
    return callInto({}, Function, Object, Arguments);
  }
  Value invoke(const Operand &Callable, llvm::ArrayRef<Operand> Arguments, const Value &Slot) override;
  void mayInvoke(const Operand &Callable, llvm::ArrayRef<Operand> Arguments) override;

private:
  /// Calls implicitly, and makes the object that is returned at `Slot` if that is given.
  Value callInto(const Value &Slot, const clang::FunctionDecl &Function, const Operand &Object,
                 llvm::ArrayRef<Operand> Arguments);
  Value follow(const Call &C, const clang::FunctionDecl &Definition);
  Value skip(const Call &C, Trust Level);

  Machine M;
  State &Now;
  CallStack &Stack;
  Exceptions Raised;
  Budget Work;
};

} // namespace ferry::borrow
