// Calls of the user's functions, which are followed with the caller's state: what a function does to its parameters
// depends on what they alias.

#include "Borrow/Interpreter.h"

#include "clang/Basic/SourceManager.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry::borrow {

// Beyond these, a call is treated as one to another file. They bound the work under one call of the outermost function.
static constexpr unsigned MaxCallDepth = 32;
static constexpr unsigned MaxSteps = 200'000;
static constexpr unsigned MaxAlikeVisits = 8;

/// A library's class inherits many of its methods, but its role goes by the whole.
static const Expr *withoutBaseCasts(const Expr *E) {
  for (const Expr *At = E; const auto *Cast = dyn_cast<ImplicitCastExpr>(At);) {
    const CastKind Kind = Cast->getCastKind();
    if (Kind != CK_NoOp && Kind != CK_DerivedToBase && Kind != CK_UncheckedDerivedToBase)
      break;
    At = Cast->getSubExpr();
    const QualType Type = At->getType()->isPointerType() ? At->getType()->getPointeeType() : At->getType();
    if (const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
        Kind != CK_NoOp && Class && libraryOf(*Class) != Library::None)
      E = At;
  }
  return E;
}

/// Null unless it is certain.
static const CXXMethodDecl *overrider(const CXXMethodDecl &Method, const Operand &Object) {
  const Place *Receiver = Object.Given.single();
  if (const CXXRecordDecl *Class =
          Receiver && !Receiver->Type.isNull() ? Receiver->Type->getAsCXXRecordDecl() : nullptr)
    return Method.getCorrespondingMethodInClass(Class);
  return Method.getDevirtualizedMethod(Object.Source, /*IsAppleKext=*/false);
}

void Interpreter::nameFunctionObject(Call &C, const Expr &Callable) {
  const auto *Object = dyn_cast<DeclRefExpr>(Callable.IgnoreImpCasts());
  if (!Object || libraryOf(*Object->getDecl()) != Library::Standard)
    return;
  C.Name = nameOf(Object->getDecl());
  if (std::exchange(C.HasObject, false))
    C.Arguments.erase(C.Arguments.begin());
  for (Operand &Argument : C.Arguments)
    if (const Value Start = C.Name == "swap" ? Value() : startOf(Argument); !Start.Targets.empty())
      Argument = {.Given = Start, .Type = Code.Context.getPointerType(Code.Context.CharTy), .IsAddress = false};
}

Value Interpreter::evaluate(const CallExpr &E) {
  Call C{.Site = &E, .Callee = E.getDirectCallee(), .Name = nameOf(E.getDirectCallee())};
  if (E.isUnevaluatedBuiltinCall(Code.Context))
    return {};
  const auto *Method = dyn_cast_or_null<CXXMethodDecl>(C.Callee);
  C.HasObject = Method && Method->isImplicitObjectMemberFunction();
  if (const auto *OnObject = dyn_cast<CXXMemberCallExpr>(&E); OnObject && C.HasObject) {
    Operand Object = operand(withoutBaseCasts(OnObject->getImplicitObjectArgument()));
    if (Object.Type->isPointerType())
      Object = {.Given = Object.Given, .Type = Object.Type->getPointeeType()};
    C.Arguments.push_back(Object);
  }
  for (const Expr *Argument : E.arguments())
    C.Arguments.push_back(operand(withoutBaseCasts(Argument)));
  if (Method && !C.HasObject && isa<CXXOperatorCallExpr>(E) && Method->isStatic())
    C.Arguments.erase(C.Arguments.begin());
  if (E.isPRValue() && !isValue(Types.of(E.getType())))
    C.Slot = slotFor(E);
  if (isa_and_nonnull<CXXDestructorDecl>(C.Callee) && C.HasObject) {
    destroy(C.Arguments.front().Given, C.Arguments.front().Type);
    return {};
  }
  if (!C.Callee)
    return invoke(operand(E.getCallee()), C.Arguments, C.Slot);

  if (isa<CXXOperatorCallExpr>(E) && C.operation() == OO_Call)
    nameFunctionObject(C, *E.getArg(0));
  const auto *Member = dyn_cast<MemberExpr>(E.getCallee()->IgnoreParens());
  if (Method && Method->isVirtual() && (!Member || !Member->hasQualifier()))
    C.Callee = overrider(*Method, C.Arguments.front());
  return C.Callee ? dispatch(C) : skip(C, Trust::MayRelease);
}

