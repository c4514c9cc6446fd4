// The models of the types that stand for one object: iterators and references, and the wrappers that own theirs.

#include "Borrow/Models/Constructors.h"
#include "Borrow/Models/Library.h"
#include "Borrow/Models/Objects.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace ferry::borrow {

std::optional<Value> callOnPointer(const Machine &M, const Call &C) {
  const Operand &Self = C.Arguments.front();
  assert(M.Types.of(Self.Type) == Role::Pointer && "the first argument must point to something");
  Value Pointer = M.Mem.elementsOf(Self);
  const StringRef Class = classNameOf(Self.Type);
  if (Class == "atomic_ref" || Class == "__atomic_ref") {
    M.Loans.touch(Pointer, C.Name == "load" || isa<CXXConversionDecl>(C.Callee) ? Use::Read : Use::Write);
    return Value();
  }
  if (Class == "reference_wrapper" && C.operation() == OO_Call)
    return M.Calls.invoke(Self, C.rest(), C.Slot);

  const OverloadedOperatorKind Operator = C.Name.empty() ? C.operation() : OO_None;
  const bool HasDistance = Operator != OO_PlusPlus && Operator != OO_MinusMinus && !C.rest().empty() &&
                           C.rest().front().Type->isIntegerType();
  const bool GoesBack =
      Operator == OO_Minus || Operator == OO_MinusMinus || Operator == OO_MinusEqual || C.Name == "prev";
  const auto Moved = [&] {
    const Value Distance = HasDistance ? M.read(C.rest().front()) : M.Mem.constant(1);
    return M.Mem.arithmetic(GoesBack ? BO_Sub : BO_Add, Pointer, Class == "reverse_iterator" ? Value() : Distance,
                            Self.Type);
  };
  if (Operator == OO_Star || Operator == OO_Subscript) {
    Value Element = Operator == OO_Star ? M.Mem.dereference(Pointer, Self.Source) : Moved();
    if (C.Site->isGLValue())
      return Element;
    M.Loans.touch(Element, Use::Read); // An iterator that gives a copy, as a `transform_view`'s does, reads at once.
    return M.unknownResult(C);
  }
  if (Operator == OO_Arrow || isOneOf(C.Name, {"get", "base", "to_address", "make_move_iterator"}) ||
      isa<CXXConversionDecl>(C.Callee))
    return Pointer;
  if (Operator == OO_Plus || (Operator == OO_Minus && HasDistance) || isOneOf(C.Name, {"next", "prev"}))
    return Moved();
  if (llvm::is_contained({OO_PlusPlus, OO_PlusEqual, OO_MinusMinus, OO_MinusEqual}, Operator) || C.Name == "advance") {
    M.Mem.store(Self.Given, Moved());
    return C.Site->isGLValue() ? Self.Given : Pointer;
  }
  // An iterator's other operators are comparisons and differences, which touch no element.
  if ((Operator != OO_None && !Self.Type->isPointerType()) || C.Name == "distance")
    return M.unknownResult(C);
  return std::nullopt;
}

/// Models `reset` and `emplace`.
static Value callReset(const Machine &M, const Call &C) {
  const Operand &Self = C.Arguments.front();
  destroy(M, Self.Given, Self.Type);
  if (M.Types.of(Self.Type) != Role::Optional) {
    construct(M, Self.Given, Self.Type, C.rest());
    return {};
  }
  Value Held = M.Mem.part(Self.Given, 0);
  expire(M, Held);
  if (C.Name == "emplace")
    construct(M, Held, M.Types.contentOf(Self.Type), C.rest());
  M.Mem.setSize(Self.Given, M.Numbers.constant(C.Name == "emplace"));
  return Held;
}

std::optional<Value> callOnWrapper(const Machine &M, const Call &C) {
  const Operand &Self = C.Arguments.front();
  const Role Own = M.Types.of(Self.Type);
  assert(isWrapper(Own) && "the first argument must be a wrapper");
  Value Held = Own == Role::Optional ? M.Mem.part(Self.Given, 0) : M.Mem.loadPointer(Self.Given);
  if (Own == Role::Handle) {
    if (C.Name == "release")
      M.Loans.release(Self.Given);
    // This is the result of `get()`. A handle's own cell serves as its copy of a view.
    return M.Types.of(M.Types.contentOf(Self.Type)) == Role::View ? Self.Given : Held;
  }

  const Term *Engaged = Own == Role::Optional ? M.Mem.sizeOf(Self.Given) : M.Mem.numberIn(Held);
  if (isa<CXXConversionDecl>(C.Callee) || C.Name == "has_value")
    return Value::of(M.Numbers.toBool(Engaged));
  if (C.operation() == OO_EqualEqual && !C.rest().empty() &&
      (C.rest().front().Type->isNullPtrType() || classNameOf(C.rest().front().Type) == "nullopt_t"))
    return Value::of(M.Numbers.logicalNot(Engaged));
  if (!C.HasObject)
    return std::nullopt;
  if (C.operation() == OO_Call)
    return M.Calls.invoke(Self, C.rest(), C.Slot);
  Held.Owns = false; // What the rest return is a plain pointer or reference.
  if (C.operation() == OO_Star || C.operation() == OO_Arrow || isOneOf(C.Name, {"get", "value"}))
    return Held;
  if (C.operation() == OO_Subscript)
    return M.Mem.arithmetic(BO_Add, Held, M.read(C.rest().front()), M.Code.Context.VoidPtrTy);
  if (C.Name == "release") {
    M.Mem.store(Self.Given, M.Mem.constant(0));
    return Held;
  }
  return isOneOf(C.Name, {"reset", "emplace"}) ? callReset(M, C) : M.unknownResult(C);
}

} // namespace ferry::borrow
