#include "Memory/Pointee.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;
using Blur = Pointee::Blur;

std::optional<uint64_t> Pointee::placeIn(const MemoryObject &Whole) const {
  if (PastEnd)
    return std::nullopt;
  if (Whole.is(ObjectKind::Host))
    return Offset;
  return Whole.is(ObjectKind::Elements) && Whole.held(View) && Where == Blur::None ? std::optional(Anchor)
                                                                                   : std::nullopt;
}

abi::Member Pointee::memberIn(const MemoryObject &Array, std::optional<uint64_t> Size) const {
  const TypeLayout &Element = *Array.held(View);
  if (Where == Blur::None && Size && *Size <= Element.Size - Anchor)
    return {.begin = Anchor, .end = Anchor + *Size};
  const Atom *Member = Where == Blur::InMember ? Element.atomAt(Anchor) : nullptr;
  return Member ? abi::Member{.begin = Member->Offset, .end = Member->end()} : abi::Member{.end = Element.Size};
}

bool movesByElements(uint64_t Stride, const ConstantInt *Index, uint64_t ElementSize) {
  return ElementSize != 0 && (Stride % ElementSize == 0 ||
                              (Stride == 1 && Index && Index->getSExtValue() % static_cast<int64_t>(ElementSize) == 0));
}

/// The elements of a member array are told apart if they hold addresses, since each leads somewhere else. Returns false
/// unless the address moves through such an array.
static bool advanceInRun(Pointee From, const TypeLayout &Type, uint64_t Place, uint64_t Stride,
                         const ConstantInt *Index, bool IsInElement, SmallVectorImpl<Pointee> &Into) {
  const uint64_t Inside = Place - From.PastEnd;
  for (const AtomRun &Run : Type.runs()) {
    if (Run.Stride != Stride || Inside < Run.Offset || Inside >= Run.Offset + (Run.Count * Stride))
      continue;
    for (uint64_t Element = 0; Element <= Run.Count; ++Element) {
      From.Anchor = Run.Offset + (Element * Stride);
      From.PastEnd = Element == Run.Count;
      if (!IsInElement) {
        From.Offset = From.Anchor;
        From.IsDowncast = From.HasLeft = false;
      }
      if (!Index || From.Anchor == Place + (Index->getSExtValue() * Stride))
        Into.push_back(From);
    }
    return true;
  }
  return false;
}

static void blurFully(Pointee &P) {
  P.Where = Blur::Anywhere;
  P.Anchor = 0;
  P.PastEnd = false;
}

static void moveAnchor(Pointee &P, const MemoryObject &Array, uint64_t Bytes) {
  P.Anchor += Bytes;
  P.PastEnd = false;
  if (!Array.held(P.View) || P.Anchor >= Array.held(P.View)->Size)
    blurFully(P);
}

static void advanceInArray(Pointee From, const MemoryObject &Array, uint64_t Stride, const ConstantInt *Index,
                           SmallVectorImpl<Pointee> &Into) {
  const TypeLayout *Element = Array.held(From.View);
  const Atom *Member = Element ? Element->atomAt(From.Anchor) : nullptr;
  const bool IsCast = Stride == 1 && Index && !Index->getValue().abs().isOne();
  if (!Element || From.Where == Blur::Anywhere) {
    blurFully(From);
    return Into.push_back(From);
  }
  if (!From.View && movesByElements(Stride, Index, Element->Size)) {
    From.HasLeft |= Array.isLevel();
  } else if (From.Where == Blur::None && advanceInRun(From, *Element, From.Anchor, Stride, Index, true, Into)) {
    return;
  } else if (IsCast && From.Where == Blur::None) {
    moveAnchor(From, Array, Index->getSExtValue());
  } else if (Member && Member->Type->is(TypeKind::Array) &&
             (Stride > 1 || (Member->Type->Element->Size == 1 && (From.Where == Blur::InMember || From.Anchor != 0)))) {
    From.Where = Blur::InMember;
    From.Anchor = Member->Offset;
  } else {
    blurFully(From);
  }
  Into.push_back(From);
}

