// What the checker knows of an expression's result, or of the content of a cell.
#pragma once

#include "Borrow/State/Places.h"

#include "clang/AST/Expr.h"

namespace ferry::borrow {

/// A number or an address. An object is given by its address. Nothing is known of a default-constructed value.
struct Value {
  /// The places that it may point to. There are none for a number, or if they are not known.
  llvm::SmallVector<const Place *, 2> Pointees;
  /// The number, or null if it is not known. An address has one too, which is zero just if the pointer is null.
  const Term *Number = nullptr;
  /// Names the decision that picked one of several pointees. After `a = c ? &u : &v; b = c ? &v : &u;` both pointers
  /// have the same pointees, but only values with the same choice are known to agree.
  const Term *Choice = nullptr;
  /// Whether a smart pointer holds this address.
  bool Owns = false;

  static Value at(const Place *Pointee) { return {.Pointees = {Pointee}}; }
  static Value of(const Term *Number) { return {.Number = Number}; }

  /// Returns the only pointee, or null if there are several or none.
  [[nodiscard]] const Place *single() const { return Pointees.size() == 1 ? Pointees.front() : nullptr; }
  /// Adds the other's pointees to these.
  void include(const Value &Other);
  /// Returns an address that points to `Derive(P)` for each pointee `P`.
  [[nodiscard]] Value map(llvm::function_ref<const Place *(const Place *)> Derive) const;

  bool operator==(const Value &) const = default;
};

/// An evaluated expression with its type, such as an argument of a call.
struct Operand {
  Value Given;
  clang::QualType Type;
  /// Whether `Given` is the address of an object of that type, and not the value itself.
  bool IsAddress = true;
  /// Whether it may be moved from.
  bool Expires = false;
  /// The expression, or null if the operand is one that a library passes on.
  const clang::Expr *Source = nullptr;
};

} // namespace ferry::borrow
