#include "Borrow/State/Memory.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace ferry::borrow {

const Term *Memory::unknown(Label Which) { return Numbers.unknown(Stack.top().Current, Stack.top().Scope, Which); }

Value Memory::unknownValue(QualType Type) {
  const Role Own = Types.of(Type);
  if (Own == Role::Number)
    return Value::of(unknown());
  Value Result = allocate({});
  if (Own == Role::Pointer && !Type->isReferenceType())
    Result = elementAt(Result, 0);
  Result.Number = unknown();
  return Result;
}

Value Memory::arithmetic(BinaryOperatorKind Opcode, const Value &Left, const Value &Right, QualType Type) {
  if (Types.of(Type) == Role::Pointer) {
    assert((Opcode == BO_Add || Opcode == BO_Sub) && "a pointer can only be moved along its array");
    const Term *Distance = Opcode == BO_Sub ? Numbers.subtract(Numbers.constant(0), numberIn(Right)) : numberIn(Right);
    return Left.map([&](const Place *P) { return Names.shift(P, Distance); });
  }
  if (!Left.Number || !Right.Number)
    return {};
  if (Type->isRealFloatingType())
    return Value::of(Numbers.operation(Opcode, Left.Number, Right.Number));
  return Type->isIntegralOrEnumerationType() ? Value::of(Numbers.apply(Opcode, Left.Number, Right.Number)) : Value();
}

Value Memory::objectOf(const VarDecl &Variable) {
  const QualType Type = Variable.getType();
  Value Own = Value::at(Names.variable(Variable));
  // A parameter of class type is a temporary that the caller made, so the parameter is bound to it as a reference is.
  if (Type->isReferenceType() || (isa<ParmVarDecl>(Variable) && !Types.isValue(Type)))
    return load(Own, Types.Context.getLValueReferenceType(Type.getNonReferenceType()));
  return Own;
}

Value Memory::field(const Value &Object, const FieldDecl &Field) {
  return Object.map([&](const Place *P) { return Names.child(P, Place::Kind::Field, &Field, Field.getType()); });
}

Value Memory::part(const Value &Object, int64_t Position) {
  return Object.map([&](const Place *P) { return Names.child(P, Place::Kind::Field, Numbers.constant(Position)); });
}

Value Memory::element(const Value &Array, const Term *Index) {
  return Array.map([&](const Place *P) { return Names.element(P, Index); });
}

Value Memory::storage(const Value &Container) {
  return Container.map([&](const Place *P) { return Names.child(P, Place::Kind::Elements); });
}

Value Memory::sizeCell(const Value &Array) {
  return Array.map([&](const Place *P) { return Names.child(P, Place::Kind::Size); });
}

Value Memory::elementsOf(const Operand &Range) {
  switch (Types.of(Range.Type)) {
  case Role::Pointer:
  case Role::View:
    return Range.IsAddress ? load(Range.Given, Range.Type) : Range.Given;
  case Role::Array:
    return Range.Given;
  case Role::Container:
    return storage(Range.Given);
  default:
    return {};
  }
}

Value Memory::dereference(const Value &Pointer, const Expr *Source) {
  // Clang names the iterator of a range-based `for` `__begin`, and that iterator is known to visit every element.
  const auto *Name = Source ? dyn_cast<DeclRefExpr>(Source->IgnoreImpCasts()) : nullptr;
  if (!Name || !Name->getDecl()->isImplicit() || !nameOf(Name->getDecl()).starts_with("__begin"))
    return Pointer;
  const Term *Every = everySubscript(Source);
  return Pointer.map([&](const Place *P) { return Names.shift(P, Every); });
}

Value Memory::renew(const Place *Root) {
  Now.forget(Root);
  return Value::at(Root);
}

Value Memory::allocate(QualType Type, Label Which) {
  return renew(Names.root(Place::Kind::Heap, Numbers.unknown(Type.getAsOpaquePtr(), unknown(Which)), Type));
}

