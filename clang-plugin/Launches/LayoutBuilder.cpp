#include "Launches/LayoutBuilder.h"

#include "Launches/WholeClass.h"
#include "Reporter.h"

#include "clang/AST/RecordLayout.h"
#include "clang/AST/VTableBuilder.h"
#include "clang/Sema/Sema.h"

#include "llvm/ADT/StableHashing.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry {

using Kind = TypeLayout::Kind;

/// A limit for arrays whose elements hold addresses. Each element is a path of its own, so a long one is refused.
static constexpr uint64_t MaxElementsWithAddresses = 256;

static constexpr unsigned MaxNesting = 500;
static constexpr unsigned MaxMembers = 250'000;

static void refuse(TypeLayout &Layout, Refusal Why) {
  Layout.TheKind = Kind::Refused;
  Layout.Why = Why;
  Layout.IsPlain = false;
  Layout.Fields.clear();
}

/// The private names of the standard library, or of Ferry, mean nothing to a user.
static bool isInternal(const FieldDecl &Field, ASTContext &Context) {
  return (Field.getName().starts_with("_") && Context.getSourceManager().isInSystemHeader(Field.getLocation())) ||
         (Field.getAccess() == AS_private && Field.getParent()->getDeclContext()->Equals(ferryNamespace(Context, {})));
}

static QualType firstTemplateArgument(const CXXRecordDecl &Class) {
  return cast<ClassTemplateSpecializationDecl>(Class).getTemplateArgs()[0].getAsType();
}

LayoutBuilder::LayoutBuilder(Sema &Semantics, LayoutStore &Store)
    : Semantics(Semantics), Context(Semantics.getASTContext()), Store(Store) {}

const TypeLayout &LayoutBuilder::layoutOf(QualType Type) {
  Qualifiers Unused;
  Type = Context.getUnqualifiedArrayType(Type.getCanonicalType(), Unused);
  if (const TypeLayout *Layout = Known.lookup(Type))
    return *Layout;
  TypeLayout &Layout = Store.emplace_back();
  Known[Type] = &Layout;
  Types[&Layout] = Type;
  Layout.Name = Type.getAsString(Context.getPrintingPolicy());
  Layout.IsPlain = false; // A type that is met again while it is being described reaches itself through an address.
  const bool IsTooDeep = Nesting == MaxNesting;
  if (!IsTooDeep) {
    const llvm::SaveAndRestore Deeper(Nesting, Nesting + 1);
    Unfinished.insert(&Layout);
    describe(Type, Layout);
    Unfinished.erase(&Layout);
  }
  const bool IsTooLarge = IsTooDeep || countMembers(Layout) > MaxMembers;
  if (IsTooLarge && IsBehindPointer) { // It matters only if a kernel goes there.
    refuse(Layout, Refusal::HoldsAddresses);
    Members[&Layout] = 1;
  } else if (IsTooLarge) {
    const TagDecl *Declared = Context.getBaseElementType(Type.getNonReferenceType())->getAsTagDecl();
    if (Reporter Report(Context.getDiagnostics()); !Report.failed())
      Report.error(Message::TypeLimit, Declared ? Declared->getLocation() : SourceLocation(), {}, !IsTooDeep,
                   IsTooDeep ? MaxNesting : MaxMembers);
    // From here on the type counts as a number, so that it costs no more time and causes no further errors.
    Layout.TheKind = Kind::Scalar;
    Layout.IsPlain = true;
    Layout.Fields.clear();
    Members[&Layout] = 1;
  }
  return Layout;
}

uint64_t LayoutBuilder::countMembers(const TypeLayout &Layout) {
  uint64_t Count = Layout.Fields.empty() ? 1 : 0;
  for (const FieldLayout &Field : Layout.Fields)
    Count += Members.lookup_or(Field.Type, 1);
  if (Layout.is(Kind::Array) && !Layout.IsPlain)
    Count = Members.lookup_or(Layout.Element, 1) * (Layout.Size / Layout.Element->Size);
  return Members[&Layout] = Count;
}

const TypeLayout &LayoutBuilder::referenceTo(QualType Target) {
  return layoutOf(Context.getLValueReferenceType(Target));
}

