#include "Proof/Remarks.h"

#include "Kernel/Checks.h"

#include <set>

using namespace llvm;

namespace ferry {

std::vector<Remark> explainKernel(const Kernel &K, const SummarySources &Sources, const SourceFiles &Files,
                                  bool ChecksBounds) {
  std::vector<Remark> Remarks;
  using enum Remark::Kind;
  const abi::Summary &Summary = K.Summary.Record;
  for (const auto &[Number, Leaf] : enumerate(K.Arguments.Leaves)) {
    const auto Has = [&](abi::AccessKind Kind) {
      return any_of(Summary.accesses, [&](const abi::Access &A) { return A.leaf == Number && A.kind == Kind; });
    };
    const std::string Name = K.Signature.spell(Leaf.name);
    const Remark::Kind Direction = Leaf.accessed ? GoesIn : Stays;
    Remarks.push_back({.TheKind = Leaf.written ? ComesBack : Direction, .Subject = Name});
    if (Has(abi::AccessKind::write))
      Remarks.push_back({.TheKind = RaceProof, .Subject = Name});
  }

  if (!ChecksBounds)
    return Remarks;

  // A subscript has several checks, and gets one remark. If any of them remains in the kernel, the remark says so.
  std::set<std::pair<std::string, unsigned>> Explained;
  for (const bool Hoisted : {false, true})
    for (const auto &[Check, Source] : zip(Summary.checks, Sources.Checks)) {
      const abi::FaultSite &Site = K.Faults[Check.fault];
      if (Check.hoisted != Hoisted || !isBoundsFault(Site.kind))
        continue;
      const std::string Name = Site.array.is_empty() ? "" : K.Signature.spell(Site.array);
      if (!Explained.insert({Site.file + Name, Site.line}).second || (Name.empty() && Hoisted))
        continue;
      const Remark::Kind Why = Source.DependsOnData ? CheckOnData : CheckUnproved;
      Remarks.push_back({.TheKind = Hoisted ? CheckHoisted : Why, .Subject = Name, .Where = Files.chainOf(*Source.I)});
    }
  for (const Function *Helper : K.Code.Helpers)
    Remarks.push_back(
        {.TheKind = CheckInRecursion, .Subject = {}, .Where = Files.chainOf(*Helper->getEntryBlock().getTerminator())});
  return Remarks;
}

} // namespace ferry