/// Moves a pointer by `Index` elements of `Stride` bytes, or by a varying number of them if `Index` is null.
static void advance(Pointee From, const MemoryObject &Object, uint64_t Stride, const ConstantInt *Index,
                    SmallVectorImpl<Pointee> &Into) {
  if (Index && Index->isZero()) {
    Into.push_back(From);
    return;
  }
  std::optional<int64_t> Moved;
  if (int64_t Bytes = 0; From.Offset && Index &&
                         !MulOverflow(Index->getSExtValue(), static_cast<int64_t>(Stride), Bytes) &&
                         !AddOverflow(*From.Offset, Bytes, Bytes))
    Moved = Bytes;

  if (Object.is(ObjectKind::Elements)) {
    From.Offset = Moved;
    return advanceInArray(From, Object, Stride, Index, Into);
  }
  From.HasLeft |= Object.is(ObjectKind::Host) && Object.isPointee() && Stride >= Object.Type->Size;
  if (Object.is(ObjectKind::Host) && From.Offset) {
    if (advanceInRun(From, *Object.Type, *From.Offset, Stride, Index, /*IsInElement=*/false, Into))
      return;
    // Casts to a base class, and the pieces of a copy, reach other members by counting bytes.
    const Atom *Member = Object.Type->atomAt(From.Anchor);
    const uint64_t At = Moved.value_or(-1);
    const bool IsInArray = Member && Member->Type->is(TypeKind::Array);
    const bool CountsBytes = Stride == 1 && (!IsInArray || Member->Type->Element->Size > 1);
    From.IsDowncast |= CountsBytes && Moved.value_or(0) < 0 && Object.Type->is(TypeKind::Record);
    if (At > Object.Type->Size)
      Moved.reset();
    else if (Stride == 1 &&
             (!IsInArray || At > Member->end() || (CountsBytes && (At == Member->end() || At < Member->Offset))))
      From.Anchor = At;
  }
  From.Offset = Moved;
  Into.push_back(From);
}

SmallVector<Pointee, 2> displace(const Pointee &Start, const MemoryObject &Object, const GEPOperator &GEP,
                                 const DataLayout &Layout) {
  SmallVector<Pointee, 2> Current = {Start};
  for (auto Index = gep_type_begin(GEP); Index != gep_type_end(GEP); ++Index) {
    const auto *Known = dyn_cast<ConstantInt>(Index.getOperand());
    SmallVector<Pointee, 2> Next;
    for (Pointee P : Current) {
      StructType *Struct = Index.getStructTypeOrNull();
      if (!Struct) {
        advance(P, Object, Index.getSequentialElementStride(Layout), Known, Next);
        continue;
      }
      if (P.PastEnd)
        continue;
      const uint64_t Field = Layout.getStructLayout(Struct)->getElementOffset(Known->getZExtValue());
      if (const uint64_t From = P.Offset.value_or(-1); Object.is(ObjectKind::Host) && From < Object.Type->Size)
        P.IsDowncast |= From + Field >= Object.Type->Size;
      if (const TypeLayout *Held = Object.isLevel() && P.Where == Blur::None ? Object.held(P.View) : nullptr)
        P.IsDowncast |= Held->isPolymorphic() && P.Anchor + Field >= Held->dataSize();
      if (P.Offset)
        *P.Offset += static_cast<int64_t>(Field);
      if (const uint64_t At = P.Offset.value_or(-1); Object.is(ObjectKind::Host) && At <= Object.Type->Size)
        P.Anchor = At;
      else if (Object.is(ObjectKind::Host))
        P.Offset.reset();
      else if (Object.is(ObjectKind::Elements) && P.Where == Blur::None)
        moveAnchor(P, Object, Field);
      Next.push_back(P);
    }
    Current = std::move(Next);
  }
  return Current;
}

} // namespace ferry
