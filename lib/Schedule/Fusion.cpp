#include "Schedule/Fusion.h"

#include "Flatten/Faults.h"
#include "Kernel/Markers.h"

#include "prover/prover.hpp"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

/// The summary must hold every access, and atomics of different launches must stay in order.
static bool isFusible(const Kernel &K) {
  return hasStep(K) && !K.HasUncheckedAccess && K.Plan.formats.empty() &&
         none_of(K.Plan.summary.accesses, [](const abi::Access &A) { return abi::is_atomic(A.kind); });
}

/// A fault ends a thread's work, which would leave the parts before it unfinished.
static bool tunedVariantCanFault(const Kernel &K) {
  return any_of(instructions(*K.Body), [](Instruction &I) {
    if (!isFaultReport(I))
      return false;
    const auto IsHoisted = [](BasicBlock *Guard) {
      return Guard->getTerminator()->hasMetadata(HoistedMetadata) &&
             count_if(successors(Guard), [](BasicBlock *Next) { return reportIn(*Next) != nullptr; }) == 1;
    };
    return I.getParent()->isEntryBlock() || !reportIn(*I.getParent()) ||
           !all_of(predecessors(I.getParent()), IsHoisted);
  });
}

/// Has `Whole` go on with `Part`, whose leaves are `Arrays` and whose block starts at `Offset`. Its checks are left
/// out, since the part has been proved on its own.
static void append(abi::Summary &Whole, const abi::Summary &Part, ArrayRef<uint32_t> Arrays, uint64_t Offset) {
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
    if (Step.kind == guard) {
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
    Depth += (Step.kind == guard || Step.kind == loop) - (Step.kind == leave);
    Whole.steps.push_back(Step);
  }
  Whole.steps.insert(Whole.steps.end(), Depth, {.kind = leave});
}

/// Tries a made-up launch with every number alike and every array ample, which spares code for what never fuses.
static bool collidesInSample(const abi::Plan &Whole, ArrayRef<abi::ValueKind> Kinds, int64_t Number) {
  const auto Inputs = map_to_vector(
      Kinds, [&](abi::ValueKind Kind) { return Kind == abi::ValueKind::count ? int64_t{1} << 30 : Number; });
  const abi::Domain Domain{.begin = {4, 4, 4}, .end = {8, 8, 8}};
  const auto Arrays = to_vector(seq<uint32_t>(Whole.leaves.size()));
  return !prover::prove({.summary = Whole.summary,
                         .domain = Domain,
                         .rank = Whole.indices.size(),
                         .inputs = Inputs,
                         .arrays = Arrays})
              .collisions.empty();
}

std::optional<abi::Fusion> Fuser::plan(const SiteRun &Run) const {
  abi::Fusion Planned{.sites = Run};
  abi::Plan &Whole = Planned.plan;
  Whole.indices = blockOf(Run.front()).kernel().Plan.indices;
  StringMap<uint32_t> ArrayNamed;
  std::vector<abi::ValueKind> Inputs;
  for (const uint32_t Site : Run) {
    const Kernel &K = blockOf(Site).kernel();
    if (!isFusible(K) || K.Plan.indices.size() != Whole.indices.size() ||
        (Site != Run.front() && tunedVariantCanFault(K)))
      return std::nullopt;
    for (const abi::Leaf &Leaf : K.Plan.leaves) {
      const uint32_t Array =
          ArrayNamed.try_emplace(Leaf.name.spell(Sites[Site].arguments), ArrayNamed.size()).first->second;
      Whole.leaves.resize(ArrayNamed.size());
      Whole.leaves[Array].written |= Leaf.written;
      Planned.arrays.push_back(Array);
    }
    append(Whole.summary, K.Plan.summary, ArrayRef(Planned.arrays).take_back(K.Plan.leaves.size()), Whole.block_size);
    for (const unsigned Input : K.SummaryInputs)
      Inputs.push_back(K.Values[Input].Record.kind);
    Whole.block_size += K.Plan.block_size;
    Whole.name += (Whole.name.empty() ? "" : " + ") + K.Plan.name;
  }
  // One number suits pitches, and the other offsets.
  if (Whole.block_size > abi::max_direct_block ||
      (collidesInSample(Whole, Inputs, 67) && collidesInSample(Whole, Inputs, 0)))
    return std::nullopt;
  return Planned;
}

std::vector<SiteRun> Fuser::split(const SiteRun &Run) const {
  constexpr size_t MostParts = 12;
  std::vector<SiteRun> Pieces(1);
  for (const uint32_t Site : Run) {
    Pieces.back().push_back(Site);
    if (Pieces.back().size() > 1 && (Pieces.back().size() > MostParts || !plan(Pieces.back()))) {
      Pieces.back().pop_back();
      Pieces.push_back({Site});
    }
  }
  erase_if(Pieces, [](const SiteRun &Piece) { return Piece.size() < 2; });
  return Pieces;
}

Function *Fuser::createStep(const abi::Fusion &Planned, abi::Family Family) const {
  Function *Step = declareStep(*blockOf(Planned.sites.front()).kernel().Body->getParent());
  IRBuilder<> Builder(BasicBlock::Create(Step->getContext(), "", Step));
  DenseMap<uint32_t, int64_t> FirstAddress; // Of each array, in the whole block.
  ArrayRef<uint32_t> Numbers = Planned.arrays;
  int64_t Offset = 0;
  for (const uint32_t Site : Planned.sites) {
    ArgumentBlock &Block = blockOf(Site);
    const abi::Plan &Part = Block.kernel().Plan;
    std::vector<ArrayFacts> Arrays;
    for (const uint32_t Number : Numbers.take_front(Part.leaves.size()))
      Arrays.push_back({.Number = Number, .IsWritten = Planned.plan.leaves[Number].written});
    Numbers = Numbers.drop_front(Part.leaves.size());
    // With one address for each array, a part gets from registers what an earlier one has loaded or stored.
    for (const abi::Value &Record : Part.values)
      if (Record.kind == abi::ValueKind::address && Part.leaves[Record.source].accessed) {
        ArrayFacts &Facts = Arrays[Record.source];
        Facts.AddressAt = FirstAddress.try_emplace(Facts.Number, Offset + Record.position).first->second - Offset;
      }

    auto Arguments = to_vector_of<Value *>(make_pointer_range(Step->args()));
    Arguments.front() = Builder.CreateInBoundsPtrAdd(Arguments.front(), Builder.getInt64(Offset));
    Builder.CreateCall(instantiateStep(Block, Family, std::move(Arrays)), Arguments);
    Offset += Part.block_size;
  }
  Builder.CreateRetVoid();
  return Step;
}

} // namespace ferry
