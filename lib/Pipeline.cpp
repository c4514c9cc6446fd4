// The one list of the compiler's stages. CONTRIBUTING.md follows a kernel through them.
//
// Each entry hands a stage what it needs, and stores what it makes. The names are those of the option `dump=` and of
// `ferry-opt --stages`.

#include "Pipeline.h"

#include "Dump/ModuleFile.h"
#include "Flatten/Allocations.h"
#include "Flatten/Flatten.h"
#include "Flatten/LargeResults.h"
#include "Flatten/Legality.h"
#include "Flatten/LongDouble.h"
#include "Flatten/Prepare.h"
#include "Flatten/Printf.h"
#include "Kernel/Snapshot.h"
#include "Loops/Reshape.h"
#include "Memory/AccessRules.h"
#include "Memory/Arena.h"
#include "Memory/Binding.h"
#include "Memory/Locals.h"
#include "Memory/SharedMemory.h"
#include "Memory/Subarrays.h"
#include "Memory/Trace.h"
#include "Proof/Collectives.h"
#include "Proof/Confinement.h"
#include "Proof/FaultSites.h"
#include "Proof/HoistChecks.h"
#include "Proof/Races.h"
#include "Proof/Remarks.h"
#include "Proof/Strip.h"
#include "Proof/TileRaces.h"
#include "Proof/Unroll.h"
#include "Schedule/BatchChecks.h"
#include "Schedule/Fusion.h"
#include "Stage.h"
#include "Target/Emit.h"
#include "Target/Optimize.h"

#include "Flatten/Globals.h"
#include "Writes/Collisions.h"
#include "Writes/Inspector.h"
#include "Writes/ListedRows.h"
#include "Writes/Privates.h"
#include "Writes/Rows.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/TimeProfiler.h"

using namespace llvm;

