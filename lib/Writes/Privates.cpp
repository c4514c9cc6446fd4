#include "Writes/Privates.h"

#include "Memory/Accesses.h"
#include "Memory/Subarrays.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <bitset>
#include <map>
#include <set>

using namespace llvm;

namespace ferry {
namespace {

constexpr uint64_t MaxVariableBytes = 256;
using ByteSet = std::bitset<MaxVariableBytes>;

/// An access to known bytes of a host object.
struct Touch {
  Access Use;
  uint64_t Begin, End;
};

/// Bytes of a host object that accesses treat as one thing: a number, a small struct or a small array.
struct Variable {
  uint64_t Begin = 0, End = 0;
  bool IsOnlyAtKnownPlaces = true; ///< And only in the body, by accesses that can touch nothing else.
  std::vector<Touch> Touches;

  [[nodiscard]] ByteSet bytes(uint64_t From, uint64_t To) const {
    return ~ByteSet() >> (MaxVariableBytes - (To - From)) << (From - Begin);
  }
};

/// Whether an address follows from the root by loads and constant offsets alone, and so can be computed anywhere.
bool followsFromRoot(const Value *Pointer) {
  const auto *I = dyn_cast<Instruction>(Pointer);
  if (!I || isMarker(I, Marker::Variables))
    return I || isa<Argument>(Pointer);
  return (isa<LoadInst, GetElementPtrInst>(I) || isSubarrayMarker(I)) && followsFromRoot(I->getOperand(0)) &&
         all_of(drop_begin(I->operand_values()), IsaPred<Constant>);
}

Value *followAgain(Value *Pointer, IRBuilderBase &Builder) {
  auto *I = dyn_cast<Instruction>(Pointer);
  if (!I)
    return Pointer;
  Instruction *Copy = I->clone();
  if (!isMarker(I, Marker::Variables))
    Copy->setOperand(0, followAgain(I->getOperand(0), Builder));
  return Builder.Insert(Copy);
}

bool isWrittenBeforeRead(const Variable &V, Function &Body) {
  DenseMap<const Instruction *, std::pair<ByteSet, ByteSet>> ReadsAndWrites;
  for (const Touch &T : V.Touches) {
    auto &[Read, Written] = ReadsAndWrites[&T.Use.instruction()];
    (T.Use.Writes ? Written : Read) |= V.bytes(T.Begin, T.End);
  }
  DenseMap<const BasicBlock *, ByteSet> Unwritten; // At the end of each block, on some path.
  for (bool Changed = true; std::exchange(Changed, false);)
    for (const BasicBlock *Block : ReversePostOrderTraversal(&Body)) {
      ByteSet Stale = Block->isEntryBlock() ? ~ByteSet() : ByteSet();
      for (const BasicBlock *From : predecessors(Block))
        Stale |= Unwritten.lookup(From);
      for (const Instruction &I : *Block)
        if (const auto Found = ReadsAndWrites.find(&I); Found != ReadsAndWrites.end()) {
          if ((Stale & Found->second.first).any())
            return false;
          Stale &= ~Found->second.second;
        }
      Changed |= std::exchange(Unwritten[Block], Stale) != Stale;
    }
  return true;
}

/// Whether the kernel treats the bytes as a variable. A write to just some elements of an array is more likely a
/// mistake in a subscript.
bool couldBePrivate(const Variable &V, const MemoryObject &Object) {
  if (!V.IsOnlyAtKnownPlaces || V.End - V.Begin > MaxVariableBytes || Object.IsConst || Object.IsBehindPointer ||
      Object.Name.argument != abi::none)
    return false;
  ByteSet Written;
  for (const Touch &T : V.Touches)
    Written |= T.Use.Writes ? V.bytes(T.Begin, T.End) : ByteSet();
  const auto IsWhole = [&](const Atom &A) {
    return A.Type->is(TypeLayout::Kind::Pointer) && A.Offset == V.Begin && A.end() == V.End &&
           all_of(V.Touches, [](const Touch &T) { return isa<LoadInst, StoreInst>(T.Use.instruction()); });
  };
  return Written == V.bytes(V.Begin, V.End) && all_of(Object.Type->atomsIn(V.Begin, V.End), [&](const Atom &A) {
           return !A.IsConst && !A.Container && (A.Type->IsPlain || IsWhole(A));
         });
}

bool isStoreOfNumber(const Touch &T) {
  const auto *Store = dyn_cast<StoreInst>(&T.Use.instruction());
  const Type *Held = Store ? Store->getValueOperand()->getType() : nullptr;
  return Held && (Held->isIntegerTy() || Held->isFloatingPointTy()) && is_contained({1, 2, 4, 8}, T.End - T.Begin);
}

/// Cuts a variable into words, each of which a write covers whole or not at all. Returns where each begins, and the
/// end.
SmallVector<uint64_t> cutIntoWords(const Variable &V) {
  std::set<uint64_t> Edges;
  for (const Touch &T : V.Touches)
    if (T.Use.Writes)
      Edges.insert({T.Begin, T.End});
  SmallVector<uint64_t> Cuts = {V.Begin};
  for (const uint64_t Edge : Edges)
    while (Cuts.back() < Edge)
      Cuts.push_back(Cuts.back() + MinAlign(Cuts.back(), bit_floor(std::min<uint64_t>(Edge - Cuts.back(), 8))));
  return Cuts;
}

void makePrivate(const Variable &V, const Touch &Known, Align OfObject, Function &Body) {
  IRBuilder<> Builder(&*Body.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const auto CreateLocal = [&](Type *Held, Align Alignment) {
    AllocaInst *Local = IRBuilder<>(&Body.getEntryBlock().front()).CreateAlloca(Held);
    Local->setAlignment(Alignment);
    Value *Generic = Builder.CreatePointerBitCastOrAddrSpaceCast(Local, Builder.getPtrTy());
    // A store of an array would have LLVM split a loop's counter into bytes.
    if (Held->isArrayTy())
      Builder.CreateMemSet(Generic, Builder.getInt8(0), Held->getArrayNumElements(), Alignment);
    else
      Builder.CreateStore(Constant::getNullValue(Held), Generic);
    return Generic;
  };
  const uint64_t Skew = V.Begin % OfObject.value();
  Value *Own = CreateLocal(ArrayType::get(Builder.getInt8Ty(), Skew + V.End - V.Begin), OfObject);
  const auto OwnByte = [&](uint64_t Byte, IRBuilderBase &At) {
    return At.CreatePtrAdd(Own, At.getInt64(Skew + Byte - V.Begin));
  };

  const SmallVector<uint64_t> Cuts = cutIntoWords(V);
  for (const auto &[Begin, End] : zip(Cuts, drop_begin(Cuts))) {
    Value *IsWritten = CreateLocal(Builder.getInt1Ty(), Align(1));
    Type *Held = Builder.getIntNTy(8 * (End - Begin));
    DebugLoc Where;
    for (const Touch &T : V.Touches)
      if (Instruction &Write = T.Use.instruction(); T.Use.Writes && T.Begin <= Begin && End <= T.End) {
        IRBuilder<>(&Write).CreateStore(Builder.getTrue(), IsWritten);
        Where = Write.getDebugLoc();
        // A sum that lived in an integer would not be recognised as one.
        if (isa<StoreInst>(Write) &&
            (getLoadStoreType(&Write)->isPointerTy() || (isStoreOfNumber(T) && T.End - T.Begin == End - Begin)))
          Held = getLoadStoreType(&Write);
      }
    for (Instruction *Exit : map_to_vector(Body, [](BasicBlock &Block) { return Block.getTerminator(); }))
      if (isa<ReturnInst>(Exit)) {
        IRBuilder<> Leaving(Exit);
        Leaving.SetInsertPoint(SplitBlockAndInsertIfThen(Leaving.CreateLoad(Builder.getInt1Ty(), IsWritten),
                                                         Exit->getIterator(), /*Unreachable=*/false));
        Leaving.SetCurrentDebugLocation(Where);
        const Align Alignment = commonAlignment(OfObject, Begin);
        Value *Home =
            Leaving.CreatePtrAdd(followAgain(*Known.Use.Pointer, Leaving), Leaving.getInt64(Begin - Known.Begin));
        StoreInst *Back = Leaving.CreateAlignedStore(
            Leaving.CreateAlignedLoad(Held, OwnByte(Begin, Leaving), Alignment), Home, Alignment);
        for (const StringRef Name : {VariableMetadata, KeptMetadata})
          Back->setMetadata(Name, MDNode::get(Body.getContext(), {}));
      }
  }
  for (const Touch &T : V.Touches) {
    IRBuilder<> At(&T.Use.instruction());
    T.Use.Pointer->set(OwnByte(T.Begin, At));
  }
}

/// For each host object, its variables in the order of their offsets.
std::map<unsigned, std::vector<Variable>> findVariables(const KernelCode &Code, PointsTo &Pointers) {
  std::map<unsigned, std::vector<Variable>> Pieces;
  for (const TracedAccess &Traced : traceAccesses(Code, Pointers))
    for (const Pointee &Target : Traced.Targets) {
      const std::optional<ObjectSlice> Touched = sliceTouched(Pointers.objects(), Traced.Use, Target);
      if (!Touched || Touched->Begin == Touched->End)
        continue;
      const Instruction &I = Traced.Use.instruction();
      Variable Piece{.Begin = Touched->Begin,
                     .End = Touched->End,
                     .IsOnlyAtKnownPlaces = Traced.Targets.size() == 1 && !Touched->Indexed && !Target.IsUnchecked &&
                                            I.getFunction() == Code.Body && !I.isAtomic() && !I.isVolatile() &&
                                            !markerOf(&I),
                     .Touches = {{Traced.Use, Touched->Begin, Touched->End}}};
      for (const Atom &Member : Pointers.object(Target.Object).Type->atomsIn(Touched->Begin, Touched->End)) {
        Piece.Begin = std::min(Piece.Begin, Member.Offset);
        Piece.End = std::max(Piece.End, Member.end());
      }
      Pieces[Target.Object].push_back(std::move(Piece));
    }

  std::map<unsigned, std::vector<Variable>> Variables;
  for (auto &[Object, Some] : Pieces) {
    std::ranges::sort(Some, {}, &Variable::Begin);
    for (std::vector<Variable> &Joined = Variables[Object]; Variable &Piece : Some) {
      if (Joined.empty() || Joined.back().End <= Piece.Begin)
        Joined.push_back({.Begin = Piece.Begin});
      Joined.back().End = std::max(Joined.back().End, Piece.End);
      Joined.back().IsOnlyAtKnownPlaces &= Piece.IsOnlyAtKnownPlaces;
      append_range(Joined.back().Touches, Piece.Touches);
    }
  }
  return Variables;
}

} // namespace

bool makeVariablesPrivate(const KernelSignature &Signature, const KernelCode &Code) {
  const bool HasOneIndex = all_of(ArrayRef(Signature.MostIndices).take_front(Signature.Indices.size()),
                                  [](int64_t Most) { return Most <= 1; });
  if (HasOneIndex || !Signature.Team.empty())
    return false;
  PointsTo Pointers(Signature, Code);
  bool Changed = false;
  for (const auto &[Number, Variables] : findVariables(Code, Pointers))
    for (const Variable &V : Variables) {
      const MemoryObject &Object = Pointers.object(Number);
      if (!couldBePrivate(V, Object) || !isWrittenBeforeRead(V, *Code.Body))
        continue;
      if (all_of(V.Touches, isStoreOfNumber)) {
        for (const Touch &T : V.Touches) {
          Changed |= !T.Use.instruction().hasMetadata(VariableMetadata);
          T.Use.instruction().setMetadata(VariableMetadata, MDNode::get(Code.Body->getContext(), {}));
        }
      } else if (const auto Known = find_if(V.Touches, [](const Touch &T) { return followsFromRoot(*T.Use.Pointer); });
                 Known != V.Touches.end() &&
                 none_of(V.Touches, [](const Touch &T) { return T.Use.instruction().hasMetadata(KeptMetadata); })) {
        makePrivate(V, *Known, Align(Object.Type->Alignment), *Code.Body);
        Changed = true;
      }
    }
  return Changed;
}

} // namespace ferry
