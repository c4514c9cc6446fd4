#include "Borrow/Walk/Budget.h"

using namespace clang;

namespace ferry::borrow {

// The manual gives the first two of these limits.
static constexpr unsigned MaxCallDepth = 32;
static constexpr unsigned MaxElementsRun = 200'000;
/// A call that is repeated in the same situation finds nothing new, and would use up the budget of those that follow.
static constexpr unsigned MaxAlikeVisits = 8;

/// Whether a callee could change what points where through this argument, itself or by calling it.
static bool mayRebind(Roles &Types, const Operand &Argument) {
  const CXXRecordDecl *Class = Argument.Type->getAsCXXRecordDecl();
  const bool IsPointer = Argument.Type->isPointerType() && !Argument.IsAddress;
  const QualType Object = IsPointer ? Argument.Type->getPointeeType() : Argument.Type;
  return (Class && Class->isLambda()) || (!Object.isConstQualified() && !Types.isPlain(Object)) ||
         Types.of(Object) == Role::Function || Object->isFunctionType();
}

bool isWorthFollowing(const Machine &M, const Call &C, const FunctionDecl &Definition) {
  const QualType Result = Definition.getReturnType();
  const bool MayBeGetter = Result->isIntegerType() && Definition.isInlined(); // It may give a size or a flag.
  return !M.Loans.holdings().empty() || M.Code.leadsToPreload(Definition) || isa<CXXConstructorDecl>(Definition) ||
         !M.Types.isPlain(Result) || MayBeGetter ||
         llvm::any_of(C.Arguments, [&](const Operand &Argument) { return mayRebind(M.Types, Argument); });
}

bool Budget::allows(const Call &C, const FunctionDecl &Definition, const CallStack &Stack, ArrayRef<Holding> Holdings) {
  if (Stack.callees().empty()) {
    Spent = 0;
    Visits.clear();
  }
  const bool IsRecursive = llvm::any_of(Stack.frames(), [&](const Frame *At) { return &At->Function == &Definition; });
  if (IsRecursive || Stack.callees().size() >= MaxCallDepth || Spent >= MaxElementsRun)
    return false;
  llvm::hash_code Situation = llvm::hash_value(&Definition);
  for (const Operand &Argument : C.Arguments)
    for (const Place *Pointee : Argument.Given.Pointees)
      Situation = llvm::hash_combine(Situation, Pointee->isSubscripted() ? Pointee->Parent : Pointee);
  for (const Holding &H : Holdings)
    Situation = llvm::hash_combine(Situation, H.Handle, H.Data);
  return ++Visits[{Stack.top().Current, static_cast<unsigned>(Situation)}] <= MaxAlikeVisits;
}

} // namespace ferry::borrow