/// Whether a number at this place is worth remembering. Those in arrays are data, and a global may change in any call.
static bool keepsNumbers(const Place &Where) {
  if (Where.is(Place::Kind::Size))
    return true;
  const VarDecl *Variable = Where.variable();
  return !Where.isSubscripted() && Where.isFixed() && (!Variable || Variable->hasLocalStorage());
}

/// Returns the number at a place that the analysis has stored nothing in.
const Term *Memory::initialNumber(const Place *Where, QualType Type) {
  const VarDecl *Variable = Where->is(Place::Kind::Variable) ? Where->variable() : nullptr;
  if (Variable && Variable->isUsableInConstantExpressions(Types.Context) && Type->isIntegralOrEnumerationType())
    if (const Expr *Initial = Variable->getAnyInitializer(); Initial && !Initial->isValueDependent())
      if (const std::optional<llvm::APSInt> Constant = Initial->getIntegerConstantExpr(Types.Context))
        return Numbers.constant(Constant->extOrTrunc(64).getSExtValue());
  return keepsNumbers(*Where) ? Numbers.symbol(Where) : unknown();
}

/// Returns the address in a pointer, a reference or a view that the analysis has stored nothing in, by that name.
Value Memory::initialAddress(const Place *Where, QualType Type) {
  Value Result;
  if (!Where->isFixed()) // A range-based `for` meets each pointer that was stored in the array.
    for (const Cell &C : Now.Cells.cellsNear(Where))
      if (C.Where->Depth == Where->Depth && overlap(Where, C.Where, Coverage::Shallow) == Overlap::Certain)
        Result.include(C.Held);
  Result.Choice = Result.Pointees.empty() ? nullptr : unknown(Label::Choice);
  if (Result.Pointees.empty()) {
    Result = Value::at(Where).map([&](const Place *P) { return Names.child(P, Place::Kind::Pointee); });
    if (Types.of(Type) == Role::Pointer && !Type->isReferenceType())
      Result = elementAt(Result, 0);
  }
  Result.Number = !Where->isSubscripted() && Where->isFixed() ? Numbers.symbol(Where) : unknown();
  return Result;
}

Value Memory::loadOne(const Place *Where, QualType Type) {
  if (const Value *Held = Now.Cells.find(Where))
    return *Held;
  return Types.of(Type) == Role::Number ? Value::of(initialNumber(Where, Type)) : initialAddress(Where, Type);
}

Value Memory::load(const Value &Address, QualType Type) {
  if (Type.isVolatileQualified() && Type->isArithmeticType())
    return Value::of(unknown());
  Value Result;
  if (const Place *Where = Address.single()) {
    Result = loadOne(Where, Type);
  } else {
    Result.Choice = Address.Choice;
    for (const Place *Where : Address.Pointees)
      Result.include(loadOne(Where, Type));
  }
  if (Result.Pointees.size() > 1 && !Result.Choice)
    Result.Choice = unknown(Label::Choice);
  return Result;
}

void Memory::store(const Value &Address, const Value &Stored) {
  for (const Place *Where : Address.Pointees) {
    const Value *Old = Now.Cells.find(Where);
    if (Stored.Pointees.empty() && !Old && !keepsNumbers(*Where))
      continue;
    // If the address is one of several, each of them may keep its old value.
    Value New = Stored;
    if (!Address.single() && Old)
      New.include(*Old);
    if (!Address.single() || !New.Number)
      New.Number = Numbers.unknown(Where, unknown());
    Now.Cells.set(Where, std::move(New));
  }
}

const Term *Memory::sizeOf(const Value &Array, QualType Type) {
  if (const std::optional<int64_t> Fixed = Type.isNull() ? std::nullopt : fixedSizeOf(Type))
    return Numbers.constant(*Fixed);
  if (const Place *Part = Array.single(); Part && Part->is(Place::Kind::Slice))
    return Numbers.subtract(Part->End, Part->Begin);
  return numberIn(load(sizeCell(Array), Types.Context.getSizeType()));
}

} // namespace ferry::borrow
