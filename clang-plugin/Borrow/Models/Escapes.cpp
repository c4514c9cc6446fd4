#include "Borrow/Models/Escapes.h"

using namespace clang;

namespace ferry::borrow {

/// How many pointers are followed from an object that escapes, which may point to itself.
static constexpr unsigned MaxEscapeHops = 3;

/// Whether the cell is a capture of an integer that its lambda only reads. A condition on that integer, such as a loop
/// counter, then still holds after a launch.
static bool isOnlyReadCapture(const Machine &M, const Place *Object, const Place *Where) {
  const CXXRecordDecl *Class = Object->Type.isNull() ? nullptr : Object->Type->getAsCXXRecordDecl();
  return Class && Class->isLambda() && Where->Parent == Object && Where->is(Place::Kind::Field) &&
         M.Code.isOnlyRead(*static_cast<const FieldDecl *>(Where->Key));
}

/// Whether the code that gets `Object` may change this cell of it.
static bool mayChange(const Cell &C, const Place *Object, Trust Level) {
  if (C.Held.Pointees.empty() && !C.Where->is(Place::Kind::Size))
    return true;
  // Nothing can change a reference, and a smart pointer is taken to keep what it owns.
  const bool IsBound = C.Held.Owns || (!C.Where->Type.isNull() && C.Where->Type->isReferenceType());
  return Level == Trust::MayRelease && !IsBound && !Object->is(Place::Kind::Temporary);
}

static void escapePlace(const Machine &M, const Place *Object, bool IsConst, Trust Level, unsigned Hops) {
  const bool IsNumber = Object->is(Place::Kind::Variable) && M.Types.of(Object->Type) == Role::Number;
  IsConst |= !Object->Type.isNull() && Object->Type.isConstQualified();
  if (!IsConst || !IsNumber)
    M.Loans.touch(Value::at(Object), Level == Trust::Kernel ? Use::Launch : Use::Pass);
  if (!IsConst && Level == Trust::MayRelease)
    M.Loans.forgive(Value::at(Object));
  if (!IsConst && IsNumber)
    M.Mem.store(Value::at(Object), {});
  for (const Cell &C : M.Mem.cells().cellsNear(Object)) {
    if (!C.Where->startsWith(Object))
      continue;
    if (Hops < MaxEscapeHops && !isOnlyReadCapture(M, Object, C.Where))
      for (const Place *Pointee : C.Held.Pointees)
        escapePlace(M, Pointee, /*IsConst=*/false, Level, Hops + 1);
    if (!IsConst && mayChange(C, Object, Level))
      M.Mem.store(Value::at(C.Where), {});
  }
}

void escape(const Machine &M, const Operand &Argument, Trust Level) {
  const QualType Type = Argument.Type;
  const bool IsConst = Type->isPointerType() ? Type->getPointeeType().isConstQualified() && !Argument.IsAddress
                                             : Type.isConstQualified() && Argument.IsAddress;
  if (M.Types.of(Type) != Role::Number || Argument.IsAddress)
    for (const Place *Object : Argument.Given.Pointees)
      escapePlace(M, Object, IsConst, Level, 0);
}

void escapeAt(const Machine &M, const Value &Address, Trust Level) {
  for (const Place *Object : Address.Pointees)
    escapePlace(M, Object, /*IsConst=*/false, Level, 0);
}

} // namespace ferry::borrow
