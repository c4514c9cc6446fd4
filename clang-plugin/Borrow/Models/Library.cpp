#include "Borrow/Models/Library.h"

#include "Borrow/Models/Constructors.h"
#include "Borrow/Models/Objects.h"
#include "Borrow/Models/Ranges.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace ferry::borrow {

/// Models `make_pair`, `make_unique` and their kin.
static std::optional<Value> callMaker(const Machine &M, const Call &C) {
  const QualType Type = C.Site->getType();
  if (isOneOf(C.Name, {"make_pair", "make_tuple", "tie", "forward_as_tuple"})) {
    constructRecord(M, C.Slot, Type, C.Arguments);
  } else if (C.Name == "make_optional") {
    construct(M, M.Mem.part(C.Slot, 0), M.Types.contentOf(Type), C.Arguments);
    M.Mem.setSize(C.Slot, M.Numbers.constant(1));
  } else if (C.Name.starts_with("make_unique") || C.Name.starts_with("make_shared")) {
    const QualType Content = M.Types.contentOf(Type);
    const Value Object = M.Mem.allocate(Content, Label::Made);
    if (!Content->isArrayType())
      construct(M, Object, Content, C.Arguments);
    own(M, C.Slot, Content->isArrayType() ? M.Mem.elementAt(Object, 0) : Object);
  } else {
    return std::nullopt;
  }
  return C.Slot;
}

/// Models the free functions of one argument that give another way to refer to it, or to a part of it.
static std::optional<Value> callAdapter(const Machine &M, const Call &C) {
  const Operand &Only = C.Arguments.front();
  if (isOneOf(C.Name, {"move", "forward", "as_const", "move_if_noexcept", "addressof", "__builtin_addressof", "launder",
                       "assume_aligned"}))
    return Only.Given;
  if (isOneOf(C.Name, {"ref", "cref"}))
    return makeValue(M, C.Site->getType(), Only);
  if (isOneOf(C.Name, {"as_bytes", "as_writable_bytes", "all"}))
    return M.Mem.elementsOf(Only);
  if (isOneOf(C.Name, {"back_inserter", "front_inserter"})) {
    M.Loans.touch(M.Mem.elementsOf(Only), Use::Reallocate);
    M.Mem.setSize(M.Mem.elementsOf(Only), nullptr);
    return Value();
  }
  const TemplateArgumentList *Chosen = C.Name == "get" ? C.Callee->getTemplateSpecializationArgs() : nullptr;
  if (!Chosen || Chosen->get(0).getKind() != TemplateArgument::Integral)
    return std::nullopt;
  const uint64_t Index = Chosen->get(0).getAsIntegral().getZExtValue();
  if (M.Types.of(Only.Type) == Role::Array)
    return M.Mem.elementAt(Only.Given, static_cast<int64_t>(Index));
  const SmallVector<Operand, 4> Members =
      M.Types.of(Only.Type) == Role::Opaque ? SmallVector<Operand, 4>() : unpack(M, Only);
  return Index < Members.size() ? Members[Index].Given : M.unknownResult(C);
}

/// Models `invoke`, `apply` and `async`.
static std::optional<Value> callInvoker(const Machine &M, const Call &C) {
  const Operand &First = C.Arguments.front();
  if (C.Name == "invoke")
    return M.Calls.invoke(First, C.rest(), C.Slot);
  if (C.Name == "apply" && C.Arguments.size() == 2 && !C.HasObject)
    return M.Calls.invoke(First, unpack(M, C.Arguments.back()), C.Slot);
  const ArrayRef<Operand> Task = ArrayRef(C.Arguments).drop_front(First.Type->isEnumeralType()); // Skip the policy.
  if (C.Name != "async" || Task.empty())
    return std::nullopt;
  M.Calls.mayInvoke(Task.front(), Task.drop_front());
  return C.Slot;
}

/// Models `=`, `swap` and `exchange`, which have two arguments.
static std::optional<Value> callAssignment(const Machine &M, const Call &C) {
  const Operand &First = C.Arguments.front();
  const Operand &Second = C.Arguments.back();
  const Role Own = M.Types.of(First.Type);
  if (C.Name == "swap" && First.IsAddress && Second.IsAddress) {
    exchange(M, First.Given, Second.Given, First.Type);
    return Value();
  }
  if (C.Name == "exchange" && !C.HasObject) {
    Value Old = isValue(Own) ? M.read(First) : C.Slot;
    if (!isValue(Own))
      transfer(M, First.Given, C.Slot, First.Type, Transfer::Move, Into::New);
    assign(M, First, Second);
    return Old;
  }
  // Assigning to one of Eigen's views, or to an `atomic_ref`, writes the elements and leaves the object as it is.
  const bool WritesThrough = classNameOf(First.Type).ends_with("atomic_ref") ||
                             (libraryOf(*C.Callee) == Library::Eigen &&
                              (Own != Role::Container || !ASTContext::hasSameUnqualifiedType(First.Type, Second.Type)));
  if (C.operation() != OO_Equal || Own == Role::Opaque || WritesThrough)
    return std::nullopt;
  assign(M, First, Second);
  return First.Given;
}

/// Models the functions that do the same whatever the role of their first argument.
static std::optional<Value> callUtility(const Machine &M, const Call &C) {
  if (isOneOf(C.Name, {"__builtin_expect", "__builtin_assume_aligned"}))
    return C.Arguments.front().Given;
  std::optional<Value> Result = callInvoker(M, C);
  if (!Result && C.Arguments.size() == 1 && !C.HasObject)
    Result = callAdapter(M, C);
  if (!Result && C.Arguments.size() == 2)
    Result = callAssignment(M, C);
  return Result;
}

Value callLibrary(const Machine &M, const Call &C) {
  assert(C.Callee && C.Site && "a library's function is known, and is called by an expression");
  if (std::optional<Value> Made = callMaker(M, C))
    return *Made;
  if (C.Arguments.empty())
    return M.unknownResult(C);
  std::optional<Value> Result = callUtility(M, C);
  if (Result)
    return *Result;
  const Role Own = M.Types.of(C.Arguments.front().Type);
  if (libraryOf(*C.Callee) == Library::Ferry && (Own != Role::Handle || !C.HasObject))
    return callFerry(M, C);
  if (Own == Role::Pointer)
    Result = callOnPointer(M, C);
  else if (isRange(Own))
    Result = callOnRange(M, C);
  else if (isWrapper(Own))
    Result = callOnWrapper(M, C);
  if (!Result && Own == Role::Container)
    Result = callOnContainer(M, C);
  return Result ? *Result : callAlgorithm(M, C);
}

} // namespace ferry::borrow