void LayoutBuilder::describeTarget(QualType Target, TypeLayout &Reference) {
  Reference.Element = &layoutOf(Target);
  // A reference to a long array whose elements hold addresses counts as a pointer to the first.
  const TypeLayout *Array = Reference.Element;
  while (Array->Fields.size() == 1 && Array->Fields.front().Type->Size == Array->Size)
    Array = Array->Fields.front().Type;
  if (Array->is(Kind::Refused) && Array->Element) {
    Reference.TheKind = Kind::Pointer;
    Reference.Element = Array->Element;
    return;
  }
  const CXXRecordDecl *Class = Target->getAsCXXRecordDecl();
  if (!Class)
    return;
  if (const auto [Whole, Place] = wholeAround(*Class); Whole != Class) {
    Reference.Derived = &layoutOf(Context.getCanonicalTagType(Whole));
    Reference.PlaceInDerived = Place;
  }
}

void LayoutBuilder::describe(QualType Type, TypeLayout &Layout) {
  if (Type->isReferenceType()) {
    Layout.TheKind = Kind::Reference;
    Layout.Size = Layout.Alignment = Context.getTypeSizeInChars(Context.VoidPtrTy).getQuantity();
    const QualType Target = Type->getPointeeType();
    Layout.ElementIsConst = Target.isConstant(Context);
    if (Target->isFunctionType())
      Layout.TheKind = Kind::CodePointer;
    else if (Target->isIncompleteType() || !Target->isConstantSizeType())
      Layout.TheKind = Kind::Pointer; // The type does not say how much there is.
    else
      describeTarget(Target, Layout);
    return;
  }
  if (Type->isIncompleteType()) { // An array of no given length, at the end of a struct.
    Layout.IsPlain = true;
    return;
  }
  Layout.Size = Context.getTypeSizeInChars(Type).getQuantity();
  Layout.Alignment = Context.getTypeAlignInChars(Type).getQuantity();

  if (Type->isMemberFunctionPointerType()) {
    refuse(Layout, Refusal::FunctionPointer);
  } else if (Type->isFunctionPointerType()) {
    Layout.TheKind = Kind::CodePointer;
  } else if (Type->isPointerType()) {
    Layout.TheKind = Kind::Pointer;
    Layout.ElementIsConst = Type->getPointeeType().isConstant(Context);
    Pointers.emplace_back(&Layout, Type->getPointeeType());
  } else if (const ConstantArrayType *Array = Context.getAsConstantArrayType(Type)) {
    Layout.TheKind = Kind::Array;
    Layout.Element = &layoutOf(Array->getElementType());
    Layout.IsPlain = Layout.Element->IsPlain;
    Layout.Fingerprint = llvm::stable_hash_combine(Layout.Element->Fingerprint, Layout.Size);
    if (!Layout.IsPlain && Array->getZExtSize() > MaxElementsWithAddresses)
      refuse(Layout, Refusal::HoldsAddresses);
  } else if (const CXXRecordDecl *Class = Type->getAsCXXRecordDecl()) {
    describeClass(*Class, Layout);
  } else {
    Layout.IsPlain = true;
    Layout.Fingerprint =
        llvm::stable_hash_combine(llvm::xxh3_64bits(Type->isBuiltinType() ? Layout.Name : ""), Layout.Size);
  }
}

/// Both standard libraries end these types with a flag, or with the number of the alternative.
uint64_t LayoutBuilder::liveTagsOf(const ClassTemplateSpecializationDecl &Class) {
  const TemplateArgument &Held = Class.getTemplateArgs()[0];
  if (Held.getKind() != TemplateArgument::Pack)
    return 2;
  uint64_t Tags = 0;
  if (Held.pack_size() <= 64)
    for (const auto &[Number, Alternative] : llvm::enumerate(Held.pack_elements()))
      Tags |= uint64_t{!layoutOf(Alternative.getAsType()).IsPlain} << Number;
  return Tags;
}

