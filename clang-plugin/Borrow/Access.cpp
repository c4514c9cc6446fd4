// Naming the parts of objects, and loading and storing them.

#include "Borrow/Interpreter.h"

using namespace clang;

namespace ferry::borrow {

using Kind = Place::Kind;

const Term *Interpreter::unknown(int64_t Part) { return Numbers.unknown(Top->Current, Top->Scope, Part); }

const Place *Interpreter::variable(const ValueDecl &Declaration) {
  return Names.root(Kind::Variable, Declaration.getCanonicalDecl(), Declaration.getType());
}

/// A parameter of class type is the caller's temporary, and so much like a reference.
Value Interpreter::objectOf(const VarDecl &Variable) {
  const QualType Type = Variable.getType();
  Value Own = Value::at(variable(Variable));
  if (Type->isReferenceType() || (isa<ParmVarDecl>(Variable) && !isValue(Types.of(Type))))
    return load(Own, Code.Context.getLValueReferenceType(Type.getNonReferenceType()));
  return Own;
}

Value Interpreter::renew(const Place *Root) {
  Now.Cells.erase(Root);
  llvm::erase_if(Now.Holdings, [&](const Holding &H) { return H.Target->Root == Root || H.Handle->Root == Root; });
  return Value::at(Root);
}

Value Interpreter::allocate(QualType Type, int64_t Part) {
  return renew(Names.root(Kind::Heap, Numbers.unknown(Type.getAsOpaquePtr(), unknown(Part)), Type));
}

Value Interpreter::unknownValue(QualType Type, int64_t Part) {
  const Role Own = Types.of(Type);
  if (Own == Role::Number)
    return Value::of(unknown(Part));
  Value Result = allocate({}, Part);
  if (Own == Role::Pointer && !Type->isReferenceType())
    Result = element(Result, Numbers.constant(0));
  Result.Number = unknown(Part);
  return Result;
}

Value Interpreter::field(const Value &Object, const FieldDecl &Field) {
  return Object.map([&](const Place *P) { return Names.child(P, Kind::Field, &Field, Field.getType()); });
}

Value Interpreter::part(const Value &Object, int64_t Position) {
  return Object.map([&](const Place *P) { return Names.child(P, Kind::Field, Numbers.constant(Position)); });
}

Value Interpreter::element(const Value &Array, const Term *Index) {
  return Array.map([&](const Place *P) { return Names.element(P, Index); });
}

Value Interpreter::storage(const Value &Container) {
  return Container.map([&](const Place *P) { return Names.child(P, Kind::Elements); });
}

Value Interpreter::sizeCell(const Value &Array) {
  return Array.map([&](const Place *P) { return Names.child(P, Kind::Size); });
}

const Term *Interpreter::sizeOf(const Value &Array, QualType Type) {
  if (const std::optional<int64_t> Extent = extentOf(Type))
    return Numbers.constant(*Extent);
  if (const Place *Part = Array.single(); Part && Part->is(Kind::Slice))
    return Numbers.subtract(Part->End, Part->Begin);
  return known(load(sizeCell(Array), Code.Context.getSizeType()));
}

/// The numbers in arrays are data, and those in globals may change in any call.
static bool keepsNumbers(const Place &Where) {
  if (Where.is(Kind::Size))
    return true;
  const VarDecl *Variable = Where.variable();
  return !Where.isRange() && Where.isFixed() && (!Variable || Variable->hasLocalStorage());
}

const Place *Interpreter::editionCell(const Place *Object) { return Names.child(Object, Kind::Size, /*Key=*/this); }

/// Whole numbers are mostly sizes and settings, which are taken to outlast a launch.
const Term *Interpreter::unstoredNumber(const Place *Where, QualType Type) {
  if (!keepsNumbers(*Where))
    return unknown();
  const Term *Number = Numbers.initial(Where);
  for (const Place *Owner = Type->isRealFloatingType() ? Where : nullptr; Owner; Owner = Owner->Parent)
    if (const Value *Edition = Now.Cells.find(editionCell(Owner)))
      Number = Numbers.operation(BO_Comma, Number, Edition->Number);
  return Number;
}

Value Interpreter::loadOne(const Place *Where, QualType Type) {
  if (const Value *Held = Now.Cells.find(Where))
    return *Held;
  const Role Own = Types.of(Type);
  if (Own == Role::Number) {
    const VarDecl *Variable = Where->is(Kind::Variable) ? Where->variable() : nullptr;
    if (Variable && Variable->isUsableInConstantExpressions(Code.Context) && Type->isIntegralOrEnumerationType())
      if (const Expr *Initial = Variable->getAnyInitializer(); Initial && !Initial->isValueDependent())
        if (const std::optional<llvm::APSInt> Constant = Initial->getIntegerConstantExpr(Code.Context))
          return Value::of(Numbers.constant(Constant->extOrTrunc(64).getSExtValue()));
    return Value::of(unstoredNumber(Where, Type));
  }

  Value Result;
  if (!Where->isFixed()) // A range-based `for` meets each pointer that was stored in the array.
    for (const Cell &C : Now.Cells.cellsNear(Where))
      if (C.Where->Depth == Where->Depth && overlap(Where, C.Where, Reach::Shallow) == Overlap::Certain)
        Result.include(C.Held);
  Result.Choice = Result.Targets.empty() ? nullptr : unknown(1);
  if (Result.Targets.empty()) {
    Result = Value::at(Where).map([&](const Place *P) { return Names.child(P, Kind::Target); });
    if (Own == Role::Pointer && !Type->isReferenceType())
      Result = element(Result, Numbers.constant(0));
  }
  Result.Number = !Where->isRange() && Where->isFixed() ? Numbers.initial(Where) : unknown();
  return Result;
}

Value Interpreter::load(const Value &Address, QualType Type) {
  if (Type.isVolatileQualified() && Type->isArithmeticType())
    return Value::of(unknown());
  Value Result;
  if (const Place *Where = Address.single()) {
    Result = loadOne(Where, Type);
  } else {
    Result.Choice = Address.Choice;
    for (const Place *Where : Address.Targets)
      Result.include(loadOne(Where, Type));
  }
  if (Result.Targets.size() > 1 && !Result.Choice)
    Result.Choice = unknown(1);
  return Result;
}

void Interpreter::store(const Value &Address, const Value &Stored) {
  for (const Place *Where : Address.Targets) {
    const Value *Old = Now.Cells.find(Where);
    if (Stored.Targets.empty() && !Old && !keepsNumbers(*Where))
      continue;
    Value New = Stored;
    if (!Address.single() && Old)
      New.include(*Old);
    if (!Address.single() || !New.Number)
      New.Number = Numbers.unknown(Where, unknown());
    Now.Cells.set(Where, std::move(New));
  }
}

Value Interpreter::read(const Operand &From) {
  if (!From.IsAddress)
    return From.Given;
  touch(From.Given, Use::Read);
  return load(From.Given, From.Type);
}

Value Interpreter::elementsOf(const Operand &Range) {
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

} // namespace ferry::borrow
