#include "Borrow/Walk/Calls.h"

#include "Borrow/Models/Constructors.h"
#include "Borrow/Models/Library.h"
#include "Borrow/Models/Objects.h"
#include "Borrow/Models/Ranges.h"
#include "Borrow/Walk/Walk.h"

#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry::borrow {

void CallFollower::runOutermost(const FunctionDecl &Definition) {
  assert(Stack.frames().empty() && Now.Holdings.empty() && "each function is checked from a fresh state");
  Frame Own{.Function = Definition, .Flow = M.Code.graphOf(Definition), .Scope = M.Numbers.constant(0)};
  const CallStack::Entry Inside(Stack, Own);
  const Value This = Value::at(M.Names.root(Place::Kind::Heap, &Definition, {}));
  const Value Slot = Value::at(M.Names.root(Place::Kind::Heap, Definition.getBody(), {}));
  Executor Statements(M, Raised, Stack, Own, This, Slot);
  if (Definition.isMain())
    for (const VarDecl *Global : M.Code.preloadingGlobals()) {
      Own.Current = Global->getInit();
      Own.Where = Global->getLocation();
      Statements.declare(*Global);
    }
  if (!Own.Flow.Blocks)
    return;
  walk(Own, Statements, Now, Stack, M.Names, Raised, Work);
  if (Now.HasEnded)
    return;

  // Parameters that are passed by value die in no fixed order, so those that hold handles are taken to go first.
  Own.Current = Definition.getBody();
  Own.Where = Definition.getBody()->getEndLoc();
  for (const ParmVarDecl *Parameter : Definition.parameters())
    if (!M.Types.isValue(Parameter->getType()))
      M.Loans.release(M.Mem.objectOf(*Parameter));
  for (const ParmVarDecl *Parameter : Definition.parameters())
    if (!Parameter->getType()->isReferenceType())
      M.Loans.touch(M.Mem.objectOf(*Parameter), Use::Destroy, Coverage::Deep);
}

static bool hasModel(const FunctionDecl &Function) {
  const SourceManager &Sources = Function.getASTContext().getSourceManager();
  return libraryOf(Function) != Library::None || Function.getBuiltinID() != 0 ||
         (Function.isExternC() && Sources.isInSystemHeader(Function.getLocation()));
}

Value CallFollower::dispatch(const Call &C) {
  const auto *Method = dyn_cast_or_null<CXXMethodDecl>(C.Callee);
  if (!C.Callee || (Method && Method->isLambdaStaticInvoker()))
    return skip(C, Trust::MayRelease);
  if (hasModel(*C.Callee)) {
    Value Result = callLibrary(M, C);
    Raised.mayRaiseInLibrary(C);
    return Result;
  }
  if (Method && C.HasObject && !Method->isUserProvided() &&
      (Method->isCopyAssignmentOperator() || Method->isMoveAssignmentOperator())) {
    transferParts(M, C.Arguments[1].Given, C.Arguments[0].Given, Method->getFunctionObjectParameterType(),
                  Method->isMoveAssignmentOperator() ? Transfer::Move : Transfer::Copy, Into::Existing);
    return C.Arguments[0].Given;
  }
  const FunctionDecl *Definition = nullptr;
  if (!C.Callee->hasBody(Definition))
    return skip(C, Trust::MayRelease);
  if (!isWorthFollowing(M, C, *Definition))
    return skip(C, Trust::KeepsHandles);
  if (!Work.allows(C, *Definition, Stack, Now.Holdings) || !M.Code.graphOf(*Definition).Blocks)
    return skip(C, Trust::MayRelease);
  return follow(C, *Definition);
}

Value CallFollower::skip(const Call &C, Trust Level) {
  for (const Operand &Argument : C.Arguments)
    escape(M, Argument, Level);
  M.Loans.forgiveGlobalHandles();
  Raised.mayRaise(C.Callee, /*WasFollowed=*/false);
  return M.unknownResult(C);
}

/// Returns the temporary that an argument is converted into, where the source does not spell the conversion.
static const Place *convertedFor(const ParmVarDecl &Parameter, Places &Names) {
  return Names.root(Place::Kind::Temporary, &Parameter, Parameter.getType().getNonReferenceType());
}

/// Returns what a parameter's cell starts with: its value, or the address of the object that it is or refers to.
static Value bind(const Machine &M, const ParmVarDecl &Parameter, const Operand &Argument) {
  const bool IsReference = Parameter.getType()->isReferenceType();
  const QualType Wanted = Parameter.getType().getNonReferenceType();
  if (classNameOf(Argument.Type) == "reference_wrapper" && classNameOf(Wanted) != "reference_wrapper")
    return M.Mem.elementsOf(Argument);
  // Where the source makes the call, Clang has converted the argument. Where a library does, that is done here.
  const bool HasSameRole = M.Types.of(Argument.Type) == M.Types.of(Wanted);
  if (Argument.Source && (IsReference || Argument.Source->isPRValue()) && HasSameRole)
    return Argument.Given;
  if (!IsReference && M.Types.isValue(Wanted))
    return makeValue(M, Wanted, Argument);
  if (IsReference && (!M.Types.isValue(Wanted) || (HasSameRole && Argument.IsAddress)))
    return Argument.Given;
  Value Converted = M.Mem.renew(convertedFor(Parameter, M.Names));
  construct(M, Converted, Wanted, Argument);
  return Converted;
}

