#include "Borrow/State/State.h"

namespace ferry::borrow {

// These limits keep joins cheap. Beyond them, the checker forgets conditions.
static constexpr size_t MaxFacts = 16;
static constexpr size_t MaxWays = 4;

std::optional<bool> Facts::truthOf(const Term *Condition) const {
  if (Condition->is(Term::Kind::Constant))
    return Condition->Number != 0;
  if (Condition->is(Term::Kind::Not)) {
    const std::optional<bool> Opposite = truthOf(Condition->Left);
    return Opposite ? std::optional(!*Opposite) : std::nullopt;
  }
  for (const auto &[Subject, Truth] : Known)
    if (Subject == Condition)
      return Truth;
  return std::nullopt;
}

void Facts::assume(const Term *Condition, bool Truth) {
  if (Condition->is(Term::Kind::Not))
    return assume(Condition->Left, !Truth);
  if (truthOf(Condition))
    return;
  if (Known.size() == MaxFacts)
    Known.erase(Known.begin());
  Known.emplace_back(Condition, Truth);
}

void Facts::adoptLost(const Facts &Before, const Facts &After) {
  for (const auto &Fact : Before.Known)
    if (!llvm::is_contained(After.Known, Fact))
      assume(Fact.first, Fact.second);
}

void Facts::intersect(const Facts &Other) {
  llvm::erase_if(Known, [&](const auto &Fact) { return !llvm::is_contained(Other.Known, Fact); });
}

void Facts::forget(llvm::function_ref<bool(const Term *)> Which) {
  llvm::erase_if(Known, [&](const auto &Fact) { return Which(Fact.first); });
}

bool Facts::absorb(const Facts &Other) {
  const auto Own = llvm::to_vector<4>(
      llvm::make_filter_range(Known, [&](const auto &Fact) { return !llvm::is_contained(Other.Known, Fact); }));
  const size_t OnlyInOther = Other.Known.size() - (Known.size() - Own.size());
  const bool AreOpposites = Own.size() == 1 && OnlyInOther == 1 && Other.truthOf(Own.front().first).has_value();
  if (!Own.empty() && OnlyInOther != 0 && !AreOpposites)
    return false;
  intersect(Other);
  return true;
}

/// Replaces the ways by one, which has the facts that they all share.
static void makeOne(llvm::SmallVectorImpl<Facts> &Ways) {
  assert(!Ways.empty() && "a holding with no way to it is dropped");
  for (const Facts &Other : llvm::drop_begin(Ways))
    Ways.front().intersect(Other);
  Ways.truncate(1);
}

static void addWay(llvm::SmallVectorImpl<Facts> &Ways, Facts New) {
  const auto Absorbed = [&](const Facts &Old) { return New.absorb(Old); };
  for (auto *Old = llvm::find_if(Ways, Absorbed); Old != Ways.end(); Old = llvm::find_if(Ways, Absorbed))
    Ways.erase(Old);
  Ways.push_back(std::move(New));
  if (Ways.size() > MaxWays)
    makeOne(Ways);
}

bool State::assume(const Term *Condition, bool Truth) {
  if (Given.truthOf(Condition) == !Truth)
    return false;
  Given.assume(Condition, Truth);
  for (Holding &H : Holdings)
    llvm::erase_if(H.Ways, [&](const Facts &Way) { return Way.truthOf(Condition) == !Truth; });
  llvm::erase_if(Holdings, [](const Holding &H) { return H.Ways.empty(); });
  return true;
}

/// At a junction, a cell that holds `Number` on this side comes to hold `Merged`. This tells the side's holdings
/// whether `Merged` is zero on their paths, so that a flag such as `bool on_device` can stand for a handle.
static void translate(State &Side, const Term *Number, const Term *Merged) {
  if (!Number || Number == Merged)
    return;
  // A counter that has gone up since the last iteration is taken not to be zero.
  const bool Counts = Number->is(Term::Kind::Sum) && Number->Left == Merged && Number->Number > 0;
  const std::optional<bool> Always = Counts ? std::optional(true) : Side.Given.truthOf(Number);
  for (Holding &H : Side.Holdings)
    for (Facts &Way : H.Ways) {
      const std::optional<bool> Truth = Always ? Always : Way.truthOf(Number);
      Way.forget([&](const Term *T) { return T == Merged; });
      if (Truth)
        Way.assume(Merged, *Truth);
    }
}

/// Adds the other's pointees at the head of a loop. A pointer that moves through an array would gain one in each
/// iteration, so it gets a single one at an unknown subscript.
static void widen(Value &Result, const Value &Other, const Place *Where, const Junction &At) {
  for (const Place *Pointee : Other.Pointees) {
    if (llvm::is_contained(Result.Pointees, Pointee))
      continue;
    const bool Absorbed = llvm::any_of(Result.Pointees, [&](const Place *&Old) {
      const Place *Both = At.Names.generalize(Old, Pointee, At.Names.Numbers.merged(Where, At.Name, Label::Subscript),
                                              At.Names.Numbers.merged(Where, At.Name, Label::End));
      Old = Both ? Both : Old;
      return Both != nullptr;
    });
    if (!Absorbed)
      Result.include(Value::at(Pointee));
  }
}

/// Whether the joined cell holds an address that is null on neither side, as after `if (!p) p = new T`. A side that has
/// no cell there still has the place's initial value.
static bool isNeverNull(const Cell &Joined, std::initializer_list<std::pair<const State *, const Value *>> Sides,
                        const Junction &At) {
  return At.TheKind != Junction::Kind::Loop && !Joined.Held.Pointees.empty() &&
         llvm::all_of(Sides, [&](const auto &Side) {
           const Term *Number = Side.second ? Side.second->Number : At.Names.Numbers.symbol(Joined.Where);
           return Number && Side.first->Given.truthOf(Number) == true;
         });
}

static void joinHoldings(std::vector<Holding> &Own, std::vector<Holding> Others, const Junction &At) {
  const bool NeedsBoth = At.TheKind == Junction::Kind::Guesses;
  std::vector<Holding> Joined;
  for (Holding &H : Own) {
    const auto Twin = llvm::find_if(Others, [&](const Holding &Other) { return H.isSameAs(Other); });
    if (Twin == Others.end() && NeedsBoth)
      continue;
    if (Twin != Others.end()) {
      H.Forgiven |= Twin->Forgiven;
      H.StaleFrom = std::min(H.StaleFrom, Twin->StaleFrom);
      for (const Facts &Way : Twin->Ways)
        addWay(H.Ways, Way);
      Others.erase(Twin);
    }
    Joined.push_back(std::move(H));
  }
  if (!NeedsBoth)
    llvm::append_range(Joined, Others);
  Own = std::move(Joined);
}

bool State::join(State Other, const Junction &At) {
  const bool IsLoop = At.TheKind == Junction::Kind::Loop;
  const std::vector<Holding> OldHoldings = IsLoop ? Holdings : std::vector<Holding>();
  const Facts OldFacts = Given;

  const bool CellsChanged = Cells.merge(Other.Cells, [&](const Place *Where, const Value *A, const Value *B) {
    Value Result = A ? *A : *B;
    if (A && B && IsLoop)
      widen(Result, *B, Where, At);
    else if (A && B)
      Result.include(*B);
    if (A && B && Result.Pointees.size() > 1 && (A->Pointees != B->Pointees || A->Choice != B->Choice))
      Result.Choice = At.Names.Numbers.merged(Where, At.Name, Label::Choice);
    if (isNeverNull({Where, Result}, {{this, A}, {&Other, B}}, At)) {
      Result.Number = At.Names.Numbers.constant(1);
    } else if (!A || !B || A->Number != B->Number) {
      Result.Number = At.Names.Numbers.merged(Where, At.Name);
      translate(*this, A ? A->Number : nullptr, Result.Number);
      translate(Other, B ? B->Number : nullptr, Result.Number);
    }
    return Result;
  });

  // A fact that is no longer true on all paths is still true on the ways to its own side's holdings.
  Given.intersect(Other.Given);
  for (Holding &H : Holdings)
    for (Facts &Way : H.Ways)
      Way.adoptLost(OldFacts, Given);
  for (Holding &H : Other.Holdings) {
    for (Facts &Way : H.Ways)
      Way.adoptLost(Other.Given, Given);
    H.StaleFrom = IsLoop ? std::min(H.StaleFrom, At.Name->Birth) : H.StaleFrom;
  }
  joinHoldings(Holdings, std::move(Other.Holdings), At);
  if (!IsLoop)
    return true;

  // A fact about a term that the loop's body made says nothing of the next iteration.
  const auto Varies = [&](const Term *T) {
    return T->Birth > At.Name->Birth && (!T->is(Term::Kind::Merged) || T->Left != At.Name);
  };
  Given.forget(Varies);
  for (Holding &H : Holdings) {
    makeOne(H.Ways); // A single way only ever loses facts, so the loop settles.
    H.Ways.front().forget(Varies);
  }
  return CellsChanged || Holdings != OldHoldings || Given != OldFacts;
}

void State::forget(const Place *Root) {
  assert(!Root->Parent && "only a whole object can be started anew");
  Cells.erase(Root);
  llvm::erase_if(Holdings, [&](const Holding &H) { return H.Data->Root == Root || H.Handle->Root == Root; });
}

void State::rename(const Place *From, const Place *To, Places &Names) {
  if (To->startsWith(From)) // An object cannot move into itself.
    return;
  const auto Renamed = [&](const Place *P) { return P->startsWith(From) ? Names.rebase(P, From, To) : P; };
  const CellMap::Cells Moving = Cells.cellsNear(From);
  Cells.erase(From);
  Cells.erase(To);
  for (const Cell &C : Moving)
    if (C.Where->startsWith(From))
      Cells.set(Renamed(C.Where), C.Held);
  for (Cell &C : Cells.cellsPointingInto(From)) {
    C.Held.Pointees = C.Held.map(Renamed).Pointees;
    Cells.set(C.Where, std::move(C.Held));
  }
  for (Holding &H : Holdings) {
    H.Handle = Renamed(H.Handle);
    H.Data = Renamed(H.Data);
  }
}

} // namespace ferry::borrow
