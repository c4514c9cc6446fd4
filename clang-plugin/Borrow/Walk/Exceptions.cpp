#include "Borrow/Walk/Exceptions.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"

using namespace clang;

namespace ferry::borrow {

bool mayThrow(const FunctionDecl &Function) {
  const auto *Type = Function.getType()->getAs<FunctionProtoType>();
  return !Function.hasAttr<NoThrowAttr>() && Type && !isUnresolvedExceptionSpec(Type->getExceptionSpecType()) &&
         !Type->isNothrow();
}

void Exceptions::raise(Evidence Weight, QualType Type) {
  if (!Now.HasEnded && llvm::any_of(Stack.frames(), [](const Frame *At) { return At->IsInTry; }))
    Pending.push_back({.At = Now, .Weight = Weight, .Type = Type});
}

void Exceptions::raise(const CXXThrowExpr &Throw) {
  if (const Expr *Object = Throw.getSubExpr())
    raise(Evidence::Seen, Object->getType());
  else // The handler that throws again may itself run only by a guess.
    raise(Evidence::Suspect);
  Now.HasEnded = true;
}

void Exceptions::mayRaise(const FunctionDecl *Callee, bool WasFollowed) {
  if (Callee && !mayThrow(*Callee))
    return;
  if (WasFollowed || (Callee && Callee->isExternC()))
    raise(Evidence::Remote);
  else
    raise(Callee && !Callee->hasBody() ? Evidence::Suspect : Evidence::Some);
}

void Exceptions::mayRaiseInLibrary(const Call &C) {
  if (!mayThrow(*C.Callee))
    return;
  const auto Standard = [&](StringRef Name) {
    const ASTContext &Context = C.Callee->getASTContext();
    const auto *Class = lookUp<CXXRecordDecl>(lookUp<NamespaceDecl>(Context.getTranslationUnitDecl(), "std"), Name);
    return Class ? QualType(Context.getCanonicalTagType(Class)) : QualType();
  };
  const Library Home = libraryOf(*C.Callee);
  // A launch is no suspect: its fault may just as well be thrown by the `release()`, which then has done its work.
  if (Home == Library::Ferry || Home == Library::None)
    raise(Evidence::Remote);
  else if (C.Name == "at")
    raise(Evidence::Suspect, Standard("out_of_range"));
  else if (isOneOf(C.Name, {"stoi", "stol", "stoll", "stoul", "stoull", "stof", "stod"}))
    raise(Evidence::Suspect, Standard("invalid_argument"));
  else
    raise(isOneOf(C.Name, {"rethrow_exception", "throw_with_nested"}) ? Evidence::Suspect : Evidence::Some);
}

} // namespace ferry::borrow
