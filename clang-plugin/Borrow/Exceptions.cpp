// Where exceptions start, and what ends on their way. Clang's graph has no destructors there, and no way out of a
// callee.

#include "Borrow/Interpreter.h"

#include "clang/Basic/SourceManager.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry::borrow {

static bool mayThrow(const FunctionDecl &Function) {
  const auto *Type = Function.getType()->getAs<FunctionProtoType>();
  return !Function.hasAttr<NoThrowAttr>() && Type && !isUnresolvedExceptionSpec(Type->getExceptionSpecType()) &&
         !Type->isNothrow();
}

void Interpreter::raise(Evidence Weight, QualType Type) {
  for (const Frame *At = Top; At && Reachable; At = At->Caller)
    if (At->Try)
      return Raised.push_back({.At = Now, .Weight = Weight, .Type = Type});
}

void Interpreter::mayRaise(const FunctionDecl *Callee, bool WasFollowed) {
  if (Callee && !mayThrow(*Callee))
    return;
  if (WasFollowed || (Callee && Callee->isExternC()))
    raise(Evidence::Remote, {});
  else
    raise(Callee && !Callee->hasBody() ? Evidence::Suspect : Evidence::Some, {});
}

void Interpreter::mayRaiseInLibrary(const Call &C) {
  if (!mayThrow(*C.Callee))
    return;
  const auto Standard = [&](StringRef Name) {
    const auto *Class =
        lookUp<CXXRecordDecl>(lookUp<NamespaceDecl>(Code.Context.getTranslationUnitDecl(), "std"), Name);
    return Class ? QualType(Code.Context.getCanonicalTagType(Class)) : QualType();
  };
  const Library Home = libraryOf(*C.Callee);
  // A launch is no suspect: its fault may just as well come from the `release()`, which then has done its work.
  if (Home == Library::Ferry || Home == Library::None)
    raise(Evidence::Remote, {});
  else if (C.Name == "at")
    raise(Evidence::Suspect, Standard("out_of_range"));
  else if (isOneOf(C.Name, {"stoi", "stol", "stoll", "stoul", "stoull", "stof", "stod"}))
    raise(Evidence::Suspect, Standard("invalid_argument"));
  else
    raise(isOneOf(C.Name, {"rethrow_exception", "throw_with_nested"}) ? Evidence::Suspect : Evidence::Some, {});
}

Value Interpreter::evaluate(const CXXThrowExpr &E) {
  if (const Expr *Object = E.getSubExpr())
    raise(Evidence::Seen, Object->getType());
  else
    raise(Evidence::Suspect, {});
  Reachable = false;
  return {};
}

static bool extendsTemporary(const VarDecl &Variable) {
  return contains(Variable.getInit(), [&](const Stmt *S) {
    const auto *Temporary = dyn_cast<MaterializeTemporaryExpr>(S);
    return Temporary && Temporary->getExtendingDecl() == &Variable;
  });
}

void Interpreter::endScopes(const Stmt &From, const Stmt *Limit) {
  const ParentMap &Parents = Top->Flow->Parents;
  for (const Stmt *Inner = &From, *Outer = Parents.getParent(Inner); Outer && Inner != Limit;
       Inner = std::exchange(Outer, Parents.getParent(Outer))) {
    SmallVector<const Stmt *> Earlier;
    for (const Stmt *Sibling : Outer->children()) {
      if (Sibling == Inner)
        break;
      Earlier.push_back(Sibling);
    }
    for (const Stmt *Done : llvm::reverse(Earlier)) {
      if (const auto *Declarations = dyn_cast_or_null<DeclStmt>(Done)) {
        for (const Decl *D : llvm::reverse(Declarations->decls()))
          if (const auto *Local = dyn_cast<VarDecl>(D); Local && Local->hasLocalStorage()) {
            if (Local->needsDestruction(Code.Context) || extendsTemporary(*Local))
              destroyLocal(*Local);
            expire(Value::at(variable(*Local)));
          }
      } else if (isa<Expr>(Outer)) {
        endTemporaries(Done);
      }
    }
  }
}

void Interpreter::endTemporaries(const Stmt *Within) {
  contains(Within, [&](const Stmt *S) {
    if (const auto *Bound = dyn_cast<CXXBindTemporaryExpr>(S); Bound && !isValue(Types.of(Bound->getType())))
      destroy(Top->Results.lookup(Bound), Bound->getType());
    return false;
  });
}

/// Whether the handle may be gone once control has left `Scope`, though no destructor was seen to release it.
bool Interpreter::isLeftBehind(const Holding &H, SourceRange Scope) const {
  if (const VarDecl *Variable = H.Handle->variable())
    return Variable->hasLocalStorage() && H.Handle->belongsTo(H.Handle->Root) &&
           Code.Context.getSourceManager().isPointWithin(Variable->getLocation(), Scope.getBegin(), Scope.getEnd());
  // A temporary lasts only if a variable refers to it, and an allocation only if something points to it.
  const bool IsTemporary = H.Handle->Root->is(Place::Kind::Temporary);
  if (!IsTemporary && H.Handle->Root->Type.isNull())
    return false;
  return llvm::none_of(Now.Cells.cellsPointingInto(H.Handle->Root), [&](const Cell &C) {
    return IsTemporary ? C.Where->is(Place::Kind::Variable) : !C.Where->Root->is(Place::Kind::Temporary);
  });
}

void Interpreter::unwind(Thrown &Exception, const Stmt &From, const CXXTryStmt *To) {
  if (Exception.At.Holdings.empty())
    return;
  const llvm::SaveAndRestore Continues(Reachable, true);
  const llvm::SaveAndRestore Unwinds(IsUnwinding, true);
  const llvm::SaveAndRestore<std::vector<Event> *> Unlisted(Events, nullptr);
  const llvm::SaveAndRestore<SmallVector<Thrown, 1>> Dropped(Raised, {});
  // The path may be a guess, so destructors count only for what they release.
  const size_t Known = Breaches.size();
  std::swap(Now, Exception.At);
  if (isa<Expr>(From))
    for (const Stmt *Operand : From.children())
      endTemporaries(Operand);
  endScopes(From, To ? To->getTryBlock() : nullptr);
  if (!To && isa<CXXConstructorDecl>(Top->Function))
    for (const auto &[Member, Type] :
         llvm::reverse(partsOf(Top->This, cast<CXXMethodDecl>(Top->Function)->getFunctionObjectParameterType())))
      destroy(Member, Type);
  if (!To)
    for (const ParmVarDecl *Parameter : Top->Function->parameters()) {
      if (!isValue(Types.of(Parameter->getType())))
        destroy(objectOf(*Parameter), Parameter->getType());
      expire(Value::at(variable(*Parameter)));
    }
  const SourceRange Scope = (To ? To->getTryBlock() : Top->Function->getBody())->getSourceRange();
  // A caller's temporaries are judged when the exception gets there.
  llvm::erase_if(Now.Holdings,
                 [&](const Holding &H) { return (To || H.Handle->variable()) && isLeftBehind(H, Scope); });
  std::swap(Now, Exception.At);
  Breaches.resize(Known);
}

bool Interpreter::leavesFunction(const Thrown &Exception) const {
  return Top->Caller && Exception.Weight != Evidence::Remote && mayThrow(*Top->Function);
}

} // namespace ferry::borrow
