#include "Stage.h"

#include "Dump/Listing.h"

#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/TimeProfiler.h"

using namespace llvm;

namespace ferry {

static void dump(raw_ostream &Out, StringRef Stage, KernelWork &W) {
  Out << "; *** '" << W.Signature.Name << "' after " << Stage << ", for "
      << W.Code.module().getTargetTriple().getArchName();
  if (W.Trying.Number > 1)
    Out << ", attempt " << W.Trying.Number;
  Out << " ***\n";
  listRecords(Out, W);
  if (W.Pointers)
    listTargets(Out, W, *W.Pointers);
  listVerdicts(Out, W.Found, W.Remarks);
  listCode(Out, W.Code, *W.Files);
  for (const Form &Shape : W.Forms) {
    listForm(Out << '\n', Shape);
    listCode(Out, Shape.Code, *W.Files);
  }
}

static void dump(raw_ostream &Out, StringRef Stage, const ModuleWork &W) {
  Out << "; *** the module after " << Stage << ", for " << W.Device.IR->getTargetTriple().getArchName() << " ***\n";
  for (const ScheduledKernel &K : W.Kernels)
    listSchedule(Out, K.Plan, K.Proved->Signature.ParameterNames);
  for (const abi::Fusion &Fused : W.Fusions)
    listSchedule(Out, Fused.plan, {});
  listEntries(Out, *W.Device.IR);
}

static void dump(raw_ostream &Out, StringRef Stage, const ImageWork &W) {
  Out << "; *** the module after " << Stage << ", for " << W.Arch.Name << " ***\n";
  if (W.Images.empty())
    Out << W.M;
  for (const Image &Made : W.Images)
    listImage(Out, Made);
}

bool isDumped(StringRef Stage, const PipelineOptions &Options) {
  return is_contained(Options.Dumps, Stage) || is_contained(Options.Dumps, "all");
}

template <class Work> void run(const Stage<Work> &S, Work &W) {
  if (!W.Options->Only.empty() && !is_contained(W.Options->Only, S.Name))
    return;
  const PrettyStackTraceFormat Context("Ferry: in the stage '%s'", S.Name.str().c_str());
  const TimeTraceScope Timer(S.Name);
  S.Run(W);
  if (isDumped(S.Name, *W.Options))
    dump(*W.Options->DumpTo, S.Name, W);
}

template void run(const Stage<KernelWork> &, KernelWork &);
template void run(const Stage<ModuleWork> &, ModuleWork &);
template void run(const Stage<ImageWork> &, ImageWork &);

} // namespace ferry
