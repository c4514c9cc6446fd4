#include "Writes/SharedWrites.h"

#include "Writes/Collisions.h"
#include "Writes/Reductions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <deque>

using namespace llvm;

namespace ferry {
namespace {

/// Updates that are rewritten together or not at all: all those of one address, in one way.
struct Group {
  enum class Way : uint8_t { Atomic, Flag, Reduced, LastWins };
  Way How;
  Reduction Updates;
  bool IsWanted = false, IsRefused = false;

  [[nodiscard]] const Update &first() const { return *Updates.front(); }
};

class WriteSharer {
public:
  WriteSharer(Kernel &K, SharingRules Rules, ArrayRef<uint32_t> Leaves) : K(K), Rules(Rules), Flow(*K.Code.Body) {
    for (const uint32_t Leaf : Leaves)
      append_range(Updates, findUpdates(K, Flow, Leaf));
    SmallPtrSet<const StoreInst *, 4> Companions;
    for (const Update &U : Updates)
      Companions.insert_range(U.Companions);
    for (const Update &U : Updates)
      if (!Companions.contains(U.Stores.front()))
        addToGroup(U);
    for (Group &G : Groups)
      judge(G);
    refuseMixedAddresses();
  }

  /// Takes note of two accesses that collide. Either may be null if it has turned out not to happen.
  void collide(const Value *First, const Value *Second, bool IsOnData) {
    if (!First || !Second)
      return;
    const Member A = Members.lookup(First);
    const Member B = Members.lookup(Second);
    for (Group *G : {A.In, B.In})
      if (G)
        (A.Operation == B.Operation && (Rules.IncludesData || !IsOnData) ? G->IsWanted : G->IsRefused) = true;
    Pairs.emplace_back(A.In, B.In);
  }

  std::vector<WriteReport> rewrite(Flattener &Flatten, const SourceFiles &Files) {
    spreadRefusals();
    std::vector<WriteReport> Reports;
    std::vector<Reduction> Reductions;
    SmallVector<const Group *> Others;
    for (const Group &G : Groups) {
      if (!G.IsWanted || G.IsRefused)
        continue;
      Reports.push_back({.Became = remarkOn(G),
                         .Leaf = markerOf(*G.first().Stores.front()).leaf(),
                         .Where = Files.chainOf(*G.first().Stores.front())});
      const bool IsReduced = G.How == Group::Way::Reduced || (G.How == Group::Way::LastWins && !isWrittenByAll(G));
      if (IsReduced)
        Reductions.push_back(G.Updates);
      else
        Others.push_back(&G);
      for (const Update *U : G.Updates)
        for (Instruction *I : U->accesses())
          if (IsReduced || G.How != Group::Way::LastWins)
            markerOf(*I).setKind(IsReduced ? abi::AccessKind::kept : abi::AccessKind::update,
                                 Members.lookup(markerOf(*I).Call).Operation);
    }
    for (const Reduction &Some : Reductions)
      for_each(Some, std::mem_fn(&Update::refuseNans));
    buildReductions(K, Reductions, Flatten);
    for (const Group *G : Others)
      for (const Update *U : G->Updates)
        G->How == Group::Way::LastWins ? leaveToLastIndex(*U->Stores.front()) : makeAtomic(*U);
    return Reports;
  }

private:
  /// What an access belongs to. The operation is 0 if that is nothing.
  struct Member {
    Group *In = nullptr;
    uint32_t Operation = 0;
  };

  /// A group that collides with a refused one cannot be made safe either.
  void spreadRefusals() {
    for (bool Spreads = true; std::exchange(Spreads, false);)
      for (const auto &[A, B] : Pairs)
        if (A && B && A->IsRefused != B->IsRefused)
          Spreads = A->IsRefused = B->IsRefused = true;
  }

  [[nodiscard]] static Announcement markerOf(Instruction &I) { return {cast<CallInst>(I.getPrevNode())}; }
  [[nodiscard]] bool isSame(Value *A, Value *B) const { return isSameValue(A, B, K.Arguments); }

  void addToGroup(const Update &U) {
    const auto Known = find_if(Groups, [&](const Group &G) { return isSame(G.first().address(), U.address()); });
    (Known != Groups.end() ? *Known : Groups.emplace_back()).Updates.push_back(&U);
  }

  [[nodiscard]] bool haveSameCompanions(const Update &A, const Update &B) const {
    return std::ranges::is_permutation(A.Companions, B.Companions, [&](StoreInst *One, StoreInst *Other) {
      return isSame(One->getPointerOperand(), Other->getPointerOperand()) &&
             getLoadStoreType(One) == getLoadStoreType(Other);
    });
  }

  [[nodiscard]] std::optional<Group::Way> wayFor(const Group &G) const {
    const Update &First = G.first();
    const bool IsVariable = isUniform(First.address()) && K.Signature.Team.empty();
    if (!all_of(G.Updates, [&](const Update *U) { return U->Op == First.Op && haveSameCompanions(*U, First); }) ||
        (First.Op.rounds() && !Rules.ReordersSums) || (!IsVariable && !First.Companions.empty()))
      return std::nullopt;
    if (!First.Op.is(Operation::Kind::Assign))
      return IsVariable ? Group::Way::Reduced : Group::Way::Atomic;
    const auto AllStores = [&](const auto &Test) {
      return all_of(G.Updates, [&](const Update *U) { return Test(*U->Stores.front()); });
    };
    const bool IsPrivate =
        IsVariable && AllStores([](StoreInst &Store) { return Store.hasMetadata(VariableMetadata); });
    Value *Stored = First.Stores.front()->getValueOperand();
    if (!(IsPrivate && (isWrittenByAll(G) || First.Stores.front()->hasMetadata(KeptMetadata))) && isUniform(Stored) &&
        AllStores([&](StoreInst &Store) { return isSame(Store.getValueOperand(), Stored); }))
      return Group::Way::Flag;
    return IsPrivate ? std::optional(Group::Way::LastWins) : std::nullopt;
  }

