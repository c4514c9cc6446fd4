#include "Borrow/State.h"

using namespace clang;

namespace ferry::borrow {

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
    if (!is_contained(After.Known, Fact))
      assume(Fact.first, Fact.second);
}

void Facts::intersect(const Facts &Other) {
  erase_if(Known, [&](const auto &Fact) { return !is_contained(Other.Known, Fact); });
}

void Facts::forget(llvm::function_ref<bool(const Term *)> Which) {
  erase_if(Known, [&](const auto &Fact) { return Which(Fact.first); });
}

bool Facts::absorb(const Facts &Other) {
  const auto Own =
      to_vector<4>(make_filter_range(Known, [&](const auto &Fact) { return !is_contained(Other.Known, Fact); }));
  const size_t OnlyInOther = Other.Known.size() - (Known.size() - Own.size());
  const bool AreOpposites = Own.size() == 1 && OnlyInOther == 1 && Other.truthOf(Own.front().first).has_value();
  if (!Own.empty() && OnlyInOther != 0 && !AreOpposites)
    return false;
  intersect(Other);
  return true;
}

static void makeOne(SmallVectorImpl<Facts> &Ways) {
  for (const Facts &Other : drop_begin(Ways))
    Ways.front().intersect(Other);
  Ways.truncate(1);
}

static void addWay(SmallVectorImpl<Facts> &Ways, Facts New) {
  const auto Absorbed = [&](const Facts &Old) { return New.absorb(Old); };
  for (auto *Old = llvm::find_if(Ways, Absorbed); Old != Ways.end(); Old = find_if(Ways, Absorbed))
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
    erase_if(H.Ways, [&](const Facts &Way) { return Way.truthOf(Condition) == !Truth; });
  erase_if(Holdings, [](const Holding &H) { return H.Ways.empty(); });
  return true;
}

/// Tells the holdings of one side what a merged number is on their paths, so that a flag can stand for a handle.
static void translate(State &Side, const Term *Number, const Term *Merged) {
  if (!Number || Number == Merged)
    return;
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

/// A pointer that walks through an array in a loop gets one target, at an unknown subscript.
static void widen(Value &Result, const Value &Other, const Place *Where, const Junction &At) {
  for (const Place *Target : Other.Targets) {
    if (is_contained(Result.Targets, Target))
      continue;
    const bool Absorbed = any_of(Result.Targets, [&](const Place *&Old) {
      const Place *Both =
          At.Names.generalize(Old, Target, At.Numbers.merged(Where, At.Name, 2), At.Numbers.merged(Where, At.Name, 3));
      Old = Both ? Both : Old;
      return Both != nullptr;
    });
    if (!Absorbed)
      Result.include(Value::at(Target));
  }
}

/// Whether it is an address that is null on neither side, as after `if (!p) p = new T`. A side with no cell still has
/// the initial value.
static bool isNeverNull(const Cell &Joined, std::initializer_list<std::pair<const State *, const Value *>> Sides,
                        const Junction &At) {
  return At.TheKind != Junction::Kind::Loop && !Joined.Held.Targets.empty() &&
         llvm::all_of(Sides, [&](const auto &Side) {
           const Term *Number = Side.second ? Side.second->Number : At.Numbers.initial(Joined.Where);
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
      H.Stale = std::min(H.Stale, Twin->Stale);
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
    if (A && B && Result.Targets.size() > 1 && (A->Targets != B->Targets || A->Choice != B->Choice))
      Result.Choice = At.Numbers.merged(Where, At.Name, 1);
    if (isNeverNull({Where, Result}, {{this, A}, {&Other, B}}, At)) {
      Result.Number = At.Numbers.constant(1);
    } else if (!A || !B || A->Number != B->Number) {
      Result.Number = At.Numbers.merged(Where, At.Name);
      translate(*this, A ? A->Number : nullptr, Result.Number);
      translate(Other, B ? B->Number : nullptr, Result.Number);
    }
    return Result;
  });

  Given.intersect(Other.Given);
  for (Holding &H : Holdings)
    for (Facts &Way : H.Ways)
      Way.adoptLost(OldFacts, Given);
  for (Holding &H : Other.Holdings) {
    for (Facts &Way : H.Ways)
      Way.adoptLost(Other.Given, Given);
    H.Stale = IsLoop ? std::min(H.Stale, At.Name->Birth) : H.Stale;
  }
  joinHoldings(Holdings, std::move(Other.Holdings), At);
  if (!IsLoop)
    return true;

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

void State::rename(const Place *From, const Place *To, Places &Names) {
  if (To->startsWith(From))
    return;
  const auto Renamed = [&](const Place *P) { return P->startsWith(From) ? Names.rebase(P, From, To) : P; };
  const Memory::Cells Moving = Cells.cellsNear(From);
  Cells.erase(From);
  Cells.erase(To);
  for (const Cell &C : Moving)
    if (C.Where->startsWith(From))
      Cells.set(Renamed(C.Where), C.Held);
  for (Cell &C : Cells.cellsPointingInto(From)) {
    C.Held.Targets = C.Held.map(Renamed).Targets;
    Cells.set(C.Where, std::move(C.Held));
  }
  for (Holding &H : Holdings) {
    H.Handle = Renamed(H.Handle);
    H.Target = Renamed(H.Target);
  }
}

} // namespace ferry::borrow
