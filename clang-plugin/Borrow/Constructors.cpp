// Constructing and assigning objects: the user's by their code, and the libraries' by their roles.

#include "Borrow/Interpreter.h"

using namespace clang;

namespace ferry::borrow {

/// Ferry's two kinds of handle differ only in whether their destructors throw.
static bool isSameType(QualType A, QualType B) {
  return ASTContext::hasSameUnqualifiedType(A, B) ||
         (isHandle(A->getAsCXXRecordDecl()) && isHandle(B->getAsCXXRecordDecl()));
}

/// Tags, allocators and the like say nothing about data.
static SmallVector<Operand, 4> withoutTags(ArrayRef<Operand> Arguments) {
  SmallVector<Operand, 4> Kept;
  for (const Operand &Argument : Arguments)
    if (!isa_and_nonnull<CXXDefaultArgExpr>(Argument.Source) &&
        !isOneOf(nameOf(Argument.Type->getAsCXXRecordDecl()), {"nullopt_t", "allocator", "default_delete"}))
      Kept.push_back(Argument);
  return Kept;
}

/// The variable that `return` hands to the caller without a move.
static bool returnsInPlace(const CXXConstructExpr &E, const ParentMap &Parents) {
  const Stmt *Parent = Parents.getParent(&E);
  while (isa_and_nonnull<FullExpr, CXXBindTemporaryExpr>(Parent))
    Parent = Parents.getParent(Parent);
  const auto *Return = dyn_cast_or_null<ReturnStmt>(Parent);
  return Return && Return->getNRVOCandidate() && Return->getNRVOCandidate()->isNRVOVariable();
}

Value Interpreter::evaluate(const CXXConstructExpr &E) {
  const QualType Type = E.getType();
  SmallVector<Operand, 4> Arguments;
  for (const Expr *Argument : E.arguments())
    Arguments.push_back(operand(Argument));
  const bool IsPart = E.getConstructionKind() != CXXConstructionKind::Complete &&
                      isa<CXXConstructorDecl>(Top->Function) &&
                      !isa_and_nonnull<InitListExpr>(Top->Flow->Parents.getParent(&E));
  if (isValue(Types.of(Type)) && !IsPart)
    return makeValue(Type, withoutTags(Arguments));

  Value Object = IsPart ? Top->This : slotFor(E);
  const CXXConstructorDecl &Constructor = *E.getConstructor();
  if (Type->isArrayType())
    return Object;
  if (!Arguments.empty() && returnsInPlace(E, Top->Flow->Parents))
    relocate(Arguments.front().Given, Object);
  else if (libraryOf(Constructor) != Library::None)
    construct(Object, Type, Arguments);
  else if (Constructor.isCopyOrMoveConstructor() && !Constructor.isUserProvided())
    transferParts(Arguments.front().Given, Object, Type,
                  Constructor.isMoveConstructor() ? Transfer::Move : Transfer::Copy, Into::New);
  else if (!Constructor.isTrivial())
    callMethod(Constructor, {Object, Type}, Arguments);
  return Object;
}

Value Interpreter::startOf(const Operand &Range) {
  if (Types.of(Range.Type) == Role::Record)
    for (const CXXMethodDecl *Method : Range.Type->getAsCXXRecordDecl()->methods())
      if (isOneOf(nameOf(Method), {"data", "begin"}) && Method->param_empty() && Method->hasBody() &&
          Types.of(Method->getReturnType()) == Role::Pointer)
        return callMethod(*Method, Range, {});
  return {};
}

Value Interpreter::makeValue(QualType Type, ArrayRef<Operand> Arguments) {
  if (Arguments.empty())
    return Value::of(Numbers.constant(0));
  const Operand &First = Arguments.front();
  const Role Given = Types.of(First.Type);
  const Role Wanted = Types.of(Type);
  if (Type->isReferenceType() || (isOneOf(nameOf(Type->getAsCXXRecordDecl()), {"reference_wrapper", "atomic_ref"}) &&
                                  nameOf(First.Type->getAsCXXRecordDecl()) != nameOf(Type->getAsCXXRecordDecl())))
    return nameOf(First.Type->getAsCXXRecordDecl()) == "reference_wrapper" ? elementsOf(First) : First.Given;
  if (Wanted == Role::Number)
    return Given == Role::Number ? read(First) : Value();
  if (Wanted == Role::Pointer)
    return Given == Role::Array ? element(First.Given, Numbers.constant(0)) : elementsOf(First);
  if (Given == Role::Record)
    return startOf(First).map([&](const Place *P) { return Names.run(P, unknown(2)); });
  const bool IsCounted = Arguments.size() >= 2 && Arguments[1].Type->isIntegerType();
  if (Given != Role::Pointer && (Given != Role::Array || !IsCounted))
    return rangesIn(Arguments.take_front()).front();
  if (Arguments.size() >= 2 && Types.of(Arguments[1].Type) == Role::Pointer)
    return rangesIn(Arguments).front();

  const Term *Count = IsCounted ? known(read(Arguments[1])) : unknown(2);
  for (const Operand &Extent : Arguments.drop_front(std::min<size_t>(2, Arguments.size())))
    Count = Extent.Type->isIntegerType() ? Numbers.apply(BO_Mul, Count, known(read(Extent))) : unknown(2);
  const Value Start = Given == Role::Array ? element(First.Given, Numbers.constant(0)) : elementsOf(First);
  return Start.map([&](const Place *P) {
    const bool IsWhole = P->is(Place::Kind::Element) && constantOf(P->Begin) == 0 &&
                         sizeOf(Value::at(P->Parent), Code.Context.CharTy) == Count;
    return IsWhole ? P->Parent : Names.run(P, Count);
  });
}

void Interpreter::own(const Value &Owner, Value Owned) {
  Owned.Owns = true;
  Owned.Number = Owned.Number ? Owned.Number : Numbers.constant(1);
  store(Owner, Owned);
}

void Interpreter::construct(const Value &Object, QualType Type, ArrayRef<Operand> AllArguments) {
  const SmallVector<Operand, 4> Kept = withoutTags(AllArguments);
  const ArrayRef<Operand> Arguments = Kept;
  const Role Own = Types.of(Type);
  if (isValue(Own))
    return store(Object, makeValue(Type, Arguments));
  if (Arguments.size() == 1 && isSameType(Arguments.front().Type, Type))
    return transfer(Arguments.front().Given, Object, Type, Arguments.front().Expires ? Transfer::Move : Transfer::Copy,
                    Into::New);
  switch (Own) {
  case Role::Container:
    return constructContainer(Object, Type, Arguments);
  case Role::SmartPointer:
  case Role::Function:
    return constructOwner(Object, Type, Arguments);
  case Role::Optional:
    if (!Arguments.empty())
      construct(part(Object, 0), contentOf(Type, Code.Context),
                Arguments.drop_front(nameOf(Arguments.front().Type->getAsCXXRecordDecl()) == "in_place_t"));
    return store(sizeCell(Object), Value::of(Numbers.constant(!Arguments.empty())));
  case Role::Record:
  case Role::Tuple:
    return constructRecord(Object, Type, Arguments);
  default:
    break;
  }
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (Arguments.empty() || !Class)
    return;
  if (isOneOf(nameOf(Class), {"thread", "jthread"}))
    return mayInvoke(Arguments.front(), Arguments.drop_front());
  // Ferry finds an array's newest copy, but a buffer is filled from a lazy range by the host.
  const bool Reads = libraryOf(*Class) != Library::Ferry || llvm::any_of(Arguments, [](const Operand &Argument) {
                       return nameOf(Argument.Type->getAsCXXRecordDecl()).ends_with("_view");
                     });
  for (const Value &Range : rangesIn(Arguments))
    touch(Range, Reads ? Use::Read : Use::Pass);
  for (const Operand &Argument : Arguments)
    if (Argument.Expires && !isValue(Types.of(Argument.Type)))
      relocate(Argument.Given, {});
}

SmallVector<Operand, 4> Interpreter::unpack(const Operand &Tuple) {
  SmallVector<Operand, 4> Members;
  for (const auto &[Part, Type] : partsOf(Tuple.Given, Tuple.Type))
    Members.push_back({.Given = Type->isReferenceType() ? load(Part, Type) : Part,
                       .Type = Type.getNonReferenceType(),
                       .Expires = Tuple.Expires && !Type->isLValueReferenceType()});
  return Members;
}

void Interpreter::constructRecord(const Value &Object, QualType Type, ArrayRef<Operand> Arguments) {
  const CXXRecordDecl &Class = *Type->getAsCXXRecordDecl();
  if (libraryOf(Class) != Library::None || Class.isAggregate()) {
    const Parts Members = partsOf(Object, Type);
    SmallVector<Operand, 4> Initials(Arguments);
    if (Arguments.size() == 1 && nameOf(Arguments.front().Type->getAsCXXRecordDecl()) == nameOf(&Class))
      Initials = unpack(Arguments.front()); // A pair or a tuple of other types.
    for (const auto &[Member, Initial] : llvm::zip(Members, Initials))
      construct(Member.first, Member.second, Initial);
    if (!Initials.empty() || libraryOf(Class) != Library::None)
      return;
  }

  SmallVector<const CXXConstructorDecl *, 2> Fitting;
  for (const CXXConstructorDecl *Candidate : Class.ctors())
    if (!Candidate->isCopyOrMoveConstructor() && Candidate->isReferenced() &&
        Candidate->getMinRequiredArguments() <= Arguments.size() && Arguments.size() <= Candidate->getNumParams())
      Fitting.push_back(Candidate);
  if (Fitting.size() > 1)
    llvm::erase_if(Fitting, [&](const CXXConstructorDecl *Candidate) {
      return llvm::any_of(llvm::zip(Candidate->parameters(), Arguments), [](const auto &Pair) {
        return !isSameType(std::get<0>(Pair)->getType().getNonReferenceType(), std::get<1>(Pair).Type);
      });
    });
  if (Fitting.size() == 1)
    callMethod(*Fitting.front(), {Object, Type}, Arguments);
  else
    for (const Operand &Argument : Arguments)
      escape(Argument, Trust::MayRelease);
}

void Interpreter::constructContainer(const Value &Object, QualType Type, ArrayRef<Operand> Arguments) {
  const Value Array = storage(Object);
  const Term *Size = Arguments.empty() ? Numbers.constant(0) : unknown(4);
  for (const Value &Range : rangesIn(Arguments))
    touch(Range, Use::Read, Reach::Deep);
  const bool IsVector = nameOf(Type->getAsCXXRecordDecl()) == "vector";
  if (IsVector && !Arguments.empty() && Arguments.front().Type->isIntegerType()) {
    Size = known(read(Arguments.front()));
  } else if (IsVector && !Arguments.empty() &&
             nameOf(Arguments.front().Type->getAsCXXRecordDecl()) == "initializer_list") {
    const Value List = elementsOf(Arguments.front());
    Size = sizeOf(List, Arguments.front().Type);
    if (const QualType Element = contentOf(Type, Code.Context); !Types.isPlain(Element))
      for (int64_t Index = 0; Index < constantOf(Size).value_or(0); ++Index)
        transfer(element(List, Numbers.constant(Index)), element(Array, Numbers.constant(Index)), Element,
                 Transfer::Copy, Into::New);
  }
  store(sizeCell(Array), Value::of(Size));
}

void Interpreter::constructOwner(const Value &Object, QualType Type, ArrayRef<Operand> Arguments) {
  if (Arguments.empty() || Arguments.front().Type->isNullPtrType())
    return store(Object, Value::of(Numbers.constant(0)));
  const Operand &First = Arguments.front();
  if (Types.of(Type) == Role::Function) {
    if (First.Type->isFunctionType())
      return store(Object, First.Given);
    const Value Callable = allocate(First.Type.getUnqualifiedType(), 5);
    construct(Callable, First.Type.getUnqualifiedType(), First);
    return own(Object, Callable);
  }
  if (Types.of(First.Type) == Role::SmartPointer)
    return transfer(First.Given, Object, Type, First.Expires ? Transfer::Move : Transfer::Copy, Into::New);
  // A deleter of the user's own need not destroy anything.
  if (Arguments.size() > 1)
    return store(Object, {});
  own(Object, elementsOf(First));
}

void Interpreter::assign(const Operand &To, const Operand &From) {
  if (isSameType(To.Type, From.Type) && From.IsAddress)
    return transfer(From.Given, To.Given, To.Type, From.Expires ? Transfer::Move : Transfer::Copy, Into::Existing);
  if (Types.of(To.Type) == Role::Tuple) {
    const SmallVector<Operand, 4> Sources = unpack(From);
    const SmallVector<Operand, 4> Destinations = unpack(To);
    for (const auto &[Source, Destination] : llvm::zip(Sources, Destinations))
      assign(Destination, Source);
    return;
  }
  const Value Converted = allocate(To.Type, 6);
  construct(Converted, To.Type, From);
  transfer(Converted, To.Given, To.Type, Transfer::Move, Into::Existing);
  for (const Place *Root : Converted.Targets)
    renew(Root);
}

} // namespace ferry::borrow
