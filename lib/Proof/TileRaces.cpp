#include "Proof/TileRaces.h"

#include "Kernel/Divergence.h"
#include "Memory/Accesses.h"
#include "Proof/MemberValues.h"
#include "Target/Target.h"

#include "llvm/ADT/PostOrderIterator.h"

#include <set>

using namespace llvm;

namespace ferry {
namespace {

/// An access that may touch tiles.
struct TileAccess {
  Access Use;
  SmallVector<const Value *, 2> Tiles;
};
using TileAccesses = MapVector<const Instruction *, SmallVector<TileAccess, 1>>;

/// What all members touch when they run an access once.
struct Visit {
  struct Span {
    uint64_t Begin, End;
    size_t Member;
    auto operator<=>(const Span &) const = default;
  };

  const TileAccess *Of;
  std::vector<Span> Spans; ///< In rising order.
  auto operator<=>(const Visit &) const = default;
};

/// Whether two different members touch a byte, one in each list.
bool membersMeet(ArrayRef<Visit::Span> A, ArrayRef<Visit::Span> B) {
  // For each list, the span so far that reaches farthest, and the farthest of another member.
  std::array<std::array<Visit::Span, 2>, 2> Farthest{};
  while (!A.empty() || !B.empty()) {
    const bool IsOfB = A.empty() || (!B.empty() && B.front() < A.front());
    const Visit::Span Next = (IsOfB ? B : A).consume_front();
    if (any_of(Farthest[!IsOfB], [&](const Visit::Span &S) { return S.End > Next.Begin && S.Member != Next.Member; }))
      return true;
    auto &[First, Second] = Farthest[IsOfB];
    if (Next.End > First.End) {
      Second = Next.Member != First.Member ? First : Second;
      First = Next;
    } else if (Next.Member != First.Member && Next.End > Second.End) {
      Second = Next;
    }
  }
  return false;
}

class TeamWalk {
public:
  using Race = std::pair<const Instruction *, const Instruction *>;

  /// A loop is followed exactly for that many rounds. After those, what keeps changing is known less well.
  TeamWalk(Function &Body, const ControlFlow &Flow, ArrayRef<uint32_t> Team, const MatrixUnits &Units,
           const TileAccesses &Accesses, unsigned ExactRounds)
      : Flow(Flow), Parting(Body, Flow), Order(&Body), Accesses(Accesses), ExactRounds(ExactRounds),
        Values(Team, &Units) {
    for (const auto &[I, Uses] : Accesses)
      for (const TileAccess &Own : Uses) {
        need(*Own.Use.Pointer);
        need(Own.Use.Size);
      }
    for (const BasicBlock *Block : Order)
      if (isa<BranchInst, SwitchInst>(Block->getTerminator()))
        need(Block->getTerminator()->getOperand(0));
    Waiting[&Body.getEntryBlock()].Active.assign(Values.members(), true);
    walk(nullptr);
    IsTooLong |= !Found && !Waiting.empty(); // Some jump has led into a loop's middle.
  }

  std::optional<Race> Found;
  bool IsTooLong = false;

private:
  /// The members that may come to a block, and what they bring.
  struct Arrival {
    std::vector<bool> Active;
    std::set<const Visit *> Unordered; ///< Those that no barrier has followed.
    std::map<const PHINode *, MemberValues::List> Phis;
    auto operator<=>(const Arrival &) const = default;
  };

  /// What a phi of a loop's header has been so far.
  struct History {
    std::set<MemberValues::List> Seen;
    MemberValues::List Latest, Least;
  };

  void need(const Value *V) {
    for (SmallVector<const Value *> Pending = {V}; !Pending.empty();)
      if (const auto *I = dyn_cast<Instruction>(Pending.pop_back_val());
          I && MemberValues::follows(*I) && Needed.insert(I).second)
        append_range(Pending, I->operand_values());
  }

  [[nodiscard]] bool isOver() const { return Found || IsTooLong; }

  /// Goes once through a loop's blocks, or through the function's.
  void walk(const Loop *Around) {
    for (const BasicBlock *Block : Order) {
      const Loop *Inner = Flow.Loops.getLoopFor(Block);
      if (isOver() || !Waiting.contains(Block))
        continue;
      if (Inner == Around)
        run(*Block);
      else if (Inner && Inner->getHeader() == Block && Inner->getParentLoop() == Around)
        repeat(*Inner);
    }
  }