Value Interpreter::dispatch(const Call &C) {
  const auto *Method = dyn_cast<CXXMethodDecl>(C.Callee);
  if (Method && Method->isLambdaStaticInvoker())
    return skip(C, Trust::MayRelease);
  if (Method && C.HasObject && !Method->isUserProvided() &&
      (Method->isCopyAssignmentOperator() || Method->isMoveAssignmentOperator()) &&
      libraryOf(*Method) == Library::None) {
    transferParts(C.Arguments[1].Given, C.Arguments[0].Given, Method->getFunctionObjectParameterType(),
                  Method->isMoveAssignmentOperator() ? Transfer::Move : Transfer::Copy, Into::Existing);
    return C.Arguments[0].Given;
  }
  const FunctionDecl *Definition = nullptr;
  const bool HasBody = C.Callee->hasBody(Definition);
  const bool IsOfSystem =
      C.Callee->getBuiltinID() != 0 ||
      (C.Callee->isExternC() && Code.Context.getSourceManager().isInSystemHeader(C.Callee->getLocation()));
  if (libraryOf(*C.Callee) != Library::None || IsOfSystem) {
    Value Result = callLibrary(C);
    mayRaiseInLibrary(C);
    return Result;
  }
  if (!HasBody)
    return skip(C, Trust::MayRelease);
  if (!isWorthEntering(C, *Definition))
    return skip(C, Trust::KeepsHandles);
  return isAffordable(C, *Definition) ? enter(C, *Definition) : skip(C, Trust::MayRelease);
}

Value Interpreter::callMethod(const FunctionDecl &Method, const Operand &Object, ArrayRef<Operand> Arguments,
                              const Value &Slot) {
  Call C{.Site = dyn_cast_or_null<Expr>(Top->Current), .Callee = &Method, .Slot = Slot, .Name = nameOf(&Method)};
  const auto *AsMethod = dyn_cast<CXXMethodDecl>(&Method);
  C.HasObject = AsMethod && AsMethod->isImplicitObjectMemberFunction();
  if (AsMethod && AsMethod->isInstance())
    C.Arguments.push_back(Object);
  llvm::append_range(C.Arguments, Arguments);
  if (libraryOf(Method) != Library::None)
    return unknownResult(C);
  if (const QualType Type = Method.getReturnType(); Slot.Targets.empty() && !isValue(Types.of(Type)))
    C.Slot = allocate(Type, 7);
  return dispatch(C);
}

/// Those that could take this many arguments, and that something calls.
static SmallVector<const FunctionDecl *, 2> callOperatorsOf(const CXXRecordDecl &Class, size_t Count) {
  SmallVector<const FunctionDecl *, 2> Found;
  for (const NamedDecl *D : Class.lookup(Class.getASTContext().DeclarationNames.getCXXOperatorName(OO_Call)))
    if (const auto *Template = dyn_cast<FunctionTemplateDecl>(D))
      llvm::copy_if(Template->specializations(), std::back_inserter(Found),
                    [](const FunctionDecl *Instance) { return Instance->hasBody(); });
    else if (const auto *Plain = dyn_cast<FunctionDecl>(D))
      Found.push_back(Plain);
  if (Found.size() > 1)
    llvm::erase_if(
        Found, [&](const FunctionDecl *Operator) { return Operator->getNumParams() != Count || !Operator->isUsed(); });
  return Found;
}

