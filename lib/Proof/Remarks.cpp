#include "Proof/Remarks.h"

#include "Flatten/Faults.h"

#include <set>

using namespace llvm;

namespace ferry {

void addRemarks(Kernel &K, const SummarySources &Sources) {
  using enum Remark::Kind;
  const abi::Summary &Summary = K.Plan.summary;
  for (const auto &[Number, Leaf] : enumerate(K.Plan.leaves)) {
    const auto Has = [&](abi::AccessKind Kind) {
      return any_of(Summary.accesses, [&](const abi::Access &A) { return A.leaf == Number && A.kind == Kind; });
    };
    const std::string Name = K.spell(Leaf.name);
    const Remark::Kind Direction = Leaf.accessed ? GoesIn : Stays;
    K.Remarks.push_back({.TheKind = Leaf.written ? ComesBack : Direction, .Subject = Name});
    if (Has(abi::AccessKind::write))
      K.Remarks.push_back({.TheKind = RaceProof, .Subject = Name});
  }

  // A subscript has several checks. One that remains speaks for its line.
  std::set<std::pair<std::string, unsigned>> Explained;
  for (const bool Hoisted : {false, true})
    for (const auto &[Check, Source] : zip(Summary.checks, Sources.Checks)) {
      const abi::FaultSite &Site = K.Plan.faults[Check.fault];
      if (Check.hoisted != Hoisted || !isBoundsFault(Site.kind) || !K.ChecksBounds)
        continue;
      const std::string Name = Site.array.is_empty() ? "" : K.spell(Site.array);
      if (!Explained.insert({Site.file + Name, Site.line}).second || (Name.empty() && Hoisted))
        continue;
      const Remark::Kind Why = Source.DependsOnData ? CheckOnData : CheckUnproved;
      K.Remarks.push_back(
          {.TheKind = Hoisted ? CheckHoisted : Why, .Subject = Name, .Where = K.Files->chainOf(*Source.I)});
    }
  for (const Function *Helper : K.Helpers)
    if (K.ChecksBounds)
      K.Remarks.push_back({.TheKind = CheckInRecursion,
                           .Subject = {},
                           .Where = K.Files->chainOf(*Helper->getEntryBlock().getTerminator())});
}

} // namespace ferry
