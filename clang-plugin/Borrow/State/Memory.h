// The checker's memory: naming the parts of objects, loading and storing them, and arithmetic on what they hold.
// Nothing here counts as a use by the host. The callers tell the ledger of those.
#pragma once

#include "Borrow/Source/Roles.h"
#include "Borrow/State/CallStack.h"
#include "Borrow/State/State.h"

namespace ferry::borrow {

/// Acts on the current state. An address may have several pointees, and each operation applies to all of them.
class Memory {
public:
  Memory(State &Now, const CallStack &Stack, Places &Names, Roles &Types)
      : Now(Now), Stack(Stack), Names(Names), Numbers(Names.Numbers), Types(Types) {}

  Value constant(int64_t Number) { return Value::of(Numbers.constant(Number)); }
  /// Returns a number that belongs to the expression being evaluated, in the current call.
  const Term *unknown(Label Which = Label::Result);
  /// Returns the value's number, or an unknown one if it has none.
  const Term *numberIn(const Value &V) { return V.Number ? V.Number : unknown(); }
  /// Returns the subscript that visits every element, for the loop that `Loop` identifies.
  const Term *everySubscript(const clang::Expr *Loop) { return Numbers.every(Loop, Stack.top().Scope); }
  /// Returns a value of which only the type is known. If it is an address, nothing else points there.
  Value unknownValue(clang::QualType Type);
  /// Computes with numbers, or adds `Right` to the pointer `Left`, or subtracts it.
  Value arithmetic(clang::BinaryOperatorKind Opcode, const Value &Left, const Value &Right, clang::QualType Type);

  /// Returns the address of the object that a variable names, which for a reference is what it is bound to.
  Value objectOf(const clang::VarDecl &Variable);
  Value field(const Value &Object, const clang::FieldDecl &Field);
  /// Names a member of a tuple. An optional's content is its part 0.
  Value part(const Value &Object, int64_t Position);
  Value element(const Value &Array, const Term *Index);
  Value elementAt(const Value &Array, int64_t Index) { return element(Array, Numbers.constant(Index)); }
  /// Names the array that a container owns.
  Value storage(const Value &Container);
  /// Returns the array that a range is, owns or views, or the element that a pointer points to, or else nothing.
  Value elementsOf(const Operand &Range);
  /// Returns the address of `*Source`, where `Source`, which may be null, gave `Pointer`.
  Value dereference(const Value &Pointer, const clang::Expr *Source);

  /// Starts a new object at a root, which forgets what an earlier iteration or call left there. Returns its address.
  Value renew(const Place *Root);
  /// Starts a new object that belongs to the expression being evaluated. `Type` is null if it is not certain.
  Value allocate(clang::QualType Type, Label Which = Label::Result);
  Value load(const Value &Address, clang::QualType Type);
  Value loadPointer(const Value &Address) { return load(Address, Types.Context.VoidPtrTy); }
  void store(const Value &Address, const Value &Stored);
  /// Returns the number of elements. `Type` is that of the range, if it is known. An optional has one element or none.
  const Term *sizeOf(const Value &Array, clang::QualType Type = {});
  /// `Size` is null if it is not known.
  void setSize(const Value &Array, const Term *Size) { store(sizeCell(Array), Value::of(Size)); }
  void rename(const Place *From, const Place *To) { Now.rename(From, To, Names); }
  CellMap &cells() { return Now.Cells; }

private:
  Value sizeCell(const Value &Array);
  Value loadOne(const Place *Where, clang::QualType Type);
  const Term *initialNumber(const Place *Where, clang::QualType Type);
  Value initialAddress(const Place *Where, clang::QualType Type);

  State &Now;
  const CallStack &Stack;
  Places &Names;
  Terms &Numbers;
  Roles &Types;
};

} // namespace ferry::borrow
