// What a model works with. A *model* says what an operation does to the state, where the checker has no code of the
// user's to run: `vector::push_back`, `std::sort`, or the destructor that the compiler writes for a class. Models keep
// no state of their own, and know nothing of control flow.
#pragma once

#include "Borrow/Source/Program.h"
#include "Borrow/State/Ledger.h"
#include "Borrow/State/Memory.h"

namespace ferry::borrow {

/// A call whose arguments have been evaluated.
struct Call {
  /// The expression that makes the call, itself or through a library. It may be null, but not for a model.
  const clang::Expr *Site;
  /// The callee is null if it is not known. No model gets such a call.
  const clang::FunctionDecl *Callee;
  llvm::SmallVector<Operand, 4> Arguments;
  /// Whether the first argument is the object of a method.
  bool HasObject = false;
  /// If the call returns an object, the address where that is made.
  Value Slot;
  /// The name of the callee, or that of a function object such as `std::ranges::sort`.
  llvm::StringRef Name;

  [[nodiscard]] clang::OverloadedOperatorKind operation() const { return Callee->getOverloadedOperator(); }
  /// Returns the arguments after the first.
  [[nodiscard]] llvm::ArrayRef<Operand> rest() const { return llvm::ArrayRef(Arguments).drop_front(); }
};

/// Makes calls, of any function. It is the models' way back into the user's code, as when a container destroys its
/// elements or an algorithm calls a lambda. Each method returns the call's result.
class Dispatcher {
public:
  virtual ~Dispatcher() = default;

  virtual Value dispatch(const Call &C) = 0;
  /// Calls a function that the source does not spell a call of. `Object` counts only if it is a method.
  virtual Value callImplicitly(const clang::FunctionDecl &Function, const Operand &Object,
                               llvm::ArrayRef<Operand> Arguments) = 0;
  /// Calls a closure, a function, a pointer to one or a `std::function`, as `std::invoke` would.
  virtual Value invoke(const Operand &Callable, llvm::ArrayRef<Operand> Arguments, const Value &Slot) = 0;
  /// Invokes a callable that a library may call any number of times, and on any thread.
  virtual void mayInvoke(const Operand &Callable, llvm::ArrayRef<Operand> Arguments) = 0;
};

/// A model can ask about the program, make terms and places, change memory, tell the ledger of uses, and make calls.
struct Machine {
  Program &Code;
  Roles &Types;
  Terms &Numbers;
  Places &Names;
  Memory &Mem;
  Ledger &Loans;
  Dispatcher &Calls;

  /// Returns the operand's value. Loading it counts as a read by the host.
  [[nodiscard]] Value read(const Operand &From) const {
    if (!From.IsAddress)
      return From.Given;
    Loans.touch(From.Given, Use::Read);
    return Mem.load(From.Given, From.Type);
  }
  [[nodiscard]] const Term *readNumber(const Operand &From) const { return Mem.numberIn(read(From)); }

  /// Returns a result of which only the type is known.
  [[nodiscard]] Value unknownResult(const Call &C) const {
    if (!C.Slot.Pointees.empty() || !C.Callee)
      return C.Slot;
    const clang::QualType Type = C.Callee->getReturnType();
    return Type->isVoidType() ? Value() : Mem.unknownValue(Type);
  }
};

} // namespace ferry::borrow
