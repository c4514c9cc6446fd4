#include "Memory/RowPointers.h"

#include "Kernel/Columns.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"

using namespace llvm;

namespace ferry {

using abi::Column;
using abi::RowFact;

static Function &functionOf(IRBuilderBase &Builder) { return *Builder.GetInsertBlock()->getParent(); }

static bool startsRowOf(unsigned Level, const Value *Pointer) {
  return isMarker(Pointer, Marker::Row) && constantArgument(Pointer, 0) == Level;
}

static auto operandOfRow(unsigned Position) {
  return [=](unsigned Level, Value *Pointer, Function &) {
    return startsRowOf(Level, Pointer) ? cast<User>(Pointer)->getOperand(Position) : nullptr;
  };
}

static Value *zeroIf(bool Condition, Function &F) {
  return Condition ? ConstantInt::get(Type::getInt64Ty(F.getContext()), 0) : nullptr;
}

static Value *hidden(Value *Number, IRBuilderBase &Builder) {
  return createMarker(Builder, Marker::Opaque, Number->getType(), Number);
}

/// One shadow of a pointer that is made from another must follow that, which also lies just after the pointer.
static Value *moveAfter(Value *Shadow, IRBuilderBase &Builder) {
  if (auto *I = dyn_cast<Instruction>(Shadow))
    Builder.SetInsertPoint(I->getNextNode());
  return Shadow;
}

/// The step to a row's end cannot wrap. Saying so lets a container's size fold back to its column.
static Value *bytesAddedInRow(unsigned Level, GEPOperator &GEP, IRBuilderBase &Builder) {
  if (GEP.getNumIndices() != 1 || !isMarker(GEP.getOperand(1), Marker::Column))
    return Offsets::bytesAdded(Level, GEP, Builder);
  const uint64_t Size = functionOf(Builder).getDataLayout().getTypeAllocSize(GEP.getSourceElementType());
  return Builder.CreateNSWMul(GEP.getOperand(1), Builder.getInt64(Size));
}

RowPointers::RowPointers(const MemoryObjects &Objects, LaunchValues &Values)
    : Objects(Objects), Values(Values),
      Entries({.AtOrigin = operandOfRow(1),
               .Recover =
                   [this](unsigned Level, Value *Pointer, IRBuilderBase &Builder) {
                     const Token Parts = decode(Level, Pointer, Builder);
                     return Builder.CreateSelect(Parts.IsValid, Parts.Entry, Builder.getInt64(0));
                   }}),
      Numbers({.AtOrigin = operandOfRow(2),
               .Recover =
                   [this](unsigned Level, Value *Pointer, IRBuilderBase &Builder) {
                     return hidden(moveAfter(entryOf(Level, Pointer, Builder), Builder), Builder);
                   }}),
      Bytes({.AtOrigin = [](unsigned Level, Value *Pointer,
                            Function &F) { return zeroIf(startsRowOf(Level, Pointer), F); },
             .Step = bytesAddedInRow,
             .Recover =
                 [this](unsigned Level, Value *Pointer, IRBuilderBase &Builder) {
                   const Token Parts = decode(Level, Pointer, Builder);
                   return Builder.CreateSelect(Parts.IsValid, Parts.Offset, Builder.getInt64(Offsets::Elsewhere));
                 },
             .OfOtherObjects = Offsets::Elsewhere}),
      Elements({.AtOrigin =
                    [this](unsigned Array, Value *Pointer, Function &F) {
                      return zeroIf(this->Objects[Array].isLevel() ? startsRowOf(Array, Pointer)
                                                                   : Pointer == this->Values.startOf(Array, F),
                                    F);
                    },
                .Step = std::bind_front(&RowPointers::elementsAdded, this),
                .Recover =
                    [this](unsigned Array, Value *Pointer, IRBuilderBase &Builder) {
                      Value *Offset = moveAfter(offsetIn(Array, Pointer, Builder), Builder);
                      Value *Below = Builder.CreateSelect(
                          Builder.CreateIsNeg(Offset), Builder.getInt64(elementSize(Array) - 1), Builder.getInt64(0));
                      return Builder.CreateSDiv(Builder.CreateSub(Offset, Below), Builder.getInt64(elementSize(Array)));
                    },
                .OfOtherObjects = Offsets::Elsewhere}) {}

uint64_t RowPointers::elementSize(unsigned Array) const {
  const TypeLayout *Element = Objects[Array].held();
  return Element ? std::max<uint64_t>(Element->Size, 1) : 1;
}

Value *RowPointers::elementsAdded(unsigned Array, GEPOperator &GEP, IRBuilderBase &Builder) const {
  const uint64_t Size = elementSize(Array);
  Value *Sum = Builder.getInt64(0);
  for (auto Index = gep_type_begin(GEP); Index != gep_type_end(GEP); ++Index) {
    if (Index.isStruct())
      continue;
    const uint64_t Stride = Index.getSequentialElementStride(functionOf(Builder).getDataLayout());
    if (!movesByElements(Stride, dyn_cast<ConstantInt>(Index.getOperand()), Size))
      continue;
    Value *Count = Builder.CreateSExtOrTrunc(Index.getOperand(), Builder.getInt64Ty());
    Sum = Builder.CreateAdd(Sum, Stride % Size == 0 ? Builder.CreateMul(Count, Builder.getInt64(Stride / Size))
                                                    : Builder.CreateSDiv(Count, Builder.getInt64(Size)));
  }
  return Sum;
}

Value *RowPointers::fact(unsigned Level, RowFact Which, unsigned Plus, IRBuilderBase &Builder) {
  return Values.read(
      {.kind = abi::ValueKind::row_fact, .source = Values.leafOf(Level), .offset = static_cast<unsigned>(Which) + Plus},
      Which == RowFact::column ? static_cast<Type *>(Builder.getPtrTy()) : Builder.getInt64Ty(), functionOf(Builder));
}

Value *RowPointers::column(unsigned Level, Column Which, Value *Entry, IRBuilderBase &Builder) {
  const uint32_t Leaf = Values.leafOf(Level);
  const abi::Level &Record = Values.leaf(Leaf).level;
  if (Which == Column::low && Record.rows != abi::Rows::arrays)
    return Builder.getInt64(0);
  const auto Fact = [&](RowFact Kind) { return fact(Level, Kind, static_cast<unsigned>(Which), Builder); };
  const auto Narrow = [&](Value *Number) { // A GPU multiplies two such numbers in one instruction.
    return Builder.CreateSExt(Builder.CreateTrunc(Number, Builder.getInt32Ty()), Builder.getInt64Ty());
  };
  ColumnRead Read{.Leaf = Leaf, .Which = Which, .Table = Fact(RowFact::column), .Entry = Entry};
  if (Which == Column::low || Which == Column::high) {
    Read.Least = Fact(RowFact::least);
    Read.Most = Fact(RowFact::most);
  }
  if (Record.may_be_regular() && Which == Column::high && Record.rows == abi::Rows::containers)
    Read.IfRegular = Read.Least;
  else if (Record.may_be_regular() && Which == Column::first)
    Read.IfRegular = Builder.CreateMul(Entry, Fact(RowFact::stride));
  else if (Record.may_be_regular() && Which == Column::start)
    Read.IfRegular = Builder.CreateMul(
        Narrow(Entry), Narrow(Builder.CreateMul(Fact(RowFact::stride), Builder.getInt64(elementSize(Level)))));
  return Read.create(Builder);
}

Value *RowPointers::create(unsigned Level, Value *Entry, Value *Number, IRBuilderBase &Builder) {
  return Markers.emplace_back(
      createMarker(Builder, Marker::Row, Builder.getPtrTy(), {Builder.getInt32(Level), Entry, Number}));
}

/// No address of a device's or of the host's has the highest bit set.
Value *RowPointers::tagOf(unsigned Level, IRBuilderBase &Builder) {
  return Builder.getInt64((uint64_t{1} << 63) | (uint64_t{Values.leafOf(Level)} << abi::row_pointer_bits));
}

/// A row's own pointer lies in the middle of the tokens that have its entry.
static Value *middleOfRow(Value *Shift, IRBuilderBase &Builder) {
  return Builder.CreateLShr(Builder.CreateShl(Builder.getInt64(1), Shift), 1);
}

RowPointers::Token RowPointers::decode(unsigned Level, Value *Pointer, IRBuilderBase &Builder) {
  Value *Shift = fact(Level, RowFact::shift, 0, Builder);
  Value *Rest = Builder.CreateSub(addressAsNumber(Pointer, Builder), tagOf(Level, Builder));
  Value *Entry = Builder.CreateLShr(Rest, Shift);
  Value *Start = Builder.CreateAdd(Builder.CreateShl(Entry, Shift), middleOfRow(Shift, Builder));
  return {.IsValid = Builder.CreateICmpULT(Entry, Values.countOf(Values.leafOf(Level), functionOf(Builder))),
          .Entry = Entry,
          .Offset = hidden(Builder.CreateSub(Rest, Start), Builder)};
}

void RowPointers::finish() {
  for (Instruction *Marker : Markers) {
    IRBuilder<> Builder(Marker);
    const unsigned Level = constantArgument(Marker, 0);
    Value *Entry = Marker->getOperand(1);
    Value *Shift = fact(Level, RowFact::shift, 0, Builder);
    Value *Bits = Builder.CreateAdd(Builder.CreateShl(Entry, Shift),
                                    Builder.CreateAdd(tagOf(Level, Builder), middleOfRow(Shift, Builder)));
    if (Objects[Level].Rows != abi::Rows::containers) {
      // Null keeps its value. So does what leads to no row from a union, since that may be a number.
      Value *OnHost = column(Level, Column::host, Entry, Builder);
      Value *IsNoRow = Builder.CreateIsNull(OnHost);
      if (any_of(Values.leaf(Values.leafOf(Level)).level.sources, std::mem_fn(&abi::RowSource::is_in_union)))
        IsNoRow = Builder.CreateICmpEQ(column(Level, Column::low, Entry, Builder),
                                       column(Level, Column::high, Entry, Builder));
      Bits = Builder.CreateSelect(IsNoRow, OnHost, Bits);
    }
    Marker->replaceAllUsesWith(Builder.CreateIntToPtr(Bits, Builder.getPtrTy()));
    Marker->eraseFromParent();
  }
}

Value *RowPointers::entryOf(unsigned Level, Value *Pointer, IRBuilderBase &Builder) {
  return Entries.from(Level, Pointer, functionOf(Builder));
}

Value *RowPointers::offsetIn(unsigned Object, Value *Pointer, IRBuilderBase &Builder) {
  return Objects[Object].isLevel() ? Bytes.from(Object, Pointer, functionOf(Builder))
                                   : Values.offsetIn(Object, Pointer, functionOf(Builder));
}

Value *RowPointers::elementIn(unsigned Array, Value *Pointer, IRBuilderBase &Builder) {
  const bool IsOne = Objects[Array].is(MemoryObject::Kind::Host) || Objects[Array].Rows == abi::Rows::objects;
  return IsOne ? Builder.getInt64(0) : Elements.from(Array, Pointer, functionOf(Builder));
}

/// The elements from one row to the next, as the summary sees them.
Value *RowPointers::pitchOf(unsigned Level, IRBuilderBase &Builder) {
  return Objects[Level].Rows == abi::Rows::objects ? Builder.getInt64(1) : fact(Level, RowFact::pitch, 0, Builder);
}

std::pair<Value *, Value *> RowPointers::numbersIn(unsigned Array, Value *Pointer, IRBuilderBase &Builder) {
  Value *Element = elementIn(Array, Pointer, Builder);
  if (!Objects[Array].isLevel())
    return {Element, Element};
  Value *First = column(Array, Column::first, entryOf(Array, Pointer, Builder), Builder);
  Value *Before = Builder.CreateMul(Numbers.from(Array, Pointer, functionOf(Builder)), pitchOf(Array, Builder));
  return {Builder.CreateAdd(First, Element), Builder.CreateAdd(Before, Element)};
}

Value *RowPointers::isIn(unsigned Level, Value *Pointer, IRBuilderBase &Builder) {
  return Builder.CreateICmpSGT(offsetIn(Level, Pointer, Builder), Builder.getInt64(Offsets::Elsewhere / 2));
}

Value *RowPointers::addressOnHost(unsigned Level, Value *Pointer, IRBuilderBase &Builder) {
  Value *Start = column(Level, Column::host, entryOf(Level, Pointer, Builder), Builder);
  return Builder.CreateAdd(Start, offsetIn(Level, Pointer, Builder));
}

Placing RowPointers::locate(const Access &Use, ArrayRef<Pointee> Targets, Value *Size, IRBuilderBase &Builder) {
  const Pointee &Target = Targets.front();
  const unsigned Level = Target.Object;
  const MemoryObject &Object = Objects[Level];
  const TypeLayout *Element = Object.held(Target.View);
  Value *Pointer = *Use.Pointer;
  Value *Entry = entryOf(Level, Pointer, Builder);
  Value *Offset = offsetIn(Level, Pointer, Builder);
  Value *Unit = Builder.getInt64(Target.View ? Element->Size : elementSize(Level));
  // An object's class is known only if it exists.
  Value *High = Target.View ? Builder.getInt64(1) : column(Level, Column::high, Entry, Builder);
  Value *Low = column(Level, Column::low, Entry, Builder);

  Placing Found{.Bytes = Builder.CreateMul(Builder.CreateSub(High, Low), Unit)};
  const auto IsAlike = [&](const Pointee &Other) { return Other.placeIn(Object) == Target.Anchor; };
  if (Object.Rows == abi::Rows::objects) {
    Value *InObject = Builder.CreateAdd(Offset, Builder.getInt64(Target.Lead));
    Found.IsInside = Builder.CreateAnd(liesWithin(InObject, Size, Unit, Builder), Builder.CreateIsNotNull(High));
  } else if (all_of(Targets, IsAlike) && Element->runs().empty() &&
             Use.constantSize().value_or(UINT64_MAX) <= Element->Size - Target.Anchor) {
    Value *Subscript = elementIn(Level, Pointer, Builder);
    Offset = Builder.CreateAdd(Builder.CreateMul(Subscript, Unit), Builder.getInt64(Target.Anchor));
    Found.IsInside = Object.Rows == abi::Rows::containers ? Builder.CreateICmpULT(Subscript, High)
                                                          : Builder.CreateAnd(Builder.CreateICmpSLE(Low, Subscript),
                                                                              Builder.CreateICmpSLT(Subscript, High));
  } else {
    Found.IsInside = liesWithin(Builder.CreateSub(Offset, Builder.CreateMul(Low, Unit)), Size, Found.Bytes, Builder);
  }
  Found.InRow = Builder.CreateSub(Offset, Builder.CreateMul(Low, Unit));

  const uint32_t Leaf = Values.leafOf(Level);
  Value *Origin =
      Values.read({.kind = abi::ValueKind::address, .source = Leaf}, Builder.getPtrTy(), functionOf(Builder));
  Found.Address =
      Builder.CreatePtrAdd(Builder.CreatePtrAdd(Origin, column(Level, Column::start, Entry, Builder)), Offset);
  Value *Before = Builder.CreateMul(Numbers.from(Level, Pointer, functionOf(Builder)), pitchOf(Level, Builder));
  Found.Offset = Builder.CreateAdd(Builder.CreateMul(Before, Builder.getInt64(Values.leaf(Leaf).element_size)), Offset);
  return Found;
}

} // namespace ferry
