#include "Borrow/Walk/Handlers.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace ferry::borrow {

bool catches(const CXXCatchStmt &Handler, QualType Type) {
  if (!Handler.getExceptionDecl() || Type.isNull())
    return !Handler.getExceptionDecl();
  QualType Given = Type;
  QualType Taken = Handler.getCaughtType().getNonReferenceType();
  if (Given->isPointerType() && Taken->isPointerType()) {
    Given = Given->getPointeeType();
    Taken = Taken->getPointeeType();
  }
  const CXXRecordDecl *Class = Given->getAsCXXRecordDecl();
  const CXXRecordDecl *Base = Taken->getAsCXXRecordDecl();
  return ASTContext::hasSameUnqualifiedType(Given, Taken) || Taken->isVoidType() ||
         (Class && Base && Class->hasDefinition() && Class->isDerivedFrom(Base));
}

static void joinInto(std::optional<State> &Joined, const State &Other, Junction At, Junction::Kind How) {
  At.TheKind = How;
  if (Joined)
    Joined->join(Other, At);
  else
    Joined = Other;
}

/// Such a handler may well be there for the `release()`, so it is no sign that another call throws.
static bool isForFerrysErrors(const CXXCatchStmt &Handler) {
  const CXXRecordDecl *Class =
      Handler.getExceptionDecl() ? Handler.getCaughtType().getNonReferenceType()->getAsCXXRecordDecl() : nullptr;
  return Class && libraryOf(*Class) == Library::Ferry;
}

void Caught::add(const Thrown &Exception, const CXXCatchStmt &Handler, Junction At) {
  const bool MayCatch = Exception.Type.isNull() || catches(Handler, Exception.Type);
  const Evidence Weight = MayCatch ? Exception.Weight : Evidence::Remote;
  joinInto(AtAll, Exception.At, At, Junction::Kind::Guesses);
  if (Weight != Evidence::Remote)
    joinInto(AtAllButRemote, Exception.At, At, Junction::Kind::Guesses);
  if (Weight == Evidence::Seen)
    joinInto(AtAnyThrow, Exception.At, At, Junction::Kind::Branches);
  HasSuspect |= Weight == Evidence::Suspect && !isForFerrysErrors(Handler);
}

State Caught::take(Junction At) {
  // If a call is suspect, the remote ones have no say. If none is, any `throw` explains the handler well enough, and
  // guesses would only blur what is known on its path.
  if (HasSuspect || !AtAnyThrow)
    joinInto(AtAnyThrow, (HasSuspect ? AtAllButRemote : AtAll).value_or(State()), At, Junction::Kind::Branches);
  return AtAnyThrow.value_or(State());
}

} // namespace ferry::borrow