namespace ferry {
namespace {

void describe(KernelWork &W) {
  std::tie(W.Summary, W.Sources) = summarize(W, *W.Files, W.Trying.FollowsOccasionalChanges);
  W.Collisions = findNaturalCollisions(W);
}

/// Follows a stage that has changed a kernel after its summary was made.
void describeAgain(KernelWork &W, ArrayRef<WriteReport> Changes) {
  append_range(W.Writes, Changes);
  allocateSharedMemory(W.Code, W.Found);
  W.Faults = numberFaults(W, *W.Files, std::move(W.Faults));
  describe(W);
}

bool makePrivate(KernelWork &W) {
  const bool HasChanged = makeVariablesPrivate(W.Signature, W.Code);
  if (HasChanged)
    W.Simplify->thoroughly(*W.Code.Body);
  return HasChanged;
}

// clang-format off

constexpr StringRef ParseStage = "parse"; // The plugin's. It makes the `DeviceModule`.

constexpr auto Inlining = std::to_array<Stage<KernelWork>>({
  {"flatten", [](KernelWork &W) {
    if (W.Signature.RunsOn == (targetOf(W.Code.module()).traits().isHost() ? detail::Devices::gpus : detail::Devices::cpu))
      emptyBody(*W.Code.Body);
    W.Code = W.Flatten->flatten(W.Signature, W.Code, W.Found);
  }},
});

constexpr auto Preparing = std::to_array<Stage<KernelWork>>({
  {"printf", [](KernelWork &W) {
    W.Formats = lowerPrintf(W.Code, W.Found);
    if (!W.Formats.Texts.empty())
      for (Function *F : W.Code.functions())
        W.Flatten->inlineCalls(*F);
  }},
  {"globals", [](KernelWork &W) {
    if (captureGlobals(W.Signature.Variables, W.Code))
      for (Function *F : W.Code.functions())
        W.Simplify->thoroughly(*F);
  }},
  {"clean-up", [](KernelWork &W) {
    for (Function *F : W.Code.functions()) {
      if (narrowLongDoubles(*F))
        W.Simplify->thoroughly(*F);
      if (markVariableArrays(*F))
        W.Simplify->thoroughly(*F);
      gatherLocals(*F);
    }
  }},
  {"member-arrays", [](KernelWork &W) { checkMemberArrays(W.Code); }},
  {"privates", [](KernelWork &W) { makePrivate(W); }},
});

/// These two run only for a kernel that could not be proved without them.
constexpr auto Confining = std::to_array<Stage<KernelWork>>({
  {"confine", [](KernelWork &W) { confineToParts(W.Signature, W.Code); }},
});
constexpr auto Unrolling = std::to_array<Stage<KernelWork>>({
  {"unroll", [](KernelWork &W) {
    W.IsUnrolled = unrollShortLoops(*W.Code.Body, *W.Simplify);
    W.HasPrivateArrays = W.IsUnrolled && makePrivate(W); // Their subscripts may now be constants.
  }},
});

/// These all run even if one refuses the kernel, so that the user hears the most telling reason.
constexpr auto Checking = std::to_array<Stage<KernelWork>>({
  {"legality", [](KernelWork &W) {
    for (Function *F : W.Code.functions())
      if (eraseSubarrayMarkers(*F))
        W.Simplify->thoroughly(*F);
    checkLegality(W.Code, W.Found);
  }},
  {"shared-memory", [](KernelWork &W) { allocateSharedMemory(W.Code, W.Found); }},
  {"tile-races", [](KernelWork &W) { checkTileRaces(W.Signature, W.Code, W.Found); }},
  {"points-to", [](KernelWork &W) { W.Pointers = tracePointers(W.Signature, W.Code, *W.Simplify); }},
  {"local-size", [](KernelWork &W) { checkLocalSize(W.Code, W.Found); }},
  {"access-rules", [](KernelWork &W) {
    checkAccessRules(W.Signature, W.Code, *W.Pointers, W.Found);
    checkAllocations(W.Signature, W.Code, *W.Pointers, W.Found);
  }, "points-to"},
});

constexpr auto Proving = std::to_array<Stage<KernelWork>>({
  {"bind", [](KernelWork &W) {
    W.Arguments = bindArguments(W.Signature, W.Code, *std::exchange(W.Pointers, nullptr), W.Found);
    for (Function *F : W.Code.functions())
      W.Simplify->thoroughly(*F);
  }, "access-rules"},
  {"stack", [](KernelWork &W) {
    overlayLocals(W.Code);
    checkStackDepth(W.Code, W.Arguments);
  }},
  {"number-faults", [](KernelWork &W) { W.Faults = numberFaults(W, *W.Files); }},
  {"collectives", [](KernelWork &W) {
    if (!W.Signature.Team.empty())
      checkCollectives(W.Code, W.Signature.Team, W.Found);
  }},
  {"summarize", describe},
  {"shared-writes", [](KernelWork &W) {
    if (W.Collisions.empty())
      return;
    const SharingRules Rules{.ReordersSums = W.Options->ReordersSums, .IncludesData = W.Trying.SharesOnData};
    std::vector<WriteReport> Changes = shareWrites(W, W.Sources, W.Collisions, Rules, *W.Flatten, *W.Files);
    if (W.Signature.allowsGuesses())
      append_range(Changes, confineToSlots(W, W.Collisions, *W.Files));
    describeAgain(W, Changes);
  }, "summarize"},
  {"rows", [](KernelWork &W) {
    if (!W.Trying.GuessesRows || W.Collisions.empty())
      return;
    const Inspection Otherwise(W, W.Sources, W.Collisions);
    confineToListedRows(W, W.Sources, W.Collisions, Otherwise.covers());
    describeAgain(W, confineToRows(W, W.Sources, W.Collisions, Otherwise.covers(), *W.Files));
  }, "summarize"},
  {"inspector", [](KernelWork &W) {
    Inspection Plan(W, W.Sources, W.Collisions);
    W.IsInspectable = !W.Collisions.empty() && all_of(W.Collisions, [&](const prover::Collision &Pair) {
      return Plan.covers()[Pair.first] && Plan.covers()[Pair.second];
    });
    if (W.Trying.Inspects)
      append_range(W.Writes, addInspector(W, W.Sources, Plan, *W.Files));
  }, "summarize"},
  {"races", [](KernelWork &W) {
    if (W.Signature.isVouched())
      return;
    W.MayRaceOnData = findCertainRaces(W, W.Sources, /*TriesSpecialValues=*/W.Trying.IsLast, W.Found);
    W.MayRaceOnData |= mayYieldToResorts(W, W.Collisions);
  }, "summarize"},
  {"hoist-checks", [](KernelWork &W) {
    W.Summary.Record = hoistChecks(W, W.Sources, W.Options->ChecksBounds);
  }, "summarize"},
  {"remarks", [](KernelWork &W) {
    if (!W.Options->WantsRemarks)
      return;
    W.Remarks = explainKernel(W, W.Sources, *W.Files, W.Options->ChecksBounds);
    for (const auto &[Became, Leaf, Where] : W.Writes)
      W.Remarks.push_back({Became, W.Signature.spell(W.Arguments.Leaves[Leaf].name), Where});
  }, "summarize"},
  {"strip", [](KernelWork &W) {
    W.PartialBytes = stripProofMarkers(W.Code);
    if (!W.Options->ChecksBounds)
      stripBoundsChecks(W.Code, W.Faults);
  }},
});

constexpr auto Reshaping = std::to_array<Stage<KernelWork>>({
  {"reshape", [](KernelWork &W) {
    if (!W.Options->Schedule.Reshapes)
      return;
    const ReshapeRules Rules{.UsesGrid = W.Options->Schedule.usesGrid(targetOf(W.Code.module())),
                             .ReordersSums = W.Options->ReordersSums};
    const std::vector<Remark> Told = reshape(W, Rules, *W.Simplify, *W.Files);
    if (W.Options->WantsRemarks)
      append_range(W.Remarks, Told);
  }},
});

constexpr auto Scheduling = std::to_array<Stage<ModuleWork>>({
  {"schedule", [](ModuleWork &W) {
    undoPreparation(*W.Device.IR);
    if (!W.Options->KeepsSourceLines)
      StripDebugInfo(*W.Device.IR);
    W.Kernels = scheduleKernels(*W.Device.IR, W.Device.Kernels, W.Options->Schedule);
  }},
  {"fuse", [](ModuleWork &W) {
    if (!W.Fused)
      W.Fused = chooseFusions(W.Kernels, W.Device.Sites, W.Device.Sequences);
    W.Fusions = fuseKernels(*W.Device.IR, W.Kernels, W.Device.Sites, *W.Fused, W.Options->Schedule);
  }, "schedule"},
});

constexpr auto Compiling = std::to_array<Stage<ImageWork>>({
  {"optimize", [](ImageWork &W) { W.Failure = toString(optimizeModule(W.M, W.Arch, W.Options->Images)); }},
  {"batch-checks", [](ImageWork &W) { batchChecks(W.M, W.Options->Schedule); }},
  {"finish", [](ImageWork &W) { W.Arch.TheTarget->finish(W.M, W.Arch.Name); }},
  {"emit", [](ImageWork &W) {
    if (W.FinalIR)
      raw_string_ostream(*W.FinalIR) << W.M;
    W.Failure = toString(emitImages(W.M, W.Arch, W.Options->Images).moveInto(W.Images));
  }},
});

// clang-format on

/// Returns whether the kernel is accepted beyond doubt.
bool attemptProof(KernelWork &W) {
  runAll(Checking, W);
  for (const auto &S : Proving)
    if (W.Found.empty())
      run(S, W);
  return W.Found.empty() && !W.MayRaceOnData;
}

/// Whether the attempt has failed only because the summary may be too coarse.
bool deservesRetry(const KernelWork &W) {
  if (W.Found.empty())
    return W.MayRaceOnData;
  return W.Found.all().size() == 1 &&
         is_contained({Problem::WriteRace, Problem::ReadRace, Problem::UndescribedWrite}, W.Found.mostTelling().Kind);
}

/// Most kernels are proved at the first attempt. One that seems to race is tried again, from the same code, with one
/// resort after another. Each resort has a cost, which is why it is not the default.
void proveWithResorts(KernelWork &W) {
  const KernelWork Start = W;
  Snapshot Code(W.Code);
  const auto StartAgain = [&](Attempt Next) {
    Code.restore();
    W = Start;
    W.Trying = Next;
    W.Trying.SharesOnData = true;
  };

  attemptProof(W);
  if (!deservesRetry(W))
    return;
  const bool WasRefused = !W.Found.empty();

  // Confine irregular accesses to their parts, and share those whose addresses depend on data. The first adds checks
  // and hides what else is known of an address, and the second makes updates atomic.
  StartAgain({.Number = 2});
  runAll(Confining, W);
  const bool HasParts = hasMarker(*W.Code.Body, Marker::Part);
  if (attemptProof(W))
    return;
  // Only parts describe what recursion does, so the last resorts need them too, if those could settle what is left.
  const bool KeepsConfining =
      HasParts && any_of(W.Collisions, [&](const prover::Collision &Pair) {
        return W.Sources.Accesses[Pair.first].DependsOnData || W.Sources.Accesses[Pair.second].DependsOnData;
      });

  bool KeepsUnrolling = false;
  if (!W.IsInspectable) {
    if (WasRefused && W.Found.empty() && !mayYieldToResorts(W, W.Collisions))
      return;
    // Describe variables that only some rounds of a loop change. That refuses a list which could outgrow its span.
    StartAgain({.Number = 3, .FollowsOccasionalChanges = true});
    if (attemptProof(W))
      return;

    // Also unroll short loops. That makes the summary long.
    StartAgain({.Number = 4, .FollowsOccasionalChanges = true});
    runAll(Unrolling, W);
    if (W.IsUnrolled && attemptProof(W))
      return;
    KeepsUnrolling = W.HasPrivateArrays;
  }

  // Guess which row each index keeps to, and inspect the other writes before each launch. Accept what is left if some
  // special values avoid the race, and leave the rest to the runtime. A guess that does not help is dropped.
  const auto IsGuessed = [&](const prover::Collision &Pair) {
    return any_of(W.Writes, [&](const WriteReport &Write) {
      return Write.Became == Remark::Kind::Row && Write.Leaf == W.Summary.Record.accesses[Pair.first].leaf;
    });
  };
  for (const unsigned Number : {5, 6}) {
    StartAgain({.Number = Number,
                .FollowsOccasionalChanges = true,
                .GuessesRows = Number == 5,
                .Inspects = true,
                .IsLast = true});
    if (KeepsConfining)
      runAll(Confining, W);
    if (KeepsUnrolling)
      runAll(Unrolling, W);
    attemptProof(W);
    if (none_of(W.Collisions, IsGuessed))
      return;
  }
}

void proveAndReshape(KernelWork &W) {
  if (!W.Signature.allowsGuesses()) {
    W.Trying.SharesOnData = true;
    W.Trying.Inspects = W.Trying.IsLast = !W.Signature.isVouched();
    attemptProof(W);
  } else if (W.Options->Only.empty()) {
    proveWithResorts(W);
  } else {
    W.Trying.SharesOnData = W.Trying.GuessesRows = W.Trying.Inspects = true;
    runAll(Confining, W);
    runAll(Unrolling, W);
    attemptProof(W);
  }
  if (W.Found.empty())
    runAll(Reshaping, W);
}

/// Returns the kernel's understudy, if it needs one and that is accepted too. The user hears nothing about it.
std::optional<Kernel> prove(KernelWork &W) {
  const std::string Name = W.Signature.Name;
  const PrettyStackTraceFormat Context("Ferry: analysing the kernel %s", Name.c_str());
  const TimeTraceScope Timer("Ferry: kernel", Name);
  runAll(Inlining, W);
  if (!W.Found.empty()) // The kernel is too large to go on with.
    return std::nullopt;
  runAll(Preparing, W);
  if (!W.Signature.MayRunInScope || !W.Options->Only.empty()) {
    proveAndReshape(W);
    return std::nullopt;
  }

  KernelWork Understudy = W;
  Understudy.Signature.IsUnderstudy = true;
  Understudy.Code = W.Flatten->clone(W.Code);
  proveAndReshape(W);
  // Levels need the host in any case.
  if (W.Found.empty() && W.Arguments.HasPointedNumbers &&
      none_of(W.Arguments.Leaves, std::mem_fn(&abi::Leaf::is_level))) {
    proveAndReshape(Understudy);
    if (Understudy.Found.empty())
      return static_cast<Kernel &&>(Understudy);
  }
  for (Function *F : Understudy.Code.functions())
    F->deleteBody();
  return std::nullopt;
}

} // namespace

std::vector<StageName> stageNames() {
  std::vector<StageName> Names = {{.Name = ParseStage}};
  const auto Add = [&](const auto &...Lists) {
    (transform(Lists, std::back_inserter(Names), [](const auto &S) { return StageName{S.Name, S.Needs}; }), ...);
  };
  Add(Inlining, Preparing, Confining, Unrolling, Checking, Proving, Reshaping, Scheduling, Compiling);
  return Names;
}

std::vector<Verdict> proveKernels(DeviceModule &Device, const PipelineOptions &Options) {
  if (isDumped(ParseStage, Options))
    writeModuleFile(*Options.DumpTo, Device);
  returnLargeResultsInMemory(*Device.IR);
  Simplifier Simplify;
  Flattener Flatten(Simplify);
  std::vector<Verdict> Verdicts;
  std::vector<Kernel> Understudies;
  for (Kernel &K : Device.Kernels) {
    KernelWork W{K, {Findings(Device.Files)}, &Options, &Device.Files, &Simplify, &Flatten};
    if (std::optional<Kernel> Understudy = prove(W)) {
      W.Understudy = Device.Kernels.size() + Understudies.size();
      Understudies.push_back(std::move(*Understudy));
    }
    K = static_cast<Kernel &&>(W);
    Verdicts.push_back(static_cast<Verdict &&>(W));
  }
  append_range(Device.Kernels, Understudies);
  return Verdicts;
}

ScheduledModule scheduleModule(const DeviceModule &Device, std::optional<std::vector<SiteRun>> Fused,
                               const PipelineOptions &Options) {
  ModuleWork W{.Options = &Options, .Device = Device, .Fused = std::move(Fused)};
  runAll(Scheduling, W);
  ScheduledModule Result{.Fused = W.Fused.value_or(std::vector<SiteRun>()), .Fusions = std::move(W.Fusions)};
  for (ScheduledKernel &K : W.Kernels)
    Result.Plans.push_back(std::move(K.Plan));
  return Result;
}

Expected<std::vector<Image>> compileImages(Module &Scheduled, const Architecture &Arch, const PipelineOptions &Options,
                                           std::string *FinalIR) {
  ImageWork W{.Options = &Options, .M = Scheduled, .Arch = Arch, .FinalIR = FinalIR};
  for (const auto &S : Compiling) {
    run(S, W);
    if (!W.Failure.empty())
      return createStringError(W.Failure);
  }
  return std::move(W.Images);
}

} // namespace ferry
