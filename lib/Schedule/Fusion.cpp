#include "Schedule/Fusion.h"

#include "Kernel/Checks.h"
#include "Kernel/Markers.h"
#include "Schedule/Variants.h"

#include "prover/prover.hpp"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

/// The joint summary must list every access. Atomic updates and output of different launches must stay in order.
static bool isFusible(const ScheduledKernel &Part) {
  return hasIndependentIndices(Part.Plan) && !Part.Proved->Arguments.HasUncheckedAccess && Part.Plan.formats.empty() &&
         !Part.Plan.has_levels() && none_of(Part.Plan.summary.accesses, [](const abi::Access &A) {
           return abi::is_atomic(A.kind) || A.operation != 0 || A.is_inspected;
         });
}

/// Only the first part may fault. A fault ends a thread's work, so one in a later part would leave earlier launches
/// unfinished, although they are correct.
static bool tunedVariantCanFault(const Kernel &K) {
  return any_of(instructions(*K.Code.Body), [](Instruction &I) {
    if (!isFaultReport(I))
      return false;
    const auto IsHoisted = [](BasicBlock *Tester) {
      return Tester->getTerminator()->hasMetadata(HoistedMetadata) &&
             count_if(successors(Tester), [](BasicBlock *Next) { return reportIn(*Next) != nullptr; }) == 1;
    };
    return I.getParent()->isEntryBlock() || !reportIn(*I.getParent()) ||
           !all_of(predecessors(I.getParent()), IsHoisted);
  });
}

/// Appends a part's summary to the joint one. `Arrays` gives the joint leaf for each of the part's, and the part's
/// argument block starts at `Offset`. Its checks are left out, since the runtime proves each part on its own as well.
static void appendSummary(abi::Summary &Whole, const abi::Summary &Part, ArrayRef<uint32_t> Arrays, uint64_t Offset) {
  const auto Nodes = static_cast<uint32_t>(Whole.nodes.size());
  for (abi::Node Node : Part.nodes) {
    const std::array Operands = {&Node.a, &Node.b, &Node.c};
    for (uint32_t *Operand : ArrayRef(Operands).take_front(abi::operand_count(Node.op)))
      *Operand += Nodes;
    if (Node.op == abi::Op::input)
      Node.number += std::ssize(Whole.inputs);
    Whole.nodes.push_back(Node);
  }
  for (const abi::Input &Input : Part.inputs)
    Whole.inputs.push_back({.position = Offset + Input.position, .bytes = Input.bytes});

  using enum abi::Step::Kind;
  int Depth = 0;
  for (abi::Step Step : Part.steps) {
    if (Step.kind == check)
      continue;
    if (Step.kind == condition) {
      Step.item += Nodes;
    } else if (Step.kind == loop) {
      abi::Loop &Loop = Whole.loops.emplace_back(Part.loops[Step.item]);
      Loop.counter += Nodes;
      for (uint32_t &Test : Loop.tests)
        Test += Nodes;
      Step.item = Whole.loops.size() - 1;
    } else if (Step.kind == access) {
      const abi::Access &Own = Part.accesses[Step.item];
      Whole.accesses.push_back(
          {.kind = Own.kind, .leaf = Arrays[Own.leaf], .offset = Own.offset + Nodes, .size = Own.size + Nodes});
      Step.item = Whole.accesses.size() - 1;
    }
    Depth += (Step.kind == condition || Step.kind == loop) - (Step.kind == leave);
    Whole.steps.push_back(Step);
  }
  Whole.steps.insert(Whole.steps.end(), Depth, {.kind = leave});
}

/// Whether the parts race in a made-up launch, in which every array is large and every other input is `Number`.
static bool collidesInSample(const abi::Plan &Whole, ArrayRef<abi::ValueKind> Kinds, int64_t Number) {
  const auto Inputs = map_to_vector(
      Kinds, [&](abi::ValueKind Kind) { return Kind == abi::ValueKind::count ? int64_t{1} << 30 : Number; });
  const abi::Domain Domain{.begin = {4, 4, 4}, .end = {8, 8, 8}};
  return !prover::prove({.summary = Whole.summary, .domain = Domain, .rank = Whole.indices.size(), .inputs = Inputs})
              .collisions.empty();
}

namespace {

class Fuser {
public:
  Fuser(ArrayRef<ScheduledKernel> Kernels, ArrayRef<abi::CallSite> Sites) : Kernels(Kernels), Sites(Sites) {}

  /// Returns nothing if the launches cannot be fused.
  [[nodiscard]] std::optional<abi::Fusion> plan(const SiteRun &Run) const {
    abi::Fusion Planned{.sites = Run};
    abi::Plan &Whole = Planned.plan;
    Whole.indices = kernelAt(Run.front()).Plan.indices;
    StringMap<uint32_t> ArrayNamed;
    std::vector<abi::ValueKind> Inputs;
    for (const uint32_t Site : Run) {
      const ScheduledKernel &Part = kernelAt(Site);
      if (!isFusible(Part) || Part.Plan.indices.size() != Whole.indices.size() ||
          (Site != Run.front() && tunedVariantCanFault(*Part.Proved)))
        return std::nullopt;
      for (const abi::Leaf &Leaf : Part.Plan.leaves) {
        const uint32_t Array =
            ArrayNamed.try_emplace(Leaf.name.spell(Sites[Site].arguments), ArrayNamed.size()).first->second;
        Whole.leaves.resize(ArrayNamed.size());
        Whole.leaves[Array].written |= Leaf.written;
        Planned.arrays.push_back(Array);
      }
      appendSummary(Whole.summary, Part.Plan.summary, ArrayRef(Planned.arrays).take_back(Part.Plan.leaves.size()),
                    Whole.block_size);
      for (const unsigned Input : Part.Proved->Summary.Inputs)
        Inputs.push_back(Part.Arguments.record(Input).kind);
      Whole.may_be_linked = Part.Plan.may_be_linked && (Site == Run.front() || Whole.may_be_linked);
      Whole.block_size += Part.Plan.block_size;
      Whole.name += (Whole.name.empty() ? "" : " + ") + Part.Plan.name;
    }
    // Parts that race both with inputs that look like pitches and with inputs that look like offsets are unlikely ever
    // to fuse, so their entry would only take time to compile.
    if (Whole.block_size > targetOf(kernelAt(Run.front()).Proved->Code.module()).traits().MostDirectBytes ||
        (collidesInSample(Whole, Inputs, 67) && collidesInSample(Whole, Inputs, 0)))
      return std::nullopt;
    return Planned;
  }

