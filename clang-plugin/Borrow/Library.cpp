// What the functions of the standard library, the C library, Eigen and Ferry do with their arguments.

#include "Borrow/Interpreter.h"

#include "clang/AST/DeclTemplate.h"

using namespace clang;

namespace ferry::borrow {

std::optional<Value> Interpreter::callMaker(const Call &C) {
  const QualType Type = C.Site->getType();
  if (isOneOf(C.Name, {"make_pair", "make_tuple", "tie", "forward_as_tuple"})) {
    constructRecord(C.Slot, Type, C.Arguments);
  } else if (C.Name == "make_optional") {
    construct(part(C.Slot, 0), contentOf(Type, Code.Context), C.Arguments);
    store(sizeCell(C.Slot), Value::of(Numbers.constant(1)));
  } else if (C.Name.starts_with("make_unique") || C.Name.starts_with("make_shared")) {
    const QualType Content = contentOf(Type, Code.Context);
    const Value Object = allocate(Content, 1);
    if (!Content->isArrayType())
      construct(Object, Content, C.Arguments);
    own(C.Slot, Content->isArrayType() ? element(Object, Numbers.constant(0)) : Object);
  } else {
    return std::nullopt;
  }
  return C.Slot;
}

std::optional<Value> Interpreter::callUtility(const Call &C) {
  const Operand &First = C.Arguments.front();
  const bool IsUnary = C.Arguments.size() == 1 && !C.HasObject;
  if (IsUnary && isOneOf(C.Name, {"move", "forward", "as_const", "move_if_noexcept", "addressof", "__builtin_addressof",
                                  "launder", "assume_aligned"}))
    return First.Given;
  if (isOneOf(C.Name, {"__builtin_expect", "__builtin_assume_aligned"}))
    return First.Given;
  if (IsUnary && isOneOf(C.Name, {"ref", "cref"}))
    return makeValue(C.Site->getType(), First);
  if (IsUnary && isOneOf(C.Name, {"as_bytes", "as_writable_bytes", "all"}))
    return elementsOf(First);
  if (IsUnary && isOneOf(C.Name, {"back_inserter", "front_inserter"})) {
    touch(elementsOf(First), Use::Reallocate);
    store(sizeCell(elementsOf(First)), {});
    return Value();
  }
  if (IsUnary && C.Name == "get" && C.Callee->getTemplateSpecializationArgs() &&
      C.Callee->getTemplateSpecializationArgs()->get(0).getKind() == TemplateArgument::Integral) {
    const uint64_t Index = C.Callee->getTemplateSpecializationArgs()->get(0).getAsIntegral().getZExtValue();
    if (Types.of(First.Type) == Role::Array)
      return element(First.Given, Numbers.constant(static_cast<int64_t>(Index)));
    const SmallVector<Operand, 4> Members =
        Types.of(First.Type) == Role::Opaque ? SmallVector<Operand, 4>() : unpack(First);
    return Index < Members.size() ? Members[Index].Given : unknownResult(C);
  }
  if (C.Name == "invoke")
    return invoke(First, C.rest(), C.Slot);
  if (C.Name == "apply" && C.Arguments.size() == 2 && !C.HasObject)
    return invoke(First, unpack(C.Arguments.back()), C.Slot);
  if (const ArrayRef<Operand> Task = ArrayRef(C.Arguments).drop_front(First.Type->isEnumeralType());
      C.Name == "async" && !Task.empty()) {
    mayInvoke(Task.front(), Task.drop_front());
    return C.Slot;
  }
  return C.Arguments.size() == 2 ? callAssignment(C) : std::nullopt;
}

std::optional<Value> Interpreter::callAssignment(const Call &C) {
  const Operand &First = C.Arguments.front();
  const Operand &Second = C.Arguments.back();
  if (C.Name == "swap" && First.IsAddress && Second.IsAddress) {
    exchange(First.Given, Second.Given, First.Type);
    return Value();
  }
  if (C.Name == "exchange" && !C.HasObject) {
    Value Old = isValue(Types.of(First.Type)) ? read(First) : C.Slot;
    if (!isValue(Types.of(First.Type)))
      transfer(First.Given, C.Slot, First.Type, Transfer::Move, Into::New);
    assign(First, Second);
    return Old;
  }
  // Assigning to one of Eigen's views, or to an `atomic_ref`, writes the elements.
  const bool Rebinds =
      libraryOf(*C.Callee) != Library::Eigen ||
      (Types.of(First.Type) == Role::Container && ASTContext::hasSameUnqualifiedType(First.Type, Second.Type));
  if (C.operation() == OO_Equal && Rebinds && Types.of(First.Type) != Role::Opaque &&
      !nameOf(First.Type->getAsCXXRecordDecl()).ends_with("atomic_ref")) {
    assign(First, Second);
    return First.Given;
  }
  return std::nullopt;
}

static bool isInElement(const Place *P) {
  return P->is(Place::Kind::Field) ? isInElement(P->Parent) : P->is(Place::Kind::Element);
}

Value Interpreter::callFerry(const Call &C) {
  if (isPreload(*C.Callee))
    return preload(C);
  if (C.Name == "unchecked")
    return C.Arguments.front().Given;

  const auto *Callable = llvm::find_if(C.Arguments, [](const Operand &Argument) { return isCallable(Argument.Type); });
  if (C.Name == "offload_args" && Callable != C.Arguments.end())
    mayInvoke(*Callable, {}); // Its parameters are the device's memory.

  std::vector<QualType> Parameters = Code.kernelParameters(C.Site);
  for (const Operand &Argument : llvm::reverse(C.Arguments)) {
    const bool IsCopied = !Parameters.empty() && !Parameters.back()->isReferenceType() &&
                          Types.isPlain(Parameters.back()) && Types.isPlain(Argument.Type) &&
                          Parameters.back()->isRecordType() == Argument.Type->isRecordType();
    if (!IsCopied)
      escape(Argument, Trust::Kernel);
    else if (llvm::any_of(Argument.Given.Targets, isInElement)) // A number that is staged whole stands for its handle.
      touch(Argument.Given, Use::Read);
    if (!Parameters.empty())
      Parameters.pop_back();
  }
  return unknownResult(C);
}

Value Interpreter::callLibrary(const Call &C) {
  if (std::optional<Value> Made = callMaker(C))
    return *Made;
  if (C.Arguments.empty())
    return unknownResult(C);
  std::optional<Value> Result = callUtility(C);
  const Role Own = Types.of(C.Arguments.front().Type);
  if (Result)
    return *Result;
  if (libraryOf(*C.Callee) == Library::Ferry && (Own != Role::Handle || !C.HasObject))
    return callFerry(C);
  if (Own == Role::Pointer)
    Result = callOnPointer(C);
  else if (Own >= Role::View && Own <= Role::Container)
    Result = callOnRange(C);
  else if (Own >= Role::Handle && Own <= Role::Function)
    Result = callOnWrapper(C);
  if (!Result && Own == Role::Container)
    Result = callOnContainer(C);
  return Result ? *Result : callAlgorithm(C);
}

} // namespace ferry::borrow
