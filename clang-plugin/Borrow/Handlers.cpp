#include "Borrow/Handlers.h"

#include "Borrow/Roles.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace ferry::borrow {

bool Thrown::mayReach(const CXXCatchStmt &Handler) const { return Type.isNull() || endsAt(Handler); }

bool Thrown::endsAt(const CXXCatchStmt &Handler) const {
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

static void join(std::optional<State> &Into, const State &Other, Junction At, Junction::Kind How) {
  At.TheKind = How;
  if (Into)
    Into->join(Other, At);
  else
    Into = Other;
}

/// A `release()` is reason enough for such a handler.
static bool isForFerrysErrors(const CXXCatchStmt &Handler) {
  const CXXRecordDecl *Class =
      Handler.getExceptionDecl() ? Handler.getCaughtType().getNonReferenceType()->getAsCXXRecordDecl() : nullptr;
  return Class && libraryOf(*Class) == Library::Ferry;
}

void Caught::add(const Thrown &Exception, const CXXCatchStmt &Handler, Junction At) {
  const Evidence Weight = Exception.mayReach(Handler) ? Exception.Weight : Evidence::Remote;
  join(OfAll, Exception.At, At, Junction::Kind::Guesses);
  if (Weight != Evidence::Remote)
    join(OfAllButRemote, Exception.At, At, Junction::Kind::Guesses);
  if (Weight == Evidence::Seen)
    join(OfAnyThrow, Exception.At, At, Junction::Kind::Branches);
  HasSuspect |= Weight == Evidence::Suspect && !isForFerrysErrors(Handler);
}

State Caught::take(Junction At) {
  // Without a suspect the throws explain the handler, and guesses would only blur what is known on their paths.
  if (HasSuspect || !OfAnyThrow)
    join(OfAnyThrow, (HasSuspect ? OfAllButRemote : OfAll).value_or(State()), At, Junction::Kind::Branches);
  return OfAnyThrow.value_or(State());
}

} // namespace ferry::borrow
