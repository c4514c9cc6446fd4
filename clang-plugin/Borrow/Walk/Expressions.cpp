// All expressions but calls and constructions, which are in CallExpressions.cpp.

#include "Borrow/Walk/Expressions.h"

#include "Borrow/Models/Objects.h"

#include "clang/AST/ASTContext.h"

#include "llvm/Support/SaveAndRestore.h"

#include <bit>

using namespace clang;

namespace ferry::borrow {

void Evaluator::evaluateElement(const Expr &E) {
  assert(Own.Flow.Elements.contains(&E) && "only the results of the graph's elements are looked up");
  Value Result = evaluate(E);
  Results[&E] = std::move(Result);
}

Value Evaluator::valueOf(const Expr *E) {
  if (const auto *Default = dyn_cast<CXXDefaultInitExpr>(E))
    return valueOf(Default->getExpr());
  if (const auto *Default = dyn_cast<CXXDefaultArgExpr>(E))
    return valueOf(Default->getExpr());
  if (Own.Flow.Elements.contains(E))
    return Results.lookup(E);
  const llvm::SaveAndRestore<const Stmt *> Inside(Own.Current, E);
  return evaluate(*E);
}

void Evaluator::initialize(const Value &Object, QualType Type, const Expr &Initial) {
  if (M.Types.isValue(Type))
    M.Mem.store(Object, valueOf(&Initial));
  else if (Initial.isPRValue()) // C++ makes the object in place. Here it is made in a temporary, and then renamed.
    relocate(M, valueOf(&Initial), Object);
}

void Evaluator::destroyTemporary(const CXXBindTemporaryExpr &Bound) const {
  if (!M.Types.isValue(Bound.getType()))
    destroy(M, Results.lookup(&Bound), Bound.getType());
}

void Evaluator::endStatement() {
  while (!Temporaries.empty())
    M.Mem.cells().erase(Temporaries.pop_back_val());
}

const Term *Evaluator::numberOf(const Expr *E) {
  const Term *Number = valueOf(E).Number;
  return Number ? Number : M.Numbers.unknown(E, Own.Scope);
}

Operand Evaluator::operand(const Expr *E) {
  return {.Given = valueOf(E),
          .Type = E->getType(),
          .IsAddress = E->isGLValue() || !M.Types.isValue(E->getType()),
          .Expires = !E->isLValue() && !E->getType().isConstQualified(),
          .Source = E};
}

Value Evaluator::slotFor(const Expr &E) {
  // The outermost expression that hands the object on names the temporary, so both sides of `?:` use the same one.
  const Expr *Owner = &E;
  while (const auto *Parent = dyn_cast_or_null<Expr>(Own.Flow.Parents.getParent(Owner))) {
    if (!Parent->isPRValue() || !isa<ParenExpr, CXXBindTemporaryExpr, CastExpr, ConditionalOperator>(Parent) ||
        !ASTContext::hasSameUnqualifiedType(Parent->getType(), E.getType()))
      break;
    Owner = Parent;
  }
  return M.Mem.renew(M.Names.root(Place::Kind::Temporary, Owner, E.getType()));
}

Value Evaluator::member(const Value &Object, const FieldDecl &Field) {
  const Value Member = M.Mem.field(Object, Field);
  return Field.getType()->isReferenceType() ? M.Mem.load(Member, Field.getType()) : Member;
}

/// Returns the operand of an expression that only wraps it, and null for any other.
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

/// Returns the number that a literal or a `sizeof` stands for, and null for any other expression.
static const Term *literalOf(const Expr &E, const ASTContext &Context, Terms &Numbers) {
  if (isa<CXXNullPtrLiteralExpr, ImplicitValueInitExpr, CXXScalarValueInitExpr>(E))
    return Numbers.constant(0);
  if (isa<IntegerLiteral, CXXBoolLiteralExpr, CharacterLiteral, UnaryExprOrTypeTraitExpr>(E))
    if (const std::optional<llvm::APSInt> Literal = E.getIntegerConstantExpr(Context))
      return Numbers.constant(Literal->extOrTrunc(64).getSExtValue());
  // A floating-point literal needs only to equal itself, so it is a symbol that is named by its bits.
  if (const auto *Literal = dyn_cast<FloatingLiteral>(&E))
    return Numbers.symbol(Numbers.constant(std::bit_cast<int64_t>(Literal->getValueAsApproximateDouble())));
  return nullptr;
}

Value Evaluator::evaluate(const Expr &E) {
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
  if (isa<CXXThisExpr>(E))
    return evaluateThis();
  if (const auto *List = dyn_cast<InitListExpr>(&E))
    return List->isTransparent() ? valueOf(List->getInit(0)) : evaluateList(E, List->inits());
  if (const auto *List = dyn_cast<CXXParenListInitExpr>(&E))
    return evaluateList(E, List->getInitExprs());
  if (const auto *List = dyn_cast<CXXStdInitializerListExpr>(&E)) {
    Value Array = valueOf(List->getSubExpr());
    M.Mem.setSize(Array, M.Mem.sizeOf(Array, List->getSubExpr()->getType()));
    return Array;
  }
  if (const auto *Subscript = dyn_cast<ArraySubscriptExpr>(&E))
    return M.Mem.arithmetic(BO_Add, valueOf(Subscript->getBase()), valueOf(Subscript->getIdx()),
                            Subscript->getBase()->getType());
  if (const auto *Throw = dyn_cast<CXXThrowExpr>(&E))
    Raised.raise(*Throw);
  if (const auto *ArrayCopy = dyn_cast<ArrayInitLoopExpr>(&E))
    M.Loans.touch(valueOf(ArrayCopy->getCommonExpr()), Use::Read, Coverage::Deep);
  if (const auto *Delete = dyn_cast<CXXDeleteExpr>(&E); Delete && !Delete->getDestroyedType().isNull()) {
    const Value Object = valueOf(Delete->getArgument());
    destroy(M, Object, Delete->getDestroyedType());
    expire(M, Object.map(arrayAround));
  }
  return Value::of(literalOf(E, M.Code.Context, M.Numbers));
}

Value Evaluator::evaluateThis() {
  const FieldDecl *Captured = Own.Flow.CapturedThis;
  if (!Captured)
    return This;
  const Value Member = M.Mem.field(This, *Captured);
  return Captured->getType()->isPointerType() ? M.Mem.load(Member, Captured->getType()) : Member;
}

Value Evaluator::evaluate(const DeclRefExpr &E) {
  const ValueDecl *Named = E.getDecl();
  if (const FieldDecl *Captured = Own.Flow.Captures.lookup(Named))
    return member(This, *Captured);
  if (const auto *Binding = dyn_cast<BindingDecl>(Named))
    return Binding->getBinding() ? valueOf(Binding->getBinding()) : Value();
  if (const auto *Enumerator = dyn_cast<EnumConstantDecl>(Named))
    return M.Mem.constant(Enumerator->getInitVal().extOrTrunc(64).getSExtValue());
  const auto *Variable = dyn_cast<VarDecl>(Named);
  return Variable ? M.Mem.objectOf(*Variable) : Value::at(M.Names.variable(*Named));
}

Value Evaluator::evaluate(const MemberExpr &E) {
  if (const auto *Static = dyn_cast<VarDecl>(E.getMemberDecl()))
    return M.Mem.objectOf(*Static);
  const auto *Field = dyn_cast<FieldDecl>(E.getMemberDecl());
  return Field ? member(valueOf(E.getBase()), *Field) : Value();
}

Value Evaluator::evaluate(const CastExpr &E) {
  const Expr *From = E.getSubExpr();
  switch (E.getCastKind()) {
  case CK_LValueToRValue:
  case CK_LValueToRValueBitCast:
    return M.read(operand(From));
  case CK_ArrayToPointerDecay:
    return M.Mem.elementAt(valueOf(From), 0);
  case CK_NullToPointer:
    return M.Mem.constant(0);
  case CK_IntegralToBoolean:
  case CK_PointerToBoolean:
    return Value::of(M.Numbers.toBool(numberOf(From)));
  // Terms have no types, so a number keeps its term unless it is a constant that does not fit.
  case CK_IntegralToFloating:
  case CK_FloatingCast:
    return Value::of(numberOf(From));
  case CK_IntegralCast: {
    const Term *Number = numberOf(From);
    const std::optional<int64_t> Constant = constantOf(Number);
    return !Constant || llvm::isIntN(M.Code.Context.getIntWidth(E.getType()), *Constant) ? Value::of(Number) : Value();
  }
  default:
    const Value Same = valueOf(From);
    const bool Keeps = E.isGLValue() || M.Types.of(E.getType()) != Role::Number || E.getCastKind() == CK_NoOp ||
                       E.getCastKind() == CK_UserDefinedConversion;
    return Keeps ? Same : Value();
  }
}

Value Evaluator::evaluate(const UnaryOperator &E) {
  const Operand Inner = operand(E.getSubExpr());
  if (E.isIncrementDecrementOp()) {
    M.Loans.touch(Inner.Given, Use::Write);
    const Value Old = M.Mem.load(Inner.Given, Inner.Type);
    M.Mem.store(Inner.Given, M.Mem.arithmetic(E.isIncrementOp() ? BO_Add : BO_Sub, Old, M.Mem.constant(1), Inner.Type));
    return E.isPrefix() ? Inner.Given : Old;
  }
  switch (E.getOpcode()) {
  case UO_Deref:
    return M.Mem.dereference(Inner.Given, E.getSubExpr());
  case UO_AddrOf:
    return {.Pointees = Inner.Given.Pointees, .Number = M.Numbers.constant(1), .Choice = Inner.Given.Choice};
  case UO_LNot:
    return Value::of(M.Numbers.logicalNot(M.Mem.numberIn(Inner.Given)));
  case UO_Minus:
    return M.Mem.arithmetic(BO_Sub, M.Mem.constant(0), Inner.Given, E.getType());
  default:
    return {};
  }
}

Value Evaluator::evaluate(const BinaryOperator &E) {
  if (E.isLogicalOp() || E.isPtrMemOp()) // The graph has a branch for each operand of `&&` and `||`.
    return {};
  Value Left = valueOf(E.getLHS());
  Value Right = valueOf(E.getRHS());
  const QualType Type = E.getLHS()->getType();
  if (E.isCommaOp())
    return Right;
  if (E.isAssignmentOp()) {
    M.Loans.touch(Left, Use::Write);
    if (E.isCompoundAssignmentOp())
      Right = M.Mem.arithmetic(BinaryOperator::getOpForCompoundAssignment(E.getOpcode()), M.Mem.load(Left, Type), Right,
                               Type);
    M.Mem.store(Left, Right);
    return Left;
  }
  if (E.getType()->isPointerType()) {
    if (!Type->isPointerType())
      std::swap(Left, Right);
    return M.Mem.arithmetic(E.getOpcode(), Left, Right, E.getType());
  }
  if (Type->isIntegralOrEnumerationType() || Type->isRealFloatingType())
    return M.Mem.arithmetic(E.getOpcode(), Left, Right, Type->isRealFloatingType() ? Type : E.getType());
  // An address's number says only whether it is null.
  const bool TestsNull = E.isEqualityOp() && (constantOf(Left.Number) == 0 || constantOf(Right.Number) == 0);
  return TestsNull ? M.Mem.arithmetic(E.getOpcode(), Left, Right, E.getType()) : Value();
}

Value Evaluator::evaluate(const AbstractConditionalOperator &E) {
  if (E.getType()->isVoidType())
    return {};
  Value Result = valueOf(E.getTrueExpr());
  const Value Other = valueOf(E.getFalseExpr());
  Result.include(Other);
  Result.Number = Result.Number == Other.Number ? Other.Number : nullptr;
  if (Result.Pointees.size() > 1)
    Result.Choice = M.Mem.unknown(Label::Choice);
  return Result;
}

Value Evaluator::evaluate(const MaterializeTemporaryExpr &E) {
  Value Made = valueOf(E.getSubExpr());
  if (M.Types.isValue(E.getType())) {
    const Value Held = std::exchange(Made, M.Mem.renew(M.Names.root(Place::Kind::Temporary, &E, E.getType())));
    M.Mem.store(Made, Held);
  }
  if (E.getStorageDuration() == SD_FullExpression && !E.getType().isDestructedType())
    llvm::copy_if(Made.Pointees, std::back_inserter(Temporaries),
                  [](const Place *P) { return P->is(Place::Kind::Temporary); });
  return Made;
}

Value Evaluator::evaluate(const LambdaExpr &E) {
  Value Closure = slotFor(E);
  for (const auto &[Field, Initial] : llvm::zip(E.getLambdaClass()->fields(), E.capture_inits()))
    if (Initial)
      initialize(M.Mem.field(Closure, *Field), Field->getType(), *Initial);
  return Closure;
}

Value Evaluator::evaluate(const CXXNewExpr &E) {
  Value Object = E.isArray() ? M.Mem.unknownValue(E.getType()) : M.Mem.allocate(E.getAllocatedType());
  if (E.getInitializer() && !E.isArray())
    initialize(Object, E.getAllocatedType(), *E.getInitializer());
  Object.Number = M.Numbers.constant(1);
  return Object;
}

Value Evaluator::evaluateList(const Expr &E, ArrayRef<Expr *> Initials) {
  const QualType Type = E.getType();
  if (M.Types.isValue(Type))
    return Initials.empty() ? M.Mem.constant(0) : valueOf(Initials.front());
  Value Object = slotFor(E);
  if (Type->isArrayType()) {
    if (const QualType Element = M.Types.contentOf(Type); !M.Types.isPlain(Element))
      for (const auto &[Position, Initial] : llvm::enumerate(Initials))
        initialize(M.Mem.elementAt(Object, static_cast<int64_t>(Position)), Element, *Initial);
    return Object;
  }
  if (M.Types.of(Type) == Role::Array && Initials.size() == 1) // A `std::array` is the C array within it.
    relocate(M, valueOf(Initials.front()), Object);
  if (M.Types.of(Type) != Role::Record)
    return Object;

  // In a member's default initializer, `this` is the new object.
  const llvm::SaveAndRestore Inside(This, Object);
  const SmallVector<Part, 4> Members = partsOf(M, Object, Type);
  for (const auto &[Member, Initial] : llvm::zip(Members, Initials))
    if (Member.Address != Object)
      initialize(Member.Address, Member.Type, *Initial);
    else if (M.Types.of(Member.Type) == Role::Record) // Renaming a base would wipe out the rest of the object.
      transferParts(M, valueOf(Initial), Object, Member.Type, Transfer::Move, Into::New);
  return Object;
}

} // namespace ferry::borrow
