#include "Target/Effort.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"

#include <array>

using namespace llvm;

namespace ferry {

static bool isLong(const Function &F) {
  constexpr unsigned MaxInstructions = 4000;
  return F.getInstructionCount() > MaxInstructions;
}

static bool hasManyAccesses(const Function &F) {
  constexpr long MaxAccesses = 400;
  return count_if(instructions(F), [](const Instruction &I) { return I.mayReadOrWriteMemory(); }) > MaxAccesses;
}

/// So many branches are nearly always the checks of a general variant, which seldom runs, so little speed is lost.
static bool hasManyBranches(const Function &F) {
  constexpr size_t MaxBlocks = 400;
  return F.size() > MaxBlocks;
}

static bool isWorthRunning(StringRef Pass, const Function &F) {
  // The optimiser identifies a pass by the name of its class, and the back end by its command-line name.
  static constexpr auto QuadraticInLength = std::to_array<StringRef>(
      {"LoopVectorizePass", "SLPVectorizerPass", "twoaddressinstruction", "early-machinelicm", "codegenprepare"});
  static constexpr auto QuadraticInAccesses =
      std::to_array<StringRef>({"LoopVectorizePass", "LoopLoadEliminationPass", "slsr", "gvn"});
  static constexpr auto QuadraticInBranches =
      std::to_array<StringRef>({"InstCombinePass", "IndVarSimplifyPass", "CorrelatedValuePropagationPass",
                                "codegenprepare", "load-store-vectorizer", "nary-reassociate"});
  static constexpr auto CopyingLoops =
      std::to_array<StringRef>({"SimpleLoopUnswitchPass", "LoopVectorizePass", "LoopUnrollPass"});
  if (is_contained(CopyingLoops, Pass) && F.hasFnAttribute(SeldomRunsAttribute))
    return false;
  if (Pass == "VectorCombinePass" && F.hasFnAttribute(WholeVectorsAttribute))
    return false;
  return !(is_contained(QuadraticInBranches, Pass) && hasManyBranches(F)) &&
         !(is_contained(QuadraticInLength, Pass) && isLong(F)) &&
         !(is_contained(QuadraticInAccesses, Pass) && hasManyAccesses(F));
}

void limitEffort(PassInstrumentationCallbacks &Callbacks) {
  Callbacks.registerShouldRunOptionalPassCallback([](StringRef Pass, const Any &Unit) {
    if (const auto *const *Inner = any_cast<const Loop *>(&Unit))
      return isWorthRunning(Pass, *(*Inner)->getHeader()->getParent());
    const auto *const *F = any_cast<const Function *>(&Unit);
    return !F || isWorthRunning(Pass, **F);
  });
}

EffortGate::EffortGate(const Module &M) : M(M), Previous(M.getContext().getOptPassGate()) {
  M.getContext().setOptPassGate(*this);
}

EffortGate::~EffortGate() { M.getContext().setOptPassGate(Previous); }

bool EffortGate::shouldRunPass(StringRef Pass, StringRef Unit) const {
  const Function *F = Unit.consume_front("function (") ? M.getFunction(Unit.drop_back()) : nullptr;
  return !F || isWorthRunning(Pass, *F);
}

} // namespace ferry