void LayoutBuilder::describeClass(const CXXRecordDecl &Class, TypeLayout &Layout) {
  if (isStd(Class, {"vector"}) && firstTemplateArgument(Class)->isBooleanType())
    return refuse(Layout, Refusal::PackedBits);
  if (isStd(Class, {"function"}))
    return refuse(Layout, Refusal::FunctionPointer);
  if (isStd(Class, {"deque", "list", "forward_list", "map", "multimap", "set", "multiset", "unordered_map",
                    "unordered_multimap", "unordered_set", "unordered_multiset", "any"}))
    return refuse(Layout, Refusal::NotContiguous);

  Layout.TheKind = Kind::Record;
  if (isStd(Class, {"reference_wrapper"})) {
    Layout.Fields.push_back({.Type = &referenceTo(firstTemplateArgument(Class))});
    return;
  }
  describeFields(Class, /*IsWhole=*/Class.hasAttr<FinalAttr>(), Layout);
  Layout.IsPlain = llvm::all_of(Layout.Fields, [](const FieldLayout &Field) { return Field.Type->IsPlain; });
  Layout.Fingerprint = Layout.Size;
  for (const FieldLayout &Field : Layout.Fields)
    Layout.Fingerprint = llvm::stable_hash_combine(Layout.Fingerprint, llvm::xxh3_64bits(Field.Name), Field.Offset,
                                                   Field.Type->Fingerprint);

  if (!Layout.IsPlain && isStd(Class, {"optional", "variant"}))
    Layout.LiveTags = liveTagsOf(cast<ClassTemplateSpecializationDecl>(Class));

  if (Class.isUnion() && !Layout.IsPlain) {
    describeUnion(Layout);
  } else if (Class.isUnion()) {
    Layout.TheKind = Kind::Scalar;
    Layout.Fields.clear();
  } else if (!Layout.IsPlain && !Class.isLambda()) {
    describeContainer(Class, Layout);
  }
}

/// Adds the offset of each address in a type, with what it points to, or `void` where two members disagree. Returns
/// false if the type is not described yet.
bool LayoutBuilder::findPointers(const TypeLayout &Type, uint64_t Offset, std::map<uint64_t, QualType> &Found) const {
  if (Unfinished.contains(&Type))
    return false;
  if (Type.is(Kind::Array) && !Type.IsPlain)
    return llvm::all_of(llvm::seq(Type.Size / Type.Element->Size), [&](uint64_t Position) {
      return findPointers(*Type.Element, Offset + (Position * Type.Element->Size), Found);
    });
  if (Type.isAddress() && !Type.is(Kind::ElementCount) && !Type.is(Kind::CodePointer) && Types.contains(&Type)) {
    const QualType Target = Types.lookup(&Type)->getPointeeType();
    if (const auto [Known, IsNew] = Found.try_emplace(Offset, Target); !IsNew && Known->second != Target)
      Known->second = Context.VoidTy;
  }
  return Type.IsPlain || llvm::all_of(Type.Fields, [&](const FieldLayout &Field) {
           return findPointers(*Field.Type, Offset + Field.Offset, Found);
         });
}

/// Nothing says which member of a union is alive. So wherever one has an address, the union has a raw pointer, which
/// does no harm unless the kernel follows it. The rest is bytes.
void LayoutBuilder::describeUnion(TypeLayout &Layout) {
  std::map<uint64_t, QualType> Found;
  if (!llvm::all_of(std::exchange(Layout.Fields, {}),
                    [&](const FieldLayout &Field) { return findPointers(*Field.Type, 0, Found); }))
    return refuse(Layout, Refusal::HoldsAddresses);
  uint64_t End = 0;
  const auto AddBytesUpTo = [&](uint64_t Offset) {
    if (End < Offset)
      Layout.Fields.push_back(
          {.Offset = End,
           .Type = &layoutOf(Context.getConstantArrayType(Context.UnsignedCharTy, llvm::APInt(64, Offset - End),
                                                          nullptr, ArraySizeModifier::Normal, 0))});
  };
  for (const auto &[Offset, Target] : Found)
    if (End <= Offset) {
      AddBytesUpTo(Offset);
      End = Offset +
            Layout.Fields.emplace_back(FieldLayout{.Offset = Offset, .Type = &layoutOf(Context.getPointerType(Target))})
                .Type->Size;
    }
  AddBytesUpTo(Layout.Size);
  Layout.IsLoose = true;
}

