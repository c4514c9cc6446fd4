#include "Kernel/Layout.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace ferry {

using Kind = TypeLayout::Kind;

void TypeLayout::Anatomy::add(const TypeLayout &Type, Atom Place) {
  if (Type.IsLoose && !Place.Loose)
    Place.Loose = &Type;
  if ((Type.IsPlain || Type.IsLoose) && Place.PlainBegin == Place.PlainEnd) {
    Place.PlainBegin = Place.Offset;
    Place.PlainEnd = Place.Offset + Type.Size;
  }
  if (Type.is(Kind::Container)) {
    Place.Container = &Type;
    Place.ContainerOffset = Place.Offset;
  }

  if (Type.is(Kind::Record) || Type.is(Kind::Container)) {
    for (const TypeLayout *Base : Type.VirtualBases)
      VirtualBases.push_back({.Offset = Place.Offset, .Type = Base, .Path = Place.Path, .IsConst = Place.IsConst});
    const size_t First = Atoms.size();
    for (const FieldLayout &Field : Type.Fields) {
      Atom Inner = Place;
      Inner.Offset += Field.Offset;
      Inner.Field = &Field;
      if (!Field.IsBase && Field.Type->is(Kind::Record))
        std::tie(Inner.Whole, Inner.WholeOffset) = std::pair(Field.Type, Inner.Offset);
      if (!Place.Container || Field.Type->is(Kind::Container)) {
        Inner.IsConst |= Field.IsConst;
        Inner.Path += Field.Name.empty() ? "" : "." + Field.Name;
      }
      add(*Field.Type, Inner);
    }
    for (Atom &Member : MutableArrayRef(Atoms).drop_front(Type.LiveTags != 0 ? First : Atoms.size()))
      std::tie(Member.TagOffset, Member.LiveTags) = std::pair(Atoms.back().Offset, Type.LiveTags);
  } else if (Type.is(Kind::Array) && !Type.IsPlain) {
    const uint64_t Stride = Type.Element->Size;
    Runs.push_back({.Offset = Place.Offset, .Stride = Stride, .Count = Type.Size / Stride});
    for (uint64_t Index = 0; Index < Type.Size / Stride; ++Index) {
      Atom Inner = Place;
      Inner.Offset += Index * Stride;
      Inner.Path += "[" + std::to_string(Index) + "]";
      std::tie(Inner.Whole, Inner.WholeOffset) = std::pair(Type.Element, Inner.Offset);
      add(*Type.Element, Inner);
    }
  } else if (Type.Size > 0) {
    Place.Type = &Type;
    Atoms.push_back(std::move(Place));
  }
}

const TypeLayout::Anatomy &TypeLayout::anatomy() const {
  if (!Cached) {
    Cached = std::make_unique<Anatomy>();
    Cached->add(*this, {});
    sort(Cached->Atoms,
         [](const Atom &A, const Atom &B) { return std::pair(A.Offset, A.end()) < std::pair(B.Offset, B.end()); });
  }
  return *Cached;
}

bool TypeLayout::isPolymorphic() const {
  const Atom *First = atomAt(0);
  return First && First->Type->is(Kind::CodePointer) && First->Path.empty() && !First->Whole && is(Kind::Record);
}

bool TypeLayout::isKindOf(const TypeLayout &Base) const {
  // Each file has layouts of its own, so classes are told apart by their names.
  return Name == Base.Name ||
         any_of(Fields, [&](const FieldLayout &Field) { return Field.IsBase && Field.Type->isKindOf(Base); }) ||
         any_of(VirtualBases, [&](const TypeLayout *Way) { return Way->Element->isKindOf(Base); });
}

ArrayRef<Atom> TypeLayout::atoms() const { return anatomy().Atoms; }

ArrayRef<AtomRun> TypeLayout::runs() const { return anatomy().Runs; }

ArrayRef<Atom> TypeLayout::virtualBases() const { return anatomy().VirtualBases; }

const Atom *TypeLayout::virtualBaseAt(uint64_t Offset, int64_t Wanted) const {
  const auto *Found =
      find_if(virtualBases(), [&](const Atom &A) { return A.Offset == Offset && A.Type->Slot == Wanted; });
  return Found == virtualBases().end() ? nullptr : Found;
}

ArrayRef<Atom> TypeLayout::atomsIn(uint64_t Begin, uint64_t End) const {
  return atoms().drop_while([&](const Atom &A) { return A.end() <= Begin; }).take_while([&](const Atom &A) {
    return A.Offset < End;
  });
}

const Atom *TypeLayout::atomAt(uint64_t Offset) const {
  const ArrayRef<Atom> Found = atomsIn(Offset, Offset + 1);
  return Found.empty() ? nullptr : &Found.front();
}

std::vector<uint64_t> TypeLayout::slotsLike(const Atom &Address) const {
  std::vector<uint64_t> Slots = {Address.slot()};
  for (const AtomRun &Run : runs())
    if (const uint64_t Inside = Address.slot() - Run.Offset; Inside < Run.Count * Run.Stride)
      for (const uint64_t Slot : std::exchange(Slots, {}))
        for (uint64_t Element = 0; Element < Run.Count; ++Element)
          Slots.push_back(Slot + ((Element - (Inside / Run.Stride)) * Run.Stride));
  sort(Slots);
  return Slots;
}

uint64_t TypeLayout::paddingBefore(uint64_t End) const {
  uint64_t Used = 0;
  for (const Atom &Member : atomsIn(0, End)) {
    const TypeLayout *Element = Member.Type->is(Kind::Array) ? Member.Type->Element : nullptr;
    Used = std::max(Used, Member.end() - (Element ? Element->paddingBefore(Element->Size) : 0));
  }
  return End - std::min(Used, End);
}

bool TypeLayout::hasTailPaddingAt(uint64_t Offset) const {
  return any_of(Fields, [&](const FieldLayout &Field) {
    const uint64_t Inside = Offset - Field.Offset;
    return Offset > Field.Offset && Inside < Field.Type->Size &&
           (Inside == Field.Type->dataSize() || Field.Type->hasTailPaddingAt(Inside));
  });
}

std::pair<const TypeLayout *, uint64_t> Atom::target() const {
  // A base that is passed by value is a copy, with no derived object around it.
  if (Type->Derived && !(Field && Field->ByValue))
    return {Type->Derived, Type->PlaceInDerived};
  return {Type->Element, 0};
}

bool agree(const Atom &Host, const Atom &Device) {
  if (Host.Offset != Device.Offset || Host.Path != Device.Path || Host.Type->TheKind != Device.Type->TheKind ||
      Host.Type->Size != Device.Type->Size || Host.Type->Fingerprint != Device.Type->Fingerprint ||
      Host.target().second != Device.target().second)
    return false;
  if (!Host.Container || !Device.Container)
    return Host.Container == Device.Container;
  return Host.ContainerOffset == Device.ContainerOffset && Host.Field->Name == Device.Field->Name &&
         Host.Container->Element->Fingerprint == Device.Container->Element->Fingerprint;
}

} // namespace ferry
