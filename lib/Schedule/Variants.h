// The variants that a kernel is compiled into. Each trades generality for speed in its own way, and the runtime picks
// the cheapest one that suits a launch.
#pragma once

#include "Kernel/Simplify.h"
#include "Schedule/Mapping.h"

namespace ferry {

/// What the tuned variant assumes and costs. A fused entry does the same.
inline constexpr abi::Assumptions TunedAssumptions = abi::hoisted_checks_pass | abi::no_written_aliases;
inline constexpr uint32_t TunedCost = 10;

struct CompiledVariant {
  abi::Variant Record;
  llvm::Function *Run;

  CompiledVariant(std::string Symbol, abi::Assumptions Assumes, uint32_t Cost, const MappedRun &Code);
};

/// Builds each variant of the kernel, cheapest first. The last one runs any launch. `Number` is the kernel's place in
/// its module.
std::vector<CompiledVariant> buildVariants(const Scheduling &S, size_t Number, Simplifier &Simplify);

/// Defines the variants' entries, and lists them in the plan, whose argument block must be complete.
void addEntries(llvm::Module &M, llvm::ArrayRef<CompiledVariant> Variants, abi::Plan &Plan);

/// Maps a per-index function onto threads, and gives a thread several indices where that pays.
MappedRun coarsenAndMap(llvm::Function &PerIndex, const Scheduling &S, Simplifier &Simplify);

} // namespace ferry