Value Interpreter::invoke(const Operand &Callable, ArrayRef<Operand> Arguments, const Value &Slot) {
  const Role Own = Types.of(Callable.Type);
  if (Own == Role::Function || Own == Role::Pointer) {
    const Value Targets = Callable.IsAddress ? load(Callable.Given, Code.Context.VoidPtrTy) : Callable.Given;
    if (const Place *Only = Targets.single();
        Only && !Only->Type.isNull() && (!Callable.IsAddress || Only != Callable.Given.single()))
      return invoke({Targets, Only->Type}, Arguments, Slot);
    escape({Targets, Code.Context.CharTy}, Trust::MayRelease);
  } else if (const Place *Only = Callable.Given.single();
             Only && Only->is(Place::Kind::Variable) && !Only->variable()) {
    if (const auto *Function = dyn_cast<FunctionDecl>(static_cast<const Decl *>(Only->Key));
        Function && !isa<CXXMethodDecl>(Function))
      return callMethod(*Function, {}, Arguments, Slot);
  } else if (Own == Role::Record) {
    Value Result = Slot;
    for (const FunctionDecl *Operator : callOperatorsOf(*Callable.Type->getAsCXXRecordDecl(), Arguments.size()))
      Result = callMethod(*Operator, Callable, Arguments, Slot);
    return Result;
  }
  for (const Operand &Argument : Arguments)
    escape(Argument, Trust::MayRelease);
  for (Holding &H : Now.Holdings)
    H.Forgiven |= singletonOf(H.Handle) && isOpenToAll(H.Handle);
  mayRaise(nullptr, /*WasFollowed=*/false);
  return Slot;
}

void Interpreter::mayInvoke(const Operand &Callable, ArrayRef<Operand> Arguments) {
  State Before = Now;
  // The library may run it on another thread, or catch what it throws.
  const llvm::SaveAndRestore<SmallVector<Thrown, 1>> Dropped(Raised, {});
  invoke(Callable, Arguments);
  if (!std::exchange(Reachable, true))
    Now = std::move(Before);
  escape(Callable, Trust::KeepsHandles);
}

/// With nothing staged, a function matters only if it stages, or may change what points where.
bool Interpreter::isWorthEntering(const Call &C, const FunctionDecl &Definition) {
  if (!Now.Holdings.empty() || Code.stages(Definition) || isa<CXXConstructorDecl>(Definition) ||
      !Types.isPlain(Definition.getReturnType()))
    return true;
  return llvm::any_of(C.Arguments,
                      [&](const Operand &Argument) {
                        const CXXRecordDecl *Class = Argument.Type->getAsCXXRecordDecl();
                        const bool IsPointer = Argument.Type->isPointerType() && !Argument.IsAddress;
                        const QualType Reached = IsPointer ? Argument.Type->getPointeeType() : Argument.Type;
                        return (Class && Class->isLambda()) ||
                               (!Reached.isConstQualified() && !Types.isPlain(Reached)) ||
                               Types.of(Reached) == Role::Function || Reached->isFunctionType();
                      }) ||
         (Definition.getReturnType()->isIntegerType() && Definition.isInlined());
}

bool Interpreter::isAffordable(const Call &C, const FunctionDecl &Definition) {
  if (Top == Bottom) {
    Steps = 0;
    Visits.clear();
  }
  for (const Frame *At = Top; At; At = At->Caller)
    if (At->Function == &Definition)
      return false;
  llvm::hash_code Situation = llvm::hash_value(&Definition);
  for (const Operand &Argument : C.Arguments)
    for (const Place *Target : Argument.Given.Targets)
      Situation = llvm::hash_combine(Situation, Target->isRange() ? Target->Parent : Target);
  for (const Holding &H : Now.Holdings)
    Situation = llvm::hash_combine(Situation, H.Handle, H.Target);
  return Top->Depth < MaxCallDepth && Steps < MaxSteps && Code.graphOf(Definition).Blocks &&
         ++Visits[{Top->Current, static_cast<unsigned>(Situation)}] <= MaxAlikeVisits;
}