static bool isCallOnce(const Stmt *S) {
  const auto *Call = dyn_cast_or_null<CallExpr>(S);
  return Call && isOneOf(nameOf(Call->getDirectCallee()), {"call_once", "pthread_once"});
}

Value CallFollower::follow(const Call &C, const FunctionDecl &Definition) {
  Frame Callee{.Function = Definition,
               .Flow = M.Code.graphOf(Definition),
               .Scope = M.Numbers.unknown(&Definition, M.Mem.unknown()),
               .IsConditional = isCallOnce(Stack.top().Current)};
  const ArrayRef<Operand> Arguments = ArrayRef(C.Arguments).drop_front(C.HasObject);
  for (const auto &[Position, Parameter] : llvm::enumerate(Definition.parameters())) {
    const Value Bound = Position < Arguments.size() ? bind(M, *Parameter, Arguments[Position]) : Value();
    M.Mem.store(M.Mem.renew(M.Names.variable(*Parameter)), Bound);
  }
  {
    const CallStack::Entry Inside(Stack, Callee);
    Executor Statements(M, Raised, Stack, Callee, C.HasObject ? C.Arguments.front().Given : Value(), C.Slot);
    walk(Callee, Statements, Now, Stack, M.Names, Raised, Work);
  }
  if (Now.HasEnded)
    return {};

  for (const ParmVarDecl *Parameter : Definition.parameters()) {
    expire(M, Value::at(M.Names.variable(*Parameter)));
    if (!M.Types.isValue(Parameter->getType()))
      expire(M, Value::at(convertedFor(*Parameter, M.Names)));
  }
  Raised.mayRaise(C.Callee, /*WasFollowed=*/true);
  if (!M.Types.isValue(Definition.getReturnType()))
    return C.Slot;
  const Place *Returned = returnedBy(Definition, M.Names);
  const Value *Held = Now.Cells.find(Returned);
  Value Result = Held ? *Held : Value();
  Now.Cells.erase(Returned);
  return Result;
}

Value CallFollower::callInto(const Value &Slot, const FunctionDecl &Function, const Operand &Object,
                             ArrayRef<Operand> Arguments) {
  Call C{.Site = dyn_cast_or_null<Expr>(Stack.top().Current),
         .Callee = &Function,
         .Slot = Slot,
         .Name = nameOf(&Function)};
  const auto *Method = dyn_cast<CXXMethodDecl>(&Function);
  C.HasObject = Method && Method->isImplicitObjectMemberFunction();
  if (Method && Method->isInstance())
    C.Arguments.push_back(Object);
  llvm::append_range(C.Arguments, Arguments);
  if (libraryOf(Function) != Library::None) // The models need the call's own expression, and there is none.
    return M.unknownResult(C);
  if (const QualType Type = Function.getReturnType(); Slot.Pointees.empty() && !M.Types.isValue(Type))
    C.Slot = M.Mem.allocate(Type, Label::Returned);
  return dispatch(C);
}

/// Returns the class's call operators. Of several, it keeps those that take `Count` arguments and that something calls.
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

Value CallFollower::invoke(const Operand &Callable, ArrayRef<Operand> Arguments, const Value &Slot) {
  const Role Own = M.Types.of(Callable.Type);
  if (Own == Role::Function || Own == Role::Pointer) {
    const Value Callees = Callable.IsAddress ? M.Mem.loadPointer(Callable.Given) : Callable.Given;
    if (const Place *Only = Callees.single();
        Only && !Only->Type.isNull() && (!Callable.IsAddress || Only != Callable.Given.single()))
      return invoke({Callees, Only->Type}, Arguments, Slot);
    escapeAt(M, Callees, Trust::MayRelease);
  } else if (const Place *Only = Callable.Given.single();
             Only && Only->is(Place::Kind::Variable) && !Only->variable()) {
    if (const auto *Function = dyn_cast<FunctionDecl>(static_cast<const Decl *>(Only->Key));
        Function && !isa<CXXMethodDecl>(Function))
      return callInto(Slot, *Function, {}, Arguments);
  } else if (Own == Role::Record) {
    Value Result = Slot;
    for (const FunctionDecl *Operator : callOperatorsOf(*Callable.Type->getAsCXXRecordDecl(), Arguments.size()))
      Result = callInto(Slot, *Operator, Callable, Arguments);
    return Result;
  }
  return dispatch({.Site = nullptr, .Callee = nullptr, .Arguments = SmallVector<Operand, 4>(Arguments), .Slot = Slot});
}

void CallFollower::mayInvoke(const Operand &Callable, ArrayRef<Operand> Arguments) {
  State Before = Now;
  // What it throws is dropped, since the library may catch that, or run it on another thread.
  const llvm::SaveAndRestore<Exceptions::List> Dropped(Raised.Pending, {});
  invoke(Callable, Arguments, {});
  if (Now.HasEnded) // The library need not call it at all.
    Now = std::move(Before);
  escape(M, Callable, Trust::KeepsHandles);
}

} // namespace ferry::borrow
