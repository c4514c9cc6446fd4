// Runs stages of Ferry's compiler on a file of IR, and prints what the last one has made (see CONTRIBUTING.md).

#include "Dump/Listing.h"
#include "Dump/ModuleFile.h"
#include "Kernel/Markers.h"
#include "Pipeline.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/WithColor.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace ferry;

static cl::OptionCategory Own("Options of ferry-opt");
static cl::opt<std::string> Input(cl::Positional, cl::desc("<file, as dump=parse prints it>"), cl::init("-"),
                                  cl::cat(Own));
static cl::list<std::string> Stages("stages", cl::CommaSeparated, cl::desc("The stages to run (default: all)"),
                                    cl::cat(Own));
static cl::list<std::string> Dumps("dump", cl::CommaSeparated, cl::desc("The stages to print (default: the last)"),
                                   cl::cat(Own));
static cl::opt<bool> Lists("list", cl::desc("List the stages, in order"), cl::cat(Own));
static cl::opt<std::string> Output("o", cl::desc("Write the module to this file, for a later run"), cl::cat(Own));
static cl::opt<std::string> ArchName("arch", cl::desc("The architecture for the stages from 'optimize' on"),
                                     cl::cat(Own));
static cl::opt<bool> ChecksBounds("bounds", cl::init(true), cl::desc("As the plugin's option"), cl::cat(Own));
static cl::opt<bool> UsesGridOnCpu("gpu-schedule", cl::desc("Give the CPU a GPU's schedule"), cl::cat(Own));

/// The position of a stage in the pipeline.
static Expected<size_t> placeOf(StringRef Name) {
  const std::vector<StageName> All = stageNames();
  const auto Found = std::ranges::find(All, Name, &StageName::Name);
  if (Found == All.end())
    return createStringError("there is no stage '" + Name + "'; --list shows them");
  return Found - All.begin();
}

static bool isAfter(StringRef Stage, StringRef Other) { return cantFail(placeOf(Stage)) > cantFail(placeOf(Other)); }

static bool runs(StringRef Stage) { return Stages.empty() || is_contained(Stages, Stage); }

static std::string lastStage() { return Stages.empty() ? stageNames().back().Name.str() : Stages[Stages.size() - 1]; }

static Error checkStages() {
  size_t Earliest = 0;
  for (const std::string &Name : Stages) {
    Expected<size_t> Place = placeOf(Name);
    if (!Place)
      return Place.takeError();
    if (*Place < std::exchange(Earliest, *Place + 1))
      return createStringError("the stage '" + Name + "' is out of order; --list shows the order");
    if (const StringRef Needed = stageNames()[*Place].Needs; !Needed.empty() && !is_contained(Stages, Needed))
      return createStringError("the stage '" + Name + "' needs '" + Needed + "' in the same run");
  }
  for (const std::string &Name : Dumps) {
    if (Name == "all" || Name == "parse")
      continue;
    if (Error Unknown = placeOf(Name).takeError())
      return Unknown;
    if (!runs(Name))
      return createStringError("the stage '" + Name + "' is to be dumped, but does not run");
  }
  return Error::success();
}

/// Four stages change the form of a kernel's code, and those after them rely on that form.
static Error checkForm(const Kernel &K) {
  const auto Has = [&](Marker Wanted) {
    return any_of(K.Code.functions(), [&](const Function *F) { return hasMarker(*F, Wanted); });
  };
  const bool IsBound = !K.Arguments.Values.empty();
  for (const StageName &Stage : stageNames())
    if (IsBound && runs(Stage.Name) && !isAfter(Stage.Name, "bind"))
      return createStringError("the kernel '" + K.Signature.Name +
                               "' is bound already, so --stages must start after 'bind'");

  const bool IsNumbered = IsBound && !Has(Marker::Fault);
  const bool IsStripped = IsNumbered && !Has(Marker::Access) && !Has(Marker::Opaque);
  for (const auto &[Needed, IsDone] : std::initializer_list<std::pair<StringRef, bool>>{
           {"bind", IsBound}, {"number-faults", IsNumbered}, {"strip", IsStripped}, {"schedule", false}})
    if (!IsDone && !runs(Needed) && isAfter(lastStage(), Needed))
      return createStringError("the kernel '" + K.Signature.Name + "' needs the stage '" + Needed + "' before '" +
                               lastStage() + "'");
  return Error::success();
}

