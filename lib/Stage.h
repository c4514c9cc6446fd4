// What an entry in the list of stages looks like, and how one is run. Only Pipeline.cpp uses this.
#pragma once

#include "Flatten/Flatten.h"
#include "Memory/PointsTo.h"
#include "Pipeline.h"
#include "Proof/Summarize.h"
#include "Schedule/Schedule.h"
#include "Writes/SharedWrites.h"

namespace ferry {

/// `Work` is one of the three below.
template <class Work> struct Stage {
  llvm::StringRef Name;
  void (*Run)(Work &);
  llvm::StringRef Needs; ///< See `StageName`.
};

/// One way of going about a kernel's proof (see `proveWithResorts` in Pipeline.cpp).
struct Attempt {
  unsigned Number = 1;
  bool FollowsOccasionalChanges = false;
  bool SharesOnData = false;
  bool GuessesRows = false;
  bool Inspects = false;
  bool IsLast = false;
};

/// One kernel on its way through the stages.
struct KernelWork : Kernel, Verdict {
  const PipelineOptions *Options;
  const SourceFiles *Files;
  Simplifier *Simplify;
  Flattener *Flatten;

  Attempt Trying;
  // These results serve only the next few stages.
  bool IsUnrolled = false;
  bool HasPrivateArrays = false;
  std::shared_ptr<PointsTo> Pointers;
  SummarySources Sources;
  std::vector<prover::Collision> Collisions; ///< The natural ones, of the present summary.
  std::vector<WriteReport> Writes;
  bool IsInspectable = false; ///< An inspector could settle all of the collisions.
  bool MayRaceOnData = false;
};

/// All kernels of one target, on their way to becoming entries.
struct ModuleWork {
  const PipelineOptions *Options;
  const DeviceModule &Device;
  std::optional<std::vector<SiteRun>> Fused;
  std::vector<ScheduledKernel> Kernels;
  std::vector<abi::Fusion> Fusions;
};

/// A scheduled module on its way to the images for one architecture.
struct ImageWork {
  const PipelineOptions *Options;
  llvm::Module &M;
  const Architecture &Arch;
  std::string *FinalIR;
  std::vector<Image> Images;
  std::string Failure;
};

/// Runs a stage unless the options leave it out, and prints its result if they ask for that.
template <class Work> void run(const Stage<Work> &S, Work &W);

void runAll(const auto &Stages, auto &W) {
  for (const auto &S : Stages)
    run(S, W);
}

bool isDumped(llvm::StringRef Stage, const PipelineOptions &Options);

} // namespace ferry
