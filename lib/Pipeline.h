// Takes a device module from Clang's output to images. Pipeline.cpp lists the stages, in order.
//
// A caller runs the three functions below in turn: `proveKernels`, then `scheduleModule` if no kernel was refused, then
// `compileImages` for each architecture.
#pragma once

#include "Kernel/DeviceModule.h"
#include "Schedule/Options.h"

namespace ferry {

struct PipelineOptions {
  bool ChecksBounds = true;
  bool WantsRemarks = false;
  bool ReordersSums = true;      ///< Whether indices may share a floating-point sum or product.
  bool KeepsSourceLines = false; ///< For `-g`. Without it, the lines serve only diagnostics and faults' messages.
  ScheduleOptions Schedule;
  ImageOptions Images;
  /// The stages whose results are printed. "all" stands for each of them.
  std::vector<std::string> Dumps;
  llvm::raw_ostream *DumpTo = &llvm::errs();
  /// If this is not empty, only these stages run, each once.
  std::vector<std::string> Only;
};

struct StageName {
  llvm::StringRef Name;
  /// The stage that must run with this one, because what it makes is not stored in a module's file. It may be empty.
  llvm::StringRef Needs;
};

/// In the order in which the stages run.
std::vector<StageName> stageNames();

/// What the user hears about one kernel.
struct Verdict {
  Findings Found; ///< Unless this is empty, the kernel is refused, and its code is left half done.
  std::vector<Remark> Remarks;
};

/// Turns each kernel into checked code over launch values and leaves, and fills in the rest of its `Kernel`. It adds
/// their understudies after them, which get no verdicts.
std::vector<Verdict> proveKernels(DeviceModule &Device, const PipelineOptions &Options);

struct ScheduledModule {
  std::vector<abi::Plan> Plans; ///< One for each kernel.
  std::vector<SiteRun> Fused;   ///< The launches that have a fused entry.
  std::vector<abi::Fusion> Fusions;
};

/// Adds the entries that the runtime launches. All targets must have the same fused entries, so `Fused` is what the
/// first target has chosen, or nothing if this is the first.
ScheduledModule scheduleModule(const DeviceModule &Device, std::optional<std::vector<SiteRun>> Fused,
                               const PipelineOptions &Options);

/// Uses up the module, so a caller with several architectures passes a copy for each. `FinalIR` receives the IR that
/// the back end is given.
llvm::Expected<std::vector<Image>> compileImages(llvm::Module &Scheduled, const Architecture &Arch,
                                                 const PipelineOptions &Options, std::string *FinalIR = nullptr);

} // namespace ferry
