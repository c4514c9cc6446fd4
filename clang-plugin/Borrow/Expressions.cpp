// The expressions that are no calls. A glvalue or a class gives an address, and anything else a value.

#include "Borrow/Interpreter.h"

#include "llvm/Support/SaveAndRestore.h"

#include <bit>

using namespace clang;

namespace ferry::borrow {

/// The operand of an expression that only wraps it.
static const Expr *wrappedBy(const Expr &E) {
  if (const auto *Full = dyn_cast<FullExpr>(&E))
    return Full->getSubExpr();
  if (const auto *Opaque = dyn_cast<OpaqueValueExpr>(&E))
    return Opaque->getSourceExpr();
  if (const auto *Rewritten = dyn_cast<CXXRewrittenBinaryOperator>(&E))
    return Rewritten->getSemanticForm();
  if (const auto *Substituted = dyn_cast<SubstNonTypeTemplateParmExpr>(&E))
    return Substituted->getReplacement();
  if (const auto *Bound = dyn_cast<CXXBindTemporaryExpr>(&E))
    return Bound->getSubExpr();
  const Expr *Bare = E.IgnoreParens();
  return Bare == &E ? nullptr : Bare;
}

static const void *identityOf(QualType Type) { return Type->getCanonicalTypeUnqualified().getAsOpaquePtr(); }

Value Interpreter::valueOf(const Expr *E) {
  // A default is not in the graph, and is evaluated where it is used.
  if (const auto *Default = dyn_cast<CXXDefaultInitExpr>(E))
    return valueOf(Default->getExpr());
  if (const auto *Default = dyn_cast<CXXDefaultArgExpr>(E))
    return valueOf(Default->getExpr());
  if (Top->Flow->Elements.contains(E))
    return Top->Results.lookup(E);
  const llvm::SaveAndRestore<const Stmt *> Inside(Top->Current, E);
  return evaluate(*E);
}

const Term *Interpreter::numberOf(const Expr *E) {
  const Term *Number = valueOf(E).Number;
  return Number ? Number : Numbers.unknown(E, Top->Scope);
}

Operand Interpreter::operand(const Expr *E) {
  return {.Given = valueOf(E),
          .Type = E->getType(),
          .IsAddress = E->isGLValue() || !isValue(Types.of(E->getType())),
          .Expires = !E->isLValue() && !E->getType().isConstQualified(),
          .Source = E};
}

/// The two sides of `?:` make their object in one place.
Value Interpreter::slotFor(const Expr &E) {
  const Expr *Owner = &E;
  while (const auto *Parent = dyn_cast_or_null<Expr>(Top->Flow->Parents.getParent(Owner))) {
    if (!Parent->isPRValue() || !isa<ParenExpr, CXXBindTemporaryExpr, CastExpr, ConditionalOperator>(Parent) ||
        !ASTContext::hasSameUnqualifiedType(Parent->getType(), E.getType()))
      break;
    Owner = Parent;
  }
  return renew(Names.root(Place::Kind::Temporary, Owner, E.getType()));
}

Value Interpreter::evaluate(const Expr &E) {
  if (const Expr *Inner = wrappedBy(E))
    return valueOf(Inner);
  if (const auto *Cast = dyn_cast<CastExpr>(&E))
    return evaluate(*Cast);
  if (const auto *Name = dyn_cast<DeclRefExpr>(&E))
    return evaluate(*Name);
  if (const auto *Invocation = dyn_cast<CallExpr>(&E))
    return evaluate(*Invocation);
  if (const auto *Member = dyn_cast<MemberExpr>(&E))
    return evaluate(*Member);
  if (const auto *Binary = dyn_cast<BinaryOperator>(&E))
    return evaluate(*Binary);
  if (const auto *Unary = dyn_cast<UnaryOperator>(&E))
    return evaluate(*Unary);
  if (const auto *Construction = dyn_cast<CXXConstructExpr>(&E))
    return evaluate(*Construction);
  if (const auto *Temporary = dyn_cast<MaterializeTemporaryExpr>(&E))
    return evaluate(*Temporary);
  if (const auto *Choice = dyn_cast<AbstractConditionalOperator>(&E))
    return evaluate(*Choice);
  if (const auto *Lambda = dyn_cast<LambdaExpr>(&E))
    return evaluate(*Lambda);
  if (const auto *New = dyn_cast<CXXNewExpr>(&E))
    return evaluate(*New);
  if (const auto *Throw = dyn_cast<CXXThrowExpr>(&E))
    return evaluate(*Throw);
  if (isa<CXXThisExpr>(E))
    return evaluateThis();
  if (const auto *List = dyn_cast<InitListExpr>(&E))
    return List->isTransparent() ? valueOf(List->getInit(0)) : evaluateList(E, List->inits());
  if (const auto *List = dyn_cast<CXXParenListInitExpr>(&E))
    return evaluateList(E, List->getInitExprs());
  if (const auto *List = dyn_cast<CXXStdInitializerListExpr>(&E)) {
    Value Array = valueOf(List->getSubExpr());
    store(sizeCell(Array), Value::of(sizeOf(Array, List->getSubExpr()->getType())));
    return Array;
  }
  if (const auto *Subscript = dyn_cast<ArraySubscriptExpr>(&E))
    return arithmetic(BO_Add, valueOf(Subscript->getBase()), valueOf(Subscript->getIdx()),
                      Subscript->getBase()->getType());
  if (const auto *Loop = dyn_cast<ArrayInitLoopExpr>(&E))
    touch(valueOf(Loop->getCommonExpr()), Use::Read, Reach::Deep);
  if (const auto *Delete = dyn_cast<CXXDeleteExpr>(&E); Delete && !Delete->getDestroyedType().isNull()) {
    const Value Object = valueOf(Delete->getArgument());
    destroy(Object, Delete->getDestroyedType());
    expire(Object.map(arrayAround));
  }
  if (isa<CXXNullPtrLiteralExpr, ImplicitValueInitExpr, CXXScalarValueInitExpr>(E))
    return Value::of(Numbers.constant(0));
  if (isa<IntegerLiteral, CXXBoolLiteralExpr, CharacterLiteral, UnaryExprOrTypeTraitExpr>(E))
    if (const std::optional<llvm::APSInt> Literal = E.getIntegerConstantExpr(Code.Context))
      return Value::of(Numbers.constant(Literal->extOrTrunc(64).getSExtValue()));
  if (const auto *Literal = dyn_cast<FloatingLiteral>(&E))
    return Value::of(Numbers.floating(identityOf(E.getType()),
                                      Numbers.constant(std::bit_cast<int64_t>(Literal->getValueAsApproximateDouble())),
                                      /*IsConverted=*/false));
  return {};
}

Value Interpreter::evaluateThis() {
  const FieldDecl *Captured = Top->Flow->CapturedThis;
  if (!Captured)
    return Top->This;
  const Value Member = field(Top->This, *Captured);
  return Captured->getType()->isPointerType() ? load(Member, Captured->getType()) : Member;
}

Value Interpreter::evaluate(const DeclRefExpr &E) {
  const ValueDecl *Named = E.getDecl();
  if (const FieldDecl *Captured = Top->Flow->Captures.lookup(Named)) {
    const Value Member = field(Top->This, *Captured);
    return Captured->getType()->isReferenceType() ? load(Member, Captured->getType()) : Member;
  }
  if (const auto *Binding = dyn_cast<BindingDecl>(Named))
    return Binding->getBinding() ? valueOf(Binding->getBinding()) : Value();
  if (const auto *Enumerator = dyn_cast<EnumConstantDecl>(Named))
    return Value::of(Numbers.constant(Enumerator->getInitVal().extOrTrunc(64).getSExtValue()));
  const auto *Variable = dyn_cast<VarDecl>(Named);
  return Variable ? objectOf(*Variable) : Value::at(variable(*Named));
}

Value Interpreter::evaluate(const MemberExpr &E) {
  if (const auto *Static = dyn_cast<VarDecl>(E.getMemberDecl()))
    return objectOf(*Static);
  const auto *Field = dyn_cast<FieldDecl>(E.getMemberDecl());
  if (!Field)
    return {};
  const Value Member = field(valueOf(E.getBase()), *Field);
  return Field->getType()->isReferenceType() ? load(Member, Field->getType()) : Member;
}

Value Interpreter::evaluate(const CastExpr &E) {
  const Expr *From = E.getSubExpr();
  switch (E.getCastKind()) {
  case CK_LValueToRValue:
  case CK_LValueToRValueBitCast:
    return read(operand(From));
  case CK_ArrayToPointerDecay:
    return element(valueOf(From), Numbers.constant(0));
  case CK_NullToPointer:
    return Value::of(Numbers.constant(0));
  case CK_IntegralToBoolean:
  case CK_PointerToBoolean:
    return Value::of(Numbers.logicalNot(Numbers.logicalNot(numberOf(From))));
  case CK_IntegralToFloating:
  case CK_FloatingCast:
    return Value::of(Numbers.floating(identityOf(E.getType()), numberOf(From), /*IsConverted=*/true));
  case CK_IntegralCast: {
    const Term *Number = numberOf(From);
    const std::optional<int64_t> Constant = constantOf(Number);
    return !Constant || llvm::isIntN(Code.Context.getIntWidth(E.getType()), *Constant) ? Value::of(Number) : Value();
  }
  default:
    const Value Same = valueOf(From);
    const bool Keeps = E.isGLValue() || Types.of(E.getType()) != Role::Number || E.getCastKind() == CK_NoOp ||
                       E.getCastKind() == CK_UserDefinedConversion;
    return Keeps ? Same : Value();
  }
}

Value Interpreter::dereference(const Value &Pointer, const Expr *Source) {
  const auto *Name = Source ? dyn_cast<DeclRefExpr>(Source->IgnoreImpCasts()) : nullptr;
  if (!Name || !Name->getDecl()->isImplicit() || !nameOf(Name->getDecl()).starts_with("__begin"))
    return Pointer;
  const Term *Every = Numbers.every(Source, Top->Scope);
  return Pointer.map([&](const Place *P) { return Names.shift(P, Every); });
}

Value Interpreter::arithmetic(BinaryOperatorKind Opcode, const Value &Left, const Value &Right, QualType Type) {
  if (Type->isRealFloatingType() && Left.Number && Right.Number)
    return Value::of(Numbers.operation(Opcode, Left.Number, Right.Number));
  if (Types.of(Type) != Role::Pointer)
    return Type->isIntegralOrEnumerationType() && Left.Number && Right.Number
               ? Value::of(Numbers.apply(Opcode, Left.Number, Right.Number))
               : Value();
  const Term *Distance = Opcode == BO_Sub ? Numbers.subtract(Numbers.constant(0), known(Right)) : known(Right);
  return Left.map([&](const Place *P) { return Names.shift(P, Distance); });
}

Value Interpreter::evaluate(const UnaryOperator &E) {
  const Operand Inner = operand(E.getSubExpr());
  if (E.isIncrementDecrementOp()) {
    touch(Inner.Given, Use::Write);
    const Value Old = load(Inner.Given, Inner.Type);
    store(Inner.Given,
          arithmetic(E.isIncrementOp() ? BO_Add : BO_Sub, Old, Value::of(Numbers.constant(1)), Inner.Type));
    return E.isPrefix() ? Inner.Given : Old;
  }
  switch (E.getOpcode()) {
  case UO_Deref:
    return dereference(Inner.Given, E.getSubExpr());
  case UO_AddrOf:
    return {.Targets = Inner.Given.Targets, .Number = Numbers.constant(1), .Choice = Inner.Given.Choice};
  case UO_LNot:
    return Value::of(Numbers.logicalNot(known(Inner.Given)));
  case UO_Minus:
    return arithmetic(BO_Sub, Value::of(Numbers.constant(0)), Inner.Given, E.getType());
  default:
    return {};
  }
}

Value Interpreter::evaluate(const BinaryOperator &E) {
  if (E.isLogicalOp() || E.isPtrMemOp())
    return {};
  Value Left = valueOf(E.getLHS());
  Value Right = valueOf(E.getRHS());
  const QualType Type = E.getLHS()->getType();
  if (E.isCommaOp())
    return Right;
  if (E.isAssignmentOp()) {
    touch(Left, Use::Write);
    if (E.isCompoundAssignmentOp())
      Right = arithmetic(BinaryOperator::getOpForCompoundAssignment(E.getOpcode()), load(Left, Type), Right, Type);
    store(Left, Right);
    return Left;
  }
  if (E.getType()->isPointerType()) {
    if (!Type->isPointerType())
      std::swap(Left, Right);
    return arithmetic(E.getOpcode(), Left, Right, E.getType());
  }
  if (Type->isIntegralOrEnumerationType() || Type->isRealFloatingType())
    return arithmetic(E.getOpcode(), Left, Right, Type->isRealFloatingType() ? Type : E.getType());
  const bool TestsNull = E.isEqualityOp() && (constantOf(Left.Number) == 0 || constantOf(Right.Number) == 0);
  return TestsNull ? arithmetic(E.getOpcode(), Left, Right, E.getType()) : Value();
}

Value Interpreter::evaluate(const AbstractConditionalOperator &E) {
  if (E.getType()->isVoidType())
    return {};
  Value Result = valueOf(E.getTrueExpr());
  const Value Other = valueOf(E.getFalseExpr());
  Result.include(Other);
  Result.Number = Result.Number == Other.Number ? Other.Number : nullptr;
  if (Result.Targets.size() > 1)
    Result.Choice = unknown(1);
  return Result;
}

Value Interpreter::evaluate(const MaterializeTemporaryExpr &E) {
  Value Made = valueOf(E.getSubExpr());
  if (isValue(Types.of(E.getType()))) {
    const Value Held = std::exchange(Made, renew(Names.root(Place::Kind::Temporary, &E, E.getType())));
    store(Made, Held);
  }
  if (E.getStorageDuration() == SD_FullExpression && !E.getType().isDestructedType())
    for (const Place *Made : Made.Targets)
      if (Made->is(Place::Kind::Temporary))
        Top->Temporaries.push_back(Made);
  return Made;
}

Value Interpreter::evaluate(const LambdaExpr &E) {
  Value Closure = slotFor(E);
  for (const auto &[Field, Initial] : llvm::zip(E.getLambdaClass()->fields(), E.capture_inits()))
    if (Initial)
      initialize(field(Closure, *Field), Field->getType(), *Initial);
  return Closure;
}

Value Interpreter::evaluate(const CXXNewExpr &E) {
  Value Object = E.isArray() ? unknownValue(E.getType()) : allocate(E.getAllocatedType());
  if (E.getInitializer() && !E.isArray())
    initialize(Object, E.getAllocatedType(), *E.getInitializer());
  Object.Number = Numbers.constant(1);
  return Object;
}

Value Interpreter::evaluateList(const Expr &E, ArrayRef<Expr *> Initials) {
  const QualType Type = E.getType();
  if (isValue(Types.of(Type)))
    return Initials.empty() ? Value::of(Numbers.constant(0)) : valueOf(Initials.front());
  Value Object = slotFor(E);
  if (Type->isArrayType()) {
    if (const QualType Element = contentOf(Type, Code.Context); !Types.isPlain(Element))
      for (const auto &[Position, Initial] : llvm::enumerate(Initials))
        initialize(element(Object, Numbers.constant(static_cast<int64_t>(Position))), Element, *Initial);
    return Object;
  }
  if (Types.of(Type) == Role::Array && Initials.size() == 1)
    relocate(valueOf(Initials.front()), Object);
  if (Types.of(Type) != Role::Record)
    return Object;

  // A default initializer's `this` is the new object. A base is in the same place as the whole.
  const llvm::SaveAndRestore Inside(Top->This, Object);
  for (const auto &[Part, Initial] : llvm::zip(partsOf(Object, Type), Initials))
    if (Part.first == Object && Types.of(Part.second) == Role::Record)
      transferParts(valueOf(Initial), Object, Part.second, Transfer::Move, Into::New);
    else if (Part.first != Object)
      initialize(Part.first, Part.second, *Initial);
  return Object;
}

} // namespace ferry::borrow
