#include "Schedule/Variants.h"

#include <array>

using namespace llvm;

namespace ferry {

CompiledVariant::CompiledVariant(std::string Symbol, abi::Assumptions Assumes, uint32_t Cost,
                                 std::optional<MappedRun> Code)
    : Record{.symbol = std::move(Symbol), .assumes = Assumes, .cost = Cost} {
  if (!Code)
    return;
  Run = Code->Run;
  Record.mapping = Code->Mapping;
  Record.indices_per_thread = Code->IndicesPerThread;
}

MappedRun coarsenAndMap(Function &PerIndex, const Scheduling &S, Simplifier &Simplify) {
  return mapPerIndex(PerIndex, S.usesGrid() && S.Options.Coarsens ? coarsen(PerIndex, Simplify) : Lockstep(), S);
}

static std::optional<MappedRun> buildTuned(const Scheduling &S, abi::Assumptions Assumes, Simplifier &Simplify) {
  const Instance In = instantiate(S, Assumes);
  if (hasIndependentIndices(S.Plan))
    return coarsenAndMap(definePerIndex(In), S, Simplify);
  if (!S.usesGrid())
    return mapThread(In, abi::Mapping::task_loop);
  if (S.Plan.partial_bytes == 0)
    return mapThread(In, abi::Mapping::grid_cover);

  // A reduction has few blocks, since each leaves a partial result. So its threads loop over the grid.
  constexpr unsigned Batch = 4;
  constexpr unsigned LongestInBatches = 150;
  const bool Batches = S.Options.Coarsens && S.Plan.team.empty() && In.body().getInstructionCount() <= LongestInBatches;
  return mapThread(In, abi::Mapping::grid_loop, Batches ? Batch : 1);
}

static std::optional<MappedRun> buildGeneral(const Scheduling &S, abi::Assumptions Assumes, Simplifier & /*Simplify*/) {
  return mapThread(instantiate(S, Assumes), S.usesGrid() ? abi::Mapping::grid_loop : abi::Mapping::task_loop);
}

namespace {

struct VariantRecipe {
  StringLiteral Name; ///< The end of the entry's symbol.
  abi::Assumptions Assumes;
  uint32_t Cost;
  /// Returns nothing if the variant does not suit the kernel.
  std::optional<MappedRun> (*Build)(const Scheduling &, abi::Assumptions, Simplifier &);
};

} // namespace

/// To add a variant, add a line here. The cheapest is built first, so that the launch values that it uses lie together
/// at the start of the argument block, in as few lines of a GPU's constant cache as possible.
static constexpr std::array Recipes = {
    VariantRecipe{.Name = "tuned", .Assumes = TunedAssumptions, .Cost = TunedCost, .Build = buildTuned},
    VariantRecipe{.Name = "general", .Assumes = 0, .Cost = 100, .Build = buildGeneral},
};
static_assert(std::ranges::is_sorted(Recipes, {}, &VariantRecipe::Cost));

std::vector<CompiledVariant> buildVariants(const Scheduling &S, size_t Number, Simplifier &Simplify) {
  std::vector<CompiledVariant> Variants;
  Variants.reserve(Recipes.size());
  for (const VariantRecipe &Recipe : Recipes)
    Variants.emplace_back(("ferry_kernel_" + Twine(Number) + "_" + Recipe.Name).str(), Recipe.Assumes, Recipe.Cost,
                          Recipe.Build(S, Recipe.Assumes, Simplify));

  abi::Variant &General = Variants.back().Record;
  assert(Variants.back().Run && General.assumes == 0 && General.mapping != abi::Mapping::grid_cover &&
         "the last variant must run any launch");
  // The general variant runs on any grid. It takes that of the variant before it, so that a reduction adds up its terms
  // in the same order whichever of the two runs.
  General.indices_per_thread = Variants[Variants.size() - 2].Record.indices_per_thread;
  return Variants;
}

void addEntries(Module &M, ArrayRef<CompiledVariant> Variants, abi::Plan &Plan) {
  for (const CompiledVariant &Variant : reverse(Variants)) {
    Function *Run = Variant.Run;
    if (Run) {
      Plan.variants.insert(Plan.variants.begin(), Variant.Record);
    } else {
      Run = &declareRun(M);
      ReturnInst::Create(M.getContext(), BasicBlock::Create(M.getContext(), "", Run));
    }
    targetOf(M).defineEntry(*Run, Plan, Variant.Record);
  }
}

} // namespace ferry