  void repeat(const Loop &L) {
    std::map<const PHINode *, History> Histories;
    std::set<Arrival> Seen;
    std::vector<bool> &HasLeft = Leaving[&L] = std::vector<bool>(Values.members());
    std::vector<bool> IsAmbiguous(Values.members());
    for (unsigned Round = 0; Waiting.contains(L.getHeader()) && !isOver(); ++Round) {
      Arrival &Next = Waiting[L.getHeader()];
      for (auto &[Phi, List] : Next.Phis)
        widen(*Phi, List, Histories[Phi], Round >= ExactRounds);
      for (const size_t Rank : seq(Values.members()))
        IsAmbiguous[Rank] = IsAmbiguous[Rank] || (HasLeft[Rank] && Next.Active[Rank]);
      if (Seen.insert(Next).second)
        walk(&L);
      else
        Waiting.erase(L.getHeader());
    }
    // It is not known in which round such a member has left, and so with which values.
    for (const BasicBlock *Block : L.blocks())
      for (const Instruction &I : *Block)
        for (const size_t Rank : seq(Needed.contains(&I) ? Values.members() : 0))
          if (IsAmbiguous[Rank])
            Values.of(&I)[Rank] = {};
  }

  /// Leaves a phi only a few more values to take, so that the rounds come to repeat themselves.
  static void widen(const PHINode &Phi, MemberValues::List &List, History &Past, bool IsDue) {
    if (IsDue && !Past.Seen.contains(List)) {
      if (Past.Least.empty())
        Past.Least = List;
      for (auto [Now, Before, Least] : zip(List, Past.Latest, Past.Least)) {
        const bool Rises = Now.Is != MemberValue::Kind::Unknown && Least.isExact() && Now.Bits >= Least.Bits &&
                           isUInt<30>(Now.Bits) && (Phi.getType()->isIntegerTy(32) || Phi.getType()->isIntegerTy(64));
        if (Now != Before)
          Now = Rises ? MemberValue{MemberValue::Kind::Counter,
                                    Least.Bits + ((Now.Bits - Least.Bits) % MemberValue::Period)}
                      : MemberValue();
      }
    }
    Past.Seen.insert(Past.Latest = List);
  }

  void run(const BasicBlock &Block) {
    Arrival Here = std::move(Waiting.extract(&Block).mapped());
    for (auto &[Phi, List] : Here.Phis)
      for (const size_t Rank : seq(Values.members()))
        if (Here.Active[Rank])
          Values.of(Phi)[Rank] = List[Rank];
    for (const Instruction &I : Block) {
      if (Needed.contains(&I) && !isa<PHINode>(I)) {
        Values.compute(I, Here.Active);
        spend();
      }
      if (isMarker(&I, Marker::Barrier)) {
        Here.Unordered.clear();
        InParts.clear();
      }
      if (const auto *Own = Accesses.find(&I); Own != Accesses.end())
        for (const TileAccess &Use : Own->second)
          visit(Use, Here);
    }
    for (const BasicBlock *Next : SmallSetVector<const BasicBlock *, 4>(from_range, successors(&Block)))
      if (!Flow.isDoomed(Next))
        send(Block, *Next, Here);
  }

  void spend() {
    constexpr uint64_t MostSteps = 100'000'000;
    Steps += Values.members();
    IsTooLong |= Steps > MostSteps;
  }

  void visit(const TileAccess &Use, Arrival &Here) {
    Visit New{.Of = &Use};
    const MemberValues::List &Addresses = Values.of(*Use.Use.Pointer);
    const MemberValues::List &Sizes = Values.of(Use.Use.Size);
    for (const size_t Rank : seq(Values.members()))
      if (Here.Active[Rank] && Addresses[Rank].isExact() && Sizes[Rank].isExact())
        New.Spans.push_back({Addresses[Rank].Bits, Addresses[Rank].Bits + Sizes[Rank].Bits, Rank});
      else if (Here.Active[Rank])
        for (const Value *Tile : Use.Tiles)
          New.Spans.push_back({Values.addressOf(Tile), Values.addressOf(Tile) + MemberValues::BetweenVariables, Rank});
    sort(New.Spans);
    const Visit &Own = *Visits.insert(std::move(New)).first;

    // The sides of a branch that parts the members run at the same time.
    const Instruction &I = Use.Use.instruction();
    Here.Unordered.insert(&Own);
    if (Parting.branchBefore(I.getParent())) {
      InParts.insert(&Own);
      Here.Unordered.insert(InParts.begin(), InParts.end());
    }
    for (const Visit *Other : Here.Unordered) {
      const Instruction &Second = Other->Of->Use.instruction();
      if ((!Use.Use.Writes && !Other->Of->Use.Writes) || (I.isAtomic() && Second.isAtomic()))
        continue;
      spend();
      // Of several, the earliest in the code is reported, since the set's order is that of addresses.
      if (membersMeet(Own.Spans, Other->Spans) &&
          (!Found || (Found->first == &I && comesFirst(Second, *Found->second))))
        Found = {&I, &Second};
    }
  }

  [[nodiscard]] bool comesFirst(const Instruction &A, const Instruction &B) const {
    return Accesses.find(&A) < Accesses.find(&B);
  }

