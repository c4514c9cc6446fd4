#include "Schedule/Variants.h"

#include "Kernel/Columns.h"
#include "Memory/SharedMemory.h"
#include "Target/Effort.h"

using namespace llvm;

namespace ferry {

CompiledVariant::CompiledVariant(std::string Symbol, abi::Assumptions Assumes, uint32_t Cost, const MappedRun &Code)
    : Record{.symbol = std::move(Symbol),
             .assumes = Assumes,
             .mapping = Code.Mapping,
             .indices_per_thread = Code.IndicesPerThread,
             .cost = Cost},
      Run(Code.Run) {}

MappedRun coarsenAndMap(Function &PerIndex, const Scheduling &S, Simplifier &Simplify) {
  return mapPerIndex(
      PerIndex,
      S.usesGrid() && S.Options.Coarsens ? coarsen(PerIndex, /*IsBold=*/S.Shape != nullptr, Simplify) : Lockstep(), S);
}

static MappedRun buildTuned(const Scheduling &S, abi::Assumptions Assumes, Simplifier &Simplify) {
  const Instance In = instantiate(S, Assumes);
  if (S.Shape && S.Shape->Mapping)
    return {.Run = &defineRun(In), .Mapping = *S.Shape->Mapping, .IndicesPerThread = S.Shape->IndicesPerThread};
  if (hasIndependentIndices(S.Plan))
    return coarsenAndMap(definePerIndex(In), S, Simplify);
  if (!S.usesGrid())
    return mapThread(In, abi::Mapping::task_loop);
  if (S.Plan.has_arena()) // The memory may suffice for only some threads.
    return mapThread(In, abi::Mapping::grid_loop);
  if (S.Plan.partial_bytes == 0)
    return mapThread(In, abi::Mapping::grid_cover);

  // A reduction has few blocks, since each leaves a partial result. So its threads loop over the grid.
  constexpr unsigned Batch = 4;
  constexpr unsigned LongestInBatches = 150;
  const bool Batches = S.Options.Coarsens && S.Plan.team.empty() && In.body().getInstructionCount() <= LongestInBatches;
  return mapThread(In, abi::Mapping::grid_loop, Batches ? Batch : 1);
}

/// The cheapest is built first, so that the launch values that it uses lie together at the start of the argument block,
/// in as few lines of a GPU's constant cache as possible.
std::vector<CompiledVariant> buildVariants(const Scheduling &S, size_t Number, Simplifier &Simplify) {
  const std::string Stem = "ferry_kernel_" + std::to_string(Number) + "_";
  std::vector<CompiledVariant> Variants;
  for (const Form &Shape : S.K.Forms) {
    Scheduling Reshaped = S;
    Reshaped.Shape = &Shape;
    const abi::Assumptions Assumes = TunedAssumptions | Shape.OfRows;
    const std::string Symbol = Stem + Shape.Name.str() + (Shape.OfRows == abi::rows_are_regular ? "_regular" : "");
    const uint32_t Cost = std::min<uint32_t>(Variants.size() + 1, TunedCost - 2);
    abi::Schedule &Record =
        Variants.emplace_back(Symbol, Assumes, Cost, buildTuned(Reshaped, Assumes, Simplify)).Record.schedule =
            Shape.Record;
    Record.inputs = S.Arguments.inputsFor(Shape.Inputs);
  }
  if (constexpr abi::Assumptions Assumes = TunedAssumptions | abi::rows_are_regular;
      any_of(S.K.Code.functions(), [](const Function *F) { return gainsByRegularRows(*F); }))
    Variants.emplace_back(Stem + "tuned_regular", Assumes, TunedCost - 1, buildTuned(S, Assumes, Simplify));
  if (none_of(S.K.Forms, std::mem_fn(&Form::SuitsAnyLaunch)))
    Variants.emplace_back(Stem + "tuned", TunedAssumptions, TunedCost, buildTuned(S, TunedAssumptions, Simplify));
  const uint32_t IndicesPerThread = Variants.back().Record.indices_per_thread;
  // A reduction is left out, since this variant might group its terms in another way.
  if (S.K.Signature.IsCalledInPlace && S.Plan.partial_bytes == 0 && S.Plan.leaves.size() > 1)
    Variants.emplace_back(Stem + "in_place", abi::hoisted_checks_pass, 2 * TunedCost,
                          buildTuned(S, abi::hoisted_checks_pass, Simplify));

  // The general variant runs on any grid. It takes that of the tuned one, so that a reduction adds up its terms in the
  // same order whichever of the two runs.
  constexpr uint32_t GeneralCost = 100;
  MappedRun General = mapThread(instantiate(S, 0), S.usesGrid() ? abi::Mapping::grid_loop : abi::Mapping::task_loop);
  General.IndicesPerThread = IndicesPerThread;
  if (!S.usesGrid()) // A GPU also runs this variant for the sake of late values.
    General.Run->addFnAttr(SeldomRunsAttribute);
  Variants.emplace_back(Stem + "general", 0, GeneralCost, General);
  return Variants;
}

void addEntries(Module &M, ArrayRef<CompiledVariant> Variants, abi::Plan &Plan) {
  for (const CompiledVariant &Variant : reverse(Variants)) {
    Plan.variants.insert(Plan.variants.begin(), Variant.Record)->shared_bytes =
        takeSharedMemoryFromLaunch(*Variant.Run);
    targetOf(M).defineEntry(*Variant.Run, Plan, Variant.Record);
    if (Variant.Record.schedule.uses_matrix_units)
      M.getFunction(Variant.Record.symbol)->addFnAttr(MatrixUnitsAttribute);
    if (Variant.Record.reshapes() && Variant.Record.mapping != abi::Mapping::task_loop)
      M.getFunction(Variant.Record.symbol)->addFnAttr(WholeVectorsAttribute);
  }
}

} // namespace ferry