void Interpreter::bind(const ParmVarDecl &Parameter, const Operand &Argument) {
  const QualType Type = Parameter.getType();
  const QualType Wanted = Type.getNonReferenceType();
  const CXXRecordDecl *Class = Argument.Type->getAsCXXRecordDecl();
  const bool IsWrapped = nameOf(Class) == "reference_wrapper" && nameOf(Wanted->getAsCXXRecordDecl()) != nameOf(Class);
  Value Bound = IsWrapped ? elementsOf(Argument) : Argument.Given;
  // Where a library makes the call, the conversions are not in the source.
  const bool IsExact = Argument.Source && (Type->isReferenceType() || Argument.Source->isPRValue()) &&
                       Types.of(Argument.Type) == Types.of(Wanted);
  const bool Converts =
      isValue(Types.of(Wanted)) && (Types.of(Argument.Type) != Types.of(Wanted) || !Argument.IsAddress);
  if (!IsExact && !IsWrapped && !Type->isReferenceType() && isValue(Types.of(Type))) {
    Bound = makeValue(Type, Argument);
  } else if (!IsExact && !IsWrapped && (!Type->isReferenceType() || Converts)) {
    Bound = renew(Names.root(Place::Kind::Temporary, &Parameter, Wanted));
    construct(Bound, Wanted, Argument);
  }
  store(renew(variable(Parameter)), Bound);
}

static bool isCallOnce(const Stmt *S) {
  const auto *Call = dyn_cast_or_null<CallExpr>(S);
  return Call && isOneOf(nameOf(Call->getDirectCallee()), {"call_once", "pthread_once"});
}

Value Interpreter::enter(const Call &C, const FunctionDecl &Definition) {
  Frame Callee{.Function = &Definition,
               .Flow = &Code.graphOf(Definition),
               .Scope = Numbers.unknown(&Definition, unknown()),
               .CalledAt = Top->Where,
               .This = C.HasObject ? C.Arguments.front().Given : Value(),
               .Slot = C.Slot,
               .Caller = Top,
               .Depth = Top->Depth + 1,
               .IsConditional = isCallOnce(Top->Current)};
  const ArrayRef<Operand> Arguments = ArrayRef(C.Arguments).drop_front(C.HasObject);
  for (const auto &[Position, Parameter] : llvm::enumerate(Definition.parameters()))
    if (Position < Arguments.size())
      bind(*Parameter, Arguments[Position]);
    else
      store(renew(variable(*Parameter)), {});

  Reachable = run(Callee);
  if (!Reachable) {
    Now = {};
    return {};
  }
  for (const ParmVarDecl *Parameter : Definition.parameters()) {
    expire(Value::at(variable(*Parameter)));
    if (!isValue(Types.of(Parameter->getType())))
      expire(Value::at(Names.root(Place::Kind::Temporary, Parameter, Parameter->getType())));
  }
  mayRaise(C.Callee, /*WasFollowed=*/true);
  const QualType Type = Definition.getReturnType();
  if (!isValue(Types.of(Type)))
    return C.Slot;
  const Place *Returned = Names.root(Place::Kind::Temporary, &Definition, Type);
  const Value *Result = Now.Cells.find(Returned);
  Value Kept = Result ? *Result : Value();
  Now.Cells.erase(Returned);
  return Kept;
}

Value Interpreter::skip(const Call &C, Trust Level) {
  for (const Operand &Argument : C.Arguments)
    escape(Argument, Level);
  for (Holding &H : Now.Holdings)
    H.Forgiven |= isOpenToAll(H.Handle);
  mayRaise(C.Callee, /*WasFollowed=*/false);
  return unknownResult(C);
}

Value Interpreter::unknownResult(const Call &C) {
  if (!C.Slot.Targets.empty() || !C.Callee)
    return C.Slot;
  const QualType Type = C.Callee->getReturnType();
  return Type->isVoidType() ? Value() : unknownValue(Type);
}

} // namespace ferry::borrow
