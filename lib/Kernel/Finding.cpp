#include "Kernel/Finding.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace ferry {

/// A call of `F` from a function that is not in `Seen`.
static const Instruction *callerOf(const Function &F, const SmallPtrSetImpl<const Function *> &Seen) {
  for (const User *U : F.users())
    if (const auto *Call = dyn_cast<CallInst>(U); Call && !Seen.contains(Call->getFunction()))
      return Call;
  return nullptr;
}

/// Optimisation leaves some instructions without a line. A neighbour's is the best guess.
static const DILocation *locationNear(const Instruction &I) {
  const auto HasLine = [](const Instruction *Other) { return Other->getDebugLoc() && Other->getDebugLoc().getLine(); };
  for (const Instruction *Next = &I; Next; Next = Next->getNextNode())
    if (HasLine(Next))
      return Next->getDebugLoc();
  for (const Instruction *Previous = &I; Previous; Previous = Previous->getPrevNode())
    if (HasLine(Previous))
      return Previous->getDebugLoc();
  return I.getDebugLoc();
}

CallChain SourceFiles::chainOf(const Instruction &I) const {
  CallChain Chain;
  SmallPtrSet<const Function *, 4> Seen;
  for (const Instruction *At = &I; At; At = callerOf(*At->getFunction(), Seen)) {
    Seen.insert(At->getFunction());
    for (const DILocation *Location = locationNear(*At); Location; Location = Location->getInlinedAt()) {
      const StringRef File = Location->getFilename();
      if (Location->getLine() != 0 && !Ferry.contains(File))
        Chain.push_back({.File = File.str(),
                         .Line = Location->getLine(),
                         .Column = Location->getColumn(),
                         .Function = Location->getScope()->getSubprogram()->getName().str(),
                         .InLibrary = System.contains(File)});
    }
  }
  return Chain;
}

void Findings::report(Problem Kind, const Instruction &At, std::vector<std::string> Arguments,
                      const Instruction *Other) {
  All.push_back({.Kind = Kind,
                 .Arguments = std::move(Arguments),
                 .Where = Files->chainOf(At),
                 .Other = Other ? Files->chainOf(*Other) : CallChain()});
}

const Finding &Findings::mostTelling() const {
  assert(!All.empty() && "the kernel has not been refused");
  return *std::ranges::min_element(All, {}, &Finding::Kind);
}

Problem problemOf(Refusal Why) {
  switch (Why) {
  case Refusal::FunctionPointer:
    return Problem::FunctionPointer;
  case Refusal::NotContiguous:
    return Problem::NotContiguous;
  case Refusal::PackedBits:
    return Problem::PackedBits;
  case Refusal::HoldsAddresses:
    return Problem::HoldsAddresses;
  }
  llvm_unreachable("every refusal is handled");
}

const SourceFrame *userFrame(const CallChain &Chain) {
  for (const SourceFrame &Frame : Chain)
    if (!Frame.InLibrary)
      return &Frame;
  return Chain.empty() ? nullptr : &Chain.back();
}

const SourceFrame *blamedFrame(const CallChain &Chain, bool IsFerrys) {
  const SourceFrame *Frame = userFrame(Chain);
  return Frame && IsFerrys && Frame->InLibrary ? nullptr : Frame;
}

} // namespace ferry
