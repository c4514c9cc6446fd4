// The members of the libraries' containers, views, iterators and wrappers.

#include "Borrow/Interpreter.h"

using namespace clang;

namespace ferry::borrow {

const Term *Interpreter::keyOf(const Operand &Key) {
  const Expr *Written = Key.Source ? Key.Source->IgnoreUnlessSpelledInSource() : nullptr;
  if (const auto *Text = dyn_cast_or_null<StringLiteral>(Written))
    return Numbers.constant(static_cast<uint32_t>(llvm::hash_value(Text->getBytes())));
  if (Types.of(Key.Type) == Role::Number)
    return known(read(Key));
  const Place *Object = Key.Given.single();
  return Object && Key.Type.isConstQualified() && Object->is(Place::Kind::Variable) ? Numbers.initial(Object)
                                                                                    : unknown();
}

/// Also for the free functions of the same names.
std::optional<Value> Interpreter::callOnRange(const Call &C) {
  const Operand &Range = C.Arguments.front();
  const Value Array = elementsOf(Range);
  const ArrayRef<Operand> Rest = C.rest();
  const auto Size = [&] { return sizeOf(Array, Range.Type); };
  if (isOneOf(C.Name, {"size", "ssize", "length"}))
    return Value::of(Size());
  if (C.Name == "empty")
    return Value::of(Numbers.logicalNot(Size()));
  if (isOneOf(C.Name, {"capacity", "max_size", "size_bytes", "get_allocator", "extent", "extents", "mapping", "stride",
                       "rows", "cols", "innerSize", "outerSize", "innerStride", "outerStride"}))
    return unknownResult(C);
  if (isOneOf(C.Name, {"data", "cdata", "data_handle", "c_str", "begin", "cbegin", "front"}))
    return element(Array, Numbers.constant(0));
  if (isOneOf(C.Name, {"end", "cend", "back"}))
    return element(Array, Numbers.add(Size(), C.Name == "back" ? -1 : 0));
  if (isOneOf(C.Name, {"rbegin", "crbegin", "rend", "crend"}))
    return element(Array, unknown());
  if (C.HasObject && (C.operation() == OO_Subscript || C.operation() == OO_Call || C.Name == "at") &&
      C.Site->isGLValue())
    return element(Array, Rest.size() == 1 ? keyOf(Rest.front()) : unknown());
  if (!isOneOf(C.Name, {"first", "last", "subspan"}))
    return std::nullopt;

  const bool IsWritten = !Rest.empty() && !isa_and_nonnull<CXXDefaultArgExpr>(Rest.back().Source);
  const Term *Offset = Numbers.constant(0);
  const Term *Count = Rest.empty() ? unknown(1) : known(read(Rest.back()));
  if (C.Name == "last")
    Offset = Numbers.subtract(Size(), Count);
  if (C.Name == "subspan") {
    Offset = Rest.empty() ? unknown(2) : known(read(Rest.front()));
    Count = IsWritten ? Count : Numbers.subtract(Size(), Offset);
  }
  return Array.map([&](const Place *P) { return Names.slice(P, Offset, Count); });
}

Value Interpreter::insert(const Call &C) {
  const Operand &Container = C.Arguments.front();
  const Value Array = storage(Container.Given);
  const Term *Size = sizeOf(Array, Container.Type);
  const bool Appends = C.Name.ends_with("_back");
  const bool IsPlaced = !C.Name.ends_with("_back") && !C.Name.ends_with("_front") && !C.rest().empty();
  const bool HasKey = isMap(Container.Type) && C.rest().size() >= 2;
  const Term *Index = Appends ? Size : unknown(1);
  const Value Added = element(Array, HasKey ? keyOf(C.rest().front()) : Index);
  const ArrayRef<Operand> Initials = C.rest().drop_front(IsPlaced);
  if (C.Name == "insert" && Initials.size() != 1) {
    for (const Value &Range : rangesIn(Initials))
      touch(Range, Use::Read, Reach::Deep);
    for (const Operand &Given : C.rest())
      if (Given.Expires && !isValue(Types.of(Given.Type)))
        relocate(Given.Given, {});
  } else {
    // In a loop this names the same element again, and what that one held is no longer followed.
    for (Holding &H : Now.Holdings)
      H.Forgiven |= Added.single() && H.Target->startsWith(Added.single());
    construct(Added, contentOf(Container.Type, Code.Context), Initials);
  }
  store(sizeCell(Array), Value::of(Appends ? Numbers.add(Size, 1) : unknown(2)));
  return C.Slot.Targets.empty() ? Added : C.Slot;
}

std::optional<Value> Interpreter::callOnContainer(const Call &C) {
  const Operand &Container = C.Arguments.front();
  const Value Array = storage(Container.Given);
  const QualType Element = contentOf(Container.Type, Code.Context);
  const bool Inserts = isOneOf(C.Name, {"push_back", "emplace_back", "push_front", "emplace_front", "insert", "emplace",
                                        "try_emplace", "insert_or_assign"});
  const bool Replaces = isOneOf(C.Name, {"clear", "assign"});
  const bool Keeps = isOneOf(C.Name, {"reserve", "shrink_to_fit"});
  if (!Inserts && !Replaces && !Keeps &&
      !isOneOf(C.Name, {"resize", "conservativeResize", "erase", "erase_if", "pop_back", "pop_front"}))
    return std::nullopt;

  const Term *Size = unknown(2);
  if (C.Name == "pop_back") {
    Size = Numbers.add(sizeOf(Array, Container.Type), -1);
    destroy(element(Array, Size), Element);
    touch(element(Array, Size), Use::Reallocate);
  } else if (reallocates(Container.Type) && !Replaces) {
    touch(Array, Use::Reallocate);
  }
  if (Inserts)
    return insert(C);
  if (Keeps)
    return Value();
  for (const Value &Range : rangesIn(C.rest()))
    touch(Range, C.Name == "erase" ? Use::Pass : Use::Read, Reach::Deep);
  if (Replaces) {
    destroyElements(Array, Element, Use::Reallocate);
  } else if (C.Name != "pop_back") {
    // The elements may have gone, or changed places.
    for (const Place *Whole : Array.Targets)
      escape(Whole, /*IsConst=*/false, Trust::MayRelease, 0);
    for (Holding &H : Now.Holdings)
      H.Forgiven |=
          Array.single() && H.Target != Array.single() && H.Target->startsWith(Array.single()) && C.Name != "resize";
  }
  if (C.Name == "clear")
    Size = Numbers.constant(0);
  else if (C.Name != "erase" && !C.rest().empty() && C.rest().front().Type->isIntegerType() &&
           libraryOf(*C.Callee) == Library::Standard)
    Size = known(read(C.rest().front()));
  store(sizeCell(Array), Value::of(Size));
  return C.Name == "erase" ? element(Array, unknown(1)) : Value();
}

std::optional<Value> Interpreter::callOnPointer(const Call &C) {
  const Operand &Self = C.Arguments.front();
  Value Pointer = elementsOf(Self);
  const StringRef Class = nameOf(Self.Type->getAsCXXRecordDecl());
  if (Class == "atomic_ref" || Class == "__atomic_ref") {
    touch(Pointer, C.Name == "load" || isa<CXXConversionDecl>(C.Callee) ? Use::Read : Use::Write);
    return Value();
  }
  if (Class == "reference_wrapper" && C.operation() == OO_Call)
    return invoke(Self, C.rest(), C.Slot);

  const OverloadedOperatorKind Operator = C.Name.empty() ? C.operation() : OO_None;
  const bool HasDistance = Operator != OO_PlusPlus && Operator != OO_MinusMinus && !C.rest().empty() &&
                           C.rest().front().Type->isIntegerType();
  const bool GoesBack =
      Operator == OO_Minus || Operator == OO_MinusMinus || Operator == OO_MinusEqual || C.Name == "prev";
  const auto Moved = [&] {
    const Value Distance = HasDistance ? read(C.rest().front()) : Value::of(Numbers.constant(1));
    return arithmetic(GoesBack ? BO_Sub : BO_Add, Pointer, Class == "reverse_iterator" ? Value() : Distance, Self.Type);
  };
  if (Operator == OO_Star || Operator == OO_Subscript) {
    Value Element = Operator == OO_Star ? dereference(Pointer, Self.Source) : Moved();
    if (C.Site->isGLValue())
      return Element;
    touch(Element, Use::Read);
    return unknownResult(C);
  }
  if (Operator == OO_Arrow || isOneOf(C.Name, {"get", "base", "to_address", "make_move_iterator"}) ||
      isa<CXXConversionDecl>(C.Callee))
    return Pointer;
  if (Operator == OO_Plus || (Operator == OO_Minus && HasDistance) || isOneOf(C.Name, {"next", "prev"}))
    return Moved();
  if (llvm::is_contained({OO_PlusPlus, OO_PlusEqual, OO_MinusMinus, OO_MinusEqual}, Operator) || C.Name == "advance") {
    store(Self.Given, Moved());
    return C.Site->isGLValue() ? Self.Given : Pointer;
  }
  // Comparisons and differences.
  return (Operator != OO_None && !Self.Type->isPointerType()) || C.Name == "distance" ? std::optional(unknownResult(C))
                                                                                      : std::nullopt;
}

std::optional<Value> Interpreter::callOnWrapper(const Call &C) {
  const Operand &Self = C.Arguments.front();
  const Role Own = Types.of(Self.Type);
  const QualType Content = contentOf(Self.Type, Code.Context);
  Value Held = Own == Role::Optional ? part(Self.Given, 0) : load(Self.Given, Code.Context.VoidPtrTy);
  if (Own == Role::Handle) {
    if (C.Name == "release")
      release(Self.Given);
    return Types.of(Content) == Role::View ? Self.Given : Held;
  }

  const Term *Engaged = Own == Role::Optional ? sizeOf(Self.Given, Self.Type) : known(Held);
  if (isa<CXXConversionDecl>(C.Callee) || C.Name == "has_value")
    return Value::of(Numbers.logicalNot(Numbers.logicalNot(Engaged)));
  if (C.operation() == OO_EqualEqual && !C.rest().empty() &&
      (C.rest().front().Type->isNullPtrType() || nameOf(C.rest().front().Type->getAsCXXRecordDecl()) == "nullopt_t"))
    return Value::of(Numbers.logicalNot(Engaged));
  if (!C.HasObject)
    return std::nullopt;
  if (C.operation() == OO_Call)
    return invoke(Self, C.rest(), C.Slot);
  Value Borrowed = Held;
  Borrowed.Owns = false;
  if (C.operation() == OO_Star || C.operation() == OO_Arrow || isOneOf(C.Name, {"get", "value"}))
    return Borrowed;
  if (C.operation() == OO_Subscript)
    return arithmetic(BO_Add, Borrowed, read(C.rest().front()), Code.Context.VoidPtrTy);
  if (C.Name == "release") {
    store(Self.Given, Value::of(Numbers.constant(0)));
    return Borrowed;
  }
  if (C.Name != "reset" && C.Name != "emplace")
    return unknownResult(C);
  destroy(Self.Given, Self.Type);
  if (Own != Role::Optional) {
    construct(Self.Given, Self.Type, C.rest());
    return Value();
  }
  expire(Held);
  if (C.Name == "emplace")
    construct(Held, Content, C.rest());
  store(sizeCell(Self.Given), Value::of(Numbers.constant(C.Name == "emplace")));
  return Held;
}

} // namespace ferry::borrow