static Expected<Architecture> architectureFor(const Module &M) {
  for (const Architecture &Default : Architecture::defaults())
    if (ArchName.empty() && Default.TheTarget == &targetOf(M))
      return Default;
  const std::optional<Architecture> Arch = Architecture::parse(ArchName);
  if (!Arch || Arch->TheTarget != &targetOf(M))
    return createStringError("--arch must name an architecture of the module's target: " +
                             targetOf(M).traits().Architectures);
  return *Arch;
}

static Error prove(DeviceModule &Device, const PipelineOptions &Options) {
  std::string Refusals;
  raw_string_ostream Stream(Refusals);
  for (const auto &[Result, K] : zip(proveKernels(Device, Options), Device.Kernels))
    if (!Result.Found.empty())
      listVerdicts(Stream << "the kernel '" << K.Signature.Name << "' is refused\n", Result.Found, {});
  return Refusals.empty() ? Error::success() : createStringError(StringRef(Refusals).trim());
}

static Error runStages(DeviceModule &Device) {
  for (const Kernel &K : Device.Kernels)
    if (Error Wrong = checkForm(K))
      return Wrong;
  const PipelineOptions Options{
      .ChecksBounds = ChecksBounds,
      .WantsRemarks = true,
      .Schedule = {.UsesGridOnCpu = UsesGridOnCpu},
      .Images = {.Host = {.Triple = Triple(sys::getProcessTriple()), .CPU = "x86-64"}, .RunsAssembler = false},
      .Dumps = Dumps.empty() ? std::vector{lastStage()} : *&Dumps,
      .DumpTo = &outs(),
      .Only = Stages};
  if (Error Refused = prove(Device, Options))
    return Refused;
  scheduleModule(Device, std::nullopt, Options);
  if (runs("schedule")) // What is left of the kernels is their entries.
    Device = {.IR = Device.IR};
  if (isAfter("optimize", lastStage()))
    return Error::success();
  Expected<Architecture> Arch = architectureFor(*Device.IR);
  return Arch ? compileImages(*Device.IR, *Arch, Options).takeError() : Arch.takeError();
}

static Error run() {
  if (Error Wrong = checkStages())
    return Wrong;
  const ErrorOr<std::unique_ptr<MemoryBuffer>> Text = MemoryBuffer::getFileOrSTDIN(Input, /*IsText=*/true);
  if (!Text)
    return createFileError(Input, Text.getError());
  LLVMContext Context;
  Expected<ModuleFile> File = readModuleFile(**Text, Context);
  if (!File)
    return File.takeError();
  if (File->IR->empty())
    return createStringError("'" + (*Text)->getBufferIdentifier() + "' holds no code; is it what dump=parse printed?");
  if (Error Failure = runStages(File->Contents); Failure || Output.empty())
    return Failure;
  return writeToOutput(Output,
                       [&](raw_ostream &Out) { return writeModuleFile(Out, File->Contents), Error::success(); });
}

/// A stage, or LLVM, gives up on code that an earlier stage would have changed.
static void reportFatalError(void * /*Context*/, const char *Reason, bool /*WantsCrashReport*/) {
  WithColor::error(errs(), "ferry-opt") << Reason << '\n';
  WithColor::note(errs(), "ferry-opt") << "the code may need a stage that was left out; --list shows them\n";
  sys::Process::Exit(1);
}

int main(int Count, char **Arguments) {
  const InitLLVM Process(Count, Arguments);
  install_fatal_error_handler(reportFatalError);
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  cl::HideUnrelatedOptions(Own);
  cl::ParseCommandLineOptions(Count, Arguments, "Runs stages of Ferry's compiler on a file of IR.\n");

  if (Lists) {
    for (const StageName &Stage : stageNames())
      outs() << Stage.Name << '\n';
    return 0;
  }
  if (Error Failure = run()) {
    WithColor::error(errs(), "ferry-opt") << toString(std::move(Failure)) << '\n';
    return 1;
  }
  return 0;
}
