#include "Loops/KeptRows.h"

using namespace llvm;

namespace ferry {

std::vector<KeptRow> findKeptRows(const Nest &Code, ArrayRef<CountedLoop> Loops) {
  struct Candidate {
    std::tuple<uint32_t, Type *, Polynomial, Polynomial> Key;
    SmallVector<std::pair<const Touch *, const CountedLoop *>> Uses;
  };
  std::vector<Candidate> Candidates;
  for (const CountedLoop &Counted : Loops) {
    const Fetches Ahead(Code, Counted);
    for (const Touch &T : Code.touchesIn(*Counted.L)) {
      const auto *Store = dyn_cast<StoreInst>(T.I);
      const bool IsPlainStore =
          Store && Store->isSimple() && T.Leaf != abi::none && isNumber(T) && Code.isInEachRound(T.block(), *Counted.L);
      if (!IsPlainStore && none_of(Ahead.Loads, [&](const Fetch &F) { return F.Load.I == T.I; }))
        continue;
      const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), *Counted.L);
      if (!Along || Along->Stride == Polynomial())
        continue;
      const decltype(Candidate::Key) Key = {T.Leaf, getLoadStoreType(T.I), Along->Stride, Along->Rest};
      const auto Known = find_if(Candidates, [&](const Candidate &C) { return C.Key == Key; });
      (Known != Candidates.end() ? *Known : Candidates.emplace_back(Key)).Uses.emplace_back(&T, &Counted);
    }
  }

  std::vector<KeptRow> Rows;
  for (const auto &[Key, Uses] : Candidates) {
    KeptRow Row{.Leaf = std::get<0>(Key), .IsDense = std::get<2>(Key) == Polynomial::of(Uses.front().first->Size)};
    bool IsSound = Uses.front().second != Uses.back().second;
    for (const auto &[T, Counted] : Uses) {
      Row.Accesses.push_back(T->I);
      Row.Lasts.push_back(Counted->Last);
      if (!T->Writes || Row.Store)
        continue;
      Row.Store = T->I;
      Row.Round = Counted->Round;
      IsSound &= Row.Address.add(T->Pointer, [&](Instruction &I) {
        if (&I == Row.Round)
          return Slice::Given;
        return Slice::isHarmless(I) ? Slice::Repeat : Slice::Refuse;
      });
    }
    // Nothing else may use an array that is written, since memory and registers then differ for a while.
    if (IsSound && none_of(Code.Touches, [&](const Touch &T) {
          return T.Leaf == Row.Leaf && T.Where == Memory::Written && !is_contained(Row.Accesses, T.I);
        }))
      Rows.push_back(std::move(Row));
  }
  return Rows;
}

} // namespace ferry