void LayoutBuilder::describePointees() {
  const llvm::SaveAndRestore Behind(IsBehindPointer, true);
  while (!Pointers.empty()) {
    const auto [Pointer, Target] = Pointers.back();
    Pointers.pop_back();
    if (!Target->isIncompleteType() && Target->isConstantSizeType())
      Pointer->Element = &layoutOf(Target);
  }
}

const TypeLayout &LayoutBuilder::bitField(const FieldDecl &Field, uint64_t BitOffset) {
  TypeLayout &Bits = Store.emplace_back();
  Bits.Name = Field.getType().getAsString(Context.getPrintingPolicy());
  Bits.Size = llvm::divideCeil((BitOffset % 8) + Field.getBitWidthValue(), 8);
  Bits.Fingerprint = llvm::stable_hash_combine(BitOffset % 8, Field.getBitWidthValue());
  return Bits;
}

void LayoutBuilder::describeFields(const CXXRecordDecl &Class, bool IsWhole, TypeLayout &Layout) {
  const ASTRecordLayout &Record = Context.getASTRecordLayout(&Class);
  Layout.TailPadding = Layout.Size - (Class.isEmpty() ? 0 : Record.getDataSize().getQuantity());
  if (Record.hasOwnVFPtr() || Record.isPrimaryBaseVirtual()) {
    TypeLayout &Table = Store.emplace_back();
    Table.Name = Layout.Name;
    Table.Size = Context.getTypeSizeInChars(Context.VoidPtrTy).getQuantity();
    Table.TheKind = Kind::CodePointer;
    Table.IsPlain = false;
    Layout.Fields.push_back({.Type = &Table});
  }
  for (const CXXBaseSpecifier &Base : Class.bases())
    if (const CXXRecordDecl *Parent = Base.getType()->getAsCXXRecordDecl(); !Base.isVirtual() && !Parent->isEmpty())
      Layout.Fields.push_back({.Offset = static_cast<uint64_t>(Record.getBaseClassOffset(Parent).getQuantity()),
                               .Type = &layoutOf(Base.getType()),
                               .IsBase = true});
  for (const CXXBaseSpecifier &Base : Class.vbases()) {
    const CXXRecordDecl *Parent = Base.getType()->getAsCXXRecordDecl();
    TypeLayout &Link = Store.emplace_back();
    Link.TheKind = Kind::VirtualBase;
    Link.Slot = cast<ItaniumVTableContext>(Context.getVTableContext())
                    ->getVirtualBaseOffsetOffset(&Class, Parent)
                    .getQuantity();
    Link.Element = &layoutOf(Base.getType());
    Layout.VirtualBases.push_back(&Link);
    // Where the whole object's class is known, code finds a virtual base without the table.
    if (IsWhole && !Parent->isEmpty())
      Layout.Fields.push_back({.Offset = static_cast<uint64_t>(Record.getVBaseClassOffset(Parent).getQuantity()),
                               .Type = Link.Element,
                               .IsBase = true});
  }

  const LambdaCapture *Capture = Class.isLambda() ? Class.captures_begin() : nullptr;
  for (const FieldDecl *Field : Class.fields()) {
    const uint64_t BitOffset = Record.getFieldOffset(Field->getFieldIndex());
    FieldLayout Member{.Name = Field->getName().str(),
                       .Offset = BitOffset / 8,
                       .IsConst = Field->getType().isConstant(Context) && !Capture};
    if (Capture && Capture->capturesVariable())
      Member.Name = Capture->getCapturedVar()->getName();
    else if (isInternal(*Field, Context))
      Member.Name.clear();

    if (Capture && Capture->getCaptureKind() == LCK_This)
      Member.Type = &referenceTo(Field->getType()->getPointeeType());
    else
      Member.Type = Field->isBitField() ? &bitField(*Field, BitOffset) : &layoutOf(Field->getType());
    if (!Field->isZeroSize(Context) && !Field->isUnnamedBitField())
      Layout.Fields.push_back(std::move(Member));
    if (Capture)
      ++Capture;
  }
}

} // namespace ferry