  static bool mayGo(const Instruction &End, MemberValue Condition, const BasicBlock &To) {
    if (!Condition.isExact() || End.getNumSuccessors() == 1)
      return true;
    const auto *Choice = dyn_cast<SwitchInst>(&End);
    if (!Choice)
      return End.getSuccessor(Condition.Bits != 0 ? 0 : 1) == &To;
    return Choice->findCaseValue(ConstantInt::get(cast<IntegerType>(Choice->getCondition()->getType()), Condition.Bits))
               ->getCaseSuccessor() == &To;
  }

  void send(const BasicBlock &From, const BasicBlock &To, const Arrival &Here) {
    const MemberValues::List &Conditions = Values.of(From.getTerminator()->getOperand(0));
    SmallVector<size_t> Going;
    for (const size_t Rank : seq(Values.members()))
      if (Here.Active[Rank] && mayGo(*From.getTerminator(), Conditions[Rank], To))
        Going.push_back(Rank);
    spend();
    if (Going.empty())
      return;
    Arrival &There = Waiting[&To];
    There.Active.resize(Values.members());
    There.Unordered.insert(Here.Unordered.begin(), Here.Unordered.end());
    for (const PHINode &Phi : To.phis()) {
      if (!Needed.contains(&Phi))
        continue;
      const MemberValues::List &Brought = Values.of(Phi.getIncomingValueForBlock(&From));
      MemberValues::List &Joined = There.Phis.try_emplace(&Phi, Values.members()).first->second;
      for (const size_t Rank : Going)
        Joined[Rank] = !There.Active[Rank] || Joined[Rank] == Brought[Rank] ? Brought[Rank] : MemberValue();
    }
    for (const size_t Rank : Going) {
      There.Active[Rank] = true;
      for (const Loop *L = Flow.Loops.getLoopFor(&From); L && !L->contains(&To); L = L->getParentLoop())
        Leaving[L][Rank] = true;
    }
  }

  const ControlFlow &Flow;
  const Divergence Parting;
  const ReversePostOrderTraversal<Function *> Order;
  const TileAccesses &Accesses;
  const unsigned ExactRounds;
  MemberValues Values;
  SmallPtrSet<const Instruction *, 32> Needed;
  std::map<const BasicBlock *, Arrival> Waiting;
  std::map<const Loop *, std::vector<bool>> Leaving; ///< The members that may have left each loop under way.
  std::set<Visit> Visits;
  std::set<const Visit *> InParts; ///< Those since the latest barrier that only some members may make.
  uint64_t Steps = 0;
};

} // namespace

void checkTileRaces(const KernelSignature &Signature, const KernelCode &Code, Findings &Found) {
  const auto IsWritable = [](const GlobalVariable &Tile) { return Tile.hasMetadata(WritableMetadata); };
  if (Signature.Team.empty() || none_of(Code.module().globals(), IsWritable))
    return;
  const ControlFlow Flow(*Code.Body);
  PointsTo Pointers(Signature, Code);
  TileAccesses Accesses;
  for (const TracedAccess &Traced : traceAccesses(Code, Pointers)) {
    TileAccess Own{.Use = Traced.Use};
    for (const Pointee &Target : Traced.Targets)
      if (const auto *Tile = dyn_cast_or_null<GlobalVariable>(Pointers.object(Target.Object).Base);
          Tile && IsWritable(*Tile) && !Target.IsUnchecked)
        Own.Tiles.push_back(Tile);
    if (Own.Tiles.empty())
      continue;
    if (Own.Use.instruction().getFunction() != Code.Body)
      return Found.report(Problem::Limit, Own.Use.instruction(),
                          {"a recursive function uses a tile that members may write"});
    Accesses[&Own.Use.instruction()].push_back(std::move(Own));
  }
  if (Accesses.empty())
    return;

  const auto Prove = [&](const MatrixUnits &Units) {
    std::optional<TeamWalk::Race> Race;
    for (const unsigned ExactRounds : {4, 72, 1100}) {
      const TeamWalk Walk(*Code.Body, Flow, Signature.Team, Units, Accesses, ExactRounds);
      if (!Walk.Found && !Walk.IsTooLong)
        return true;
      if (!Walk.Found)
        break;
      Race = Walk.Found;
    }
    if (Race)
      Found.report(Problem::TileRace, *Race->first, {}, Race->second);
    else
      Found.report(Problem::Limit, *Accesses.front().first,
                   {"its use of tiles is too long or too irregular to be proved"});
    return false;
  };
  const Target &For = targetOf(Code.module());
  if (Prove(MatrixUnits()) && hasMarker(*Code.Body, Marker::Seat) && !For.traits().WithOtherSeats.empty())
    Prove(*For.matrixUnits(For.traits().WithOtherSeats));
}

} // namespace ferry