  /// Accesses commute if they have the same operation, and agree on the value or the address that goes with it.
  uint32_t numberFor(const Operation &Op, Value *Particular) {
    const auto Known = find_if(Operations, [&](const auto &Some) {
      return Some.first == Op &&
             (Some.second && Particular ? isSame(Some.second, Particular) : Some.second == Particular);
    });
    if (Known != Operations.end())
      return Known - Operations.begin() + 1;
    Operations.emplace_back(Op, Particular);
    return Operations.size();
  }

  void judge(Group &G) {
    const std::optional<Group::Way> How = wayFor(G);
    if (!How)
      return;
    G.How = *How;
    for (const Update *U : G.Updates)
      for (Instruction *I : U->accesses()) {
        Value *Particular = nullptr;
        if (G.How == Group::Way::Flag)
          Particular = I->getOperand(0);
        else if (G.How == Group::Way::LastWins || !U->Companions.empty())
          Particular = getLoadStorePointerOperand(I);
        Members[markerOf(*I).Call] = {.In = &G, .Operation = numberFor(U->Op, Particular)};
      }
  }

  /// The summary leaves out a read of what the same index has written, so no collision would show it.
  void refuseMixedAddresses() {
    SmallVector<Instruction *> Plain;
    SmallVector<std::pair<Instruction *, Group *>> Shared;
    for (Instruction &I : instructions(*K.Code.Body))
      if (const std::optional<Announcement> Marker = Announcement::of(I, K.Arguments);
          Marker && isa<LoadInst, StoreInst>(I)) {
        if (Group *G = Members.lookup(Marker->Call).In)
          Shared.emplace_back(&I, G);
        else if (K.Arguments.Leaves[Marker->leaf()].written)
          Plain.push_back(&I);
      }
    for (const auto &[I, G] : Shared)
      G->IsRefused |= any_of(Plain, [&](Instruction *Other) {
        return isSame(getLoadStorePointerOperand(I), getLoadStorePointerOperand(Other));
      });
  }

  [[nodiscard]] bool isWrittenByAll(const Group &G) const {
    return any_of(G.Updates, [&](const Update *U) {
      return Flow.PostDominators.dominates(U->Stores.front()->getParent(), &K.Code.Body->getEntryBlock());
    });
  }

  static Remark::Kind remarkOn(const Group &G) {
    using enum Remark::Kind;
    if (G.How == Group::Way::Atomic)
      return G.first().Op.rounds() ? AtomicSum : Atomic;
    if (G.How == Group::Way::Reduced)
      return G.first().Op.rounds() ? ReducedSum : Reduced;
    return G.How == Group::Way::Flag ? Flag : Private;
  }

  void leaveToLastIndex(StoreInst &Store) {
    Instruction *Marker = markerOf(Store).Call;
    IRBuilder<> Builder(Marker);
    Instruction *End = SplitBlockAndInsertIfThen(isLastIndex(K, Builder), Marker->getIterator(), /*Unreachable=*/false);
    Marker->moveBefore(End->getIterator());
    Store.moveBefore(End->getIterator());
  }

  static void makeAtomic(const Update &U) {
    U.refuseNans();
    for (LoadInst *Old : U.Loads)
      if (U.Branches) { // An older value lets too many through, which does no harm.
        Old->setAtomic(AtomicOrdering::Monotonic);
      } else {
        Old->replaceAllUsesWith(U.Op.identity());
        Old->eraseFromParent();
      }
    for (StoreInst *Store : U.Stores)
      U.Op.applyAtomically(*Store);
  }

  Kernel &K;
  SharingRules Rules;
  const ControlFlow Flow;
  std::deque<Update> Updates;
  std::deque<Group> Groups;
  DenseMap<const Value *, Member> Members; ///< By marker.
  std::vector<std::pair<Operation, Value *>> Operations;
  std::vector<std::pair<Group *, Group *>> Pairs;
};

} // namespace

std::vector<WriteReport> shareWrites(Kernel &K, const SummarySources &Sources, ArrayRef<prover::Collision> Collisions,
                                     SharingRules Rules, Flattener &Flatten, const SourceFiles &Files) {
  const SmallVector<uint32_t> Leaves = leavesOf(K, Collisions);
  const auto Markers = map_to_vector(Sources.Accesses, [](const auto &Source) { return WeakVH(Source.I); });
  for (const uint32_t Leaf : Leaves)
    separateUpdates(K, Leaf);

  WriteSharer Sharer(K, Rules, Leaves);
  for (const auto &[First, Second] : Collisions)
    Sharer.collide(Markers[First], Markers[Second],
                   Sources.Accesses[First].DependsOnData || Sources.Accesses[Second].DependsOnData);
  return Sharer.rewrite(Flatten, Files);
}

} // namespace ferry