  /// The fused entry's argument block is those of the parts, end to end. It takes its shape from the first part's.
  [[nodiscard]] MappedRun build(const abi::Fusion &Planned, const ScheduleOptions &Options,
                                Simplifier &Simplify) const {
    const ScheduledKernel &First = kernelAt(Planned.sites.front());
    ArgumentBlock Arguments = First.Arguments;
    const Scheduling S{*First.Proved, First.Plan, Arguments, Options};
    Function &PerIndex = declarePerIndex(S.module());
    callParts(PerIndex, Planned, Options);
    return coarsenAndMap(PerIndex, S, Simplify);
  }

private:
  [[nodiscard]] const ScheduledKernel &kernelAt(uint32_t Site) const { return Kernels[Sites[Site].plan]; }

  void callParts(Function &PerIndex, const abi::Fusion &Planned, const ScheduleOptions &Options) const {
    IRBuilder<> Builder(BasicBlock::Create(PerIndex.getContext(), "", &PerIndex));
    DenseMap<uint32_t, int64_t> FirstAddress; // For each array, where the whole block first has its address.
    ArrayRef<uint32_t> Numbers = Planned.arrays;
    int64_t Offset = 0;
    for (const uint32_t Site : Planned.sites) {
      const ScheduledKernel &Part = kernelAt(Site);
      std::vector<ArrayFacts> Arrays;
      for (const uint32_t Number : Numbers.take_front(Part.Plan.leaves.size()))
        Arrays.push_back({.Number = Number, .IsWritten = Planned.plan.leaves[Number].written});
      Numbers = Numbers.drop_front(Part.Plan.leaves.size());
      // All parts read an array's address from the same place. The optimiser then sees that it is the same array, and
      // keeps in registers what an earlier part has loaded or stored.
      for (const abi::Value &Record : Part.Plan.values)
        if (Record.kind == abi::ValueKind::address && Part.Plan.leaves[Record.source].accessed) {
          ArrayFacts &Facts = Arrays[Record.source];
          Facts.AddressAt = FirstAddress.try_emplace(Facts.Number, Offset + Record.position).first->second - Offset;
        }

      auto Passed = to_vector_of<Value *>(make_pointer_range(PerIndex.args()));
      Passed.front() = Builder.CreateInBoundsPtrAdd(Passed.front(), Builder.getInt64(Offset));
      ArgumentBlock Arguments = Part.Arguments;
      const Scheduling S{*Part.Proved, Part.Plan, Arguments, Options};
      Builder.CreateCall(&definePerIndex(instantiate(S, TunedAssumptions, std::move(Arrays))), Passed);
      Offset += Part.Plan.block_size;
    }
    Builder.CreateRetVoid();
  }

  ArrayRef<ScheduledKernel> Kernels;
  ArrayRef<abi::CallSite> Sites;
};

} // namespace

std::vector<SiteRun> chooseFusions(ArrayRef<ScheduledKernel> Kernels, ArrayRef<abi::CallSite> Sites,
                                   ArrayRef<SiteRun> Sequences) {
  constexpr size_t MostParts = 12;
  const Fuser Fuse(Kernels, Sites);
  std::vector<SiteRun> Pieces;
  for (const SiteRun &Sequence : Sequences) {
    Pieces.emplace_back();
    for (const uint32_t Site : Sequence) {
      Pieces.back().push_back(Site);
      if (Pieces.back().size() > 1 && (Pieces.back().size() > MostParts || !Fuse.plan(Pieces.back()))) {
        Pieces.back().pop_back();
        Pieces.push_back({Site});
      }
    }
  }
  erase_if(Pieces, [](const SiteRun &Piece) { return Piece.size() < 2; });
  return Pieces;
}

std::vector<abi::Fusion> fuseKernels(Module &M, ArrayRef<ScheduledKernel> Kernels, ArrayRef<abi::CallSite> Sites,
                                     ArrayRef<SiteRun> Chosen, const ScheduleOptions &Options) {
  const Fuser Fuse(Kernels, Sites);
  Simplifier Simplify;
  std::vector<abi::Fusion> Fusions;
  for (const auto &[Number, Run] : enumerate(Chosen)) {
    assert(Run.size() > 1 && "a fusion has several parts");
    abi::Fusion &Planned =
        Fusions.emplace_back(Fuse.plan(Run).value_or(abi::Fusion{.plan = {.block_size = sizeof(uint64_t)}}));
    if (Planned.sites.empty())
      continue;
    const CompiledVariant Only("ferry_fusion_" + std::to_string(Number), TunedAssumptions, TunedCost,
                               Fuse.build(Planned, Options, Simplify));
    addEntries(M, Only, Planned.plan);
  }
  return Fusions;
}

} // namespace ferry
