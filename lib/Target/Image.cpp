#include "Target/Image.h"

#include "Flatten/LongDouble.h"
#include "Schedule/BatchChecks.h"
#include "Target/BlockFaults.h"
#include "Target/Effort.h"
#include "Target/Machine.h"
#include "Target/MathLibrary.h"
#include "Target/NarrowStores.h"
#include "Target/SourceLines.h"
#include "Target/Subnormals.h"
#include "Target/Tools.h"
#include "Target/WideConversions.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {
namespace {

using abi::Family;

/// Keeps what a back end has to say, where LLVM's own handler would end the compiler.
struct ErrorCollector : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    if (Info.getSeverity() == DS_Error) {
      raw_string_ostream Stream(Errors);
      DiagnosticPrinterRawOStream Printer(Stream);
      Info.print(Printer);
    }
    return true;
  }
  std::string Errors;
};

std::unique_ptr<TargetMachine> createMachine(const Architecture &Arch, const HostMachine &Host) {
  const Triple Target = tripleOf(Arch.Family, Host);
  std::string Features = Arch.Family == Family::cpu ? Host.Features : "";
  // PTX 7.8 has all that kernels use, and runs on drivers from 520. Later architectures bring their own minimum.
  if (is_contained({"sm_70", "sm_72", "sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90"}, Arch.Name))
    Features = "+ptx78";
  TargetOptions Options;
  Options.AllowFPOpFusion = FPOpFusion::Standard; // Only where the `fp` option has marked an operation.
  Options.FunctionSections = Arch.Family == Family::cpu;
  std::string Unused;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(Target, Unused)
          ->createTargetMachine(Target, Arch.Family == Family::cpu ? Host.CPU : Arch.Name, Features, Options,
                                Reloc::PIC_, std::nullopt, CodeGenOptLevel::Aggressive));
}

void runPipeline(Module &M, TargetMachine &Machine, StringRef Pipeline) {
  PipelineTuningOptions Tuning;
  Tuning.SLPVectorization = !Machine.getTargetTriple().isNVPTX();
  PassInstrumentationCallbacks Callbacks;
  limitEffort(Callbacks);
  TimeProfilingPassesHandler Timers; // For -ftime-trace.
  Timers.registerCallbacks(Callbacks);
  PassBuilder Builder(&Machine, Tuning, std::nullopt, &Callbacks);
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  ModulePassManager Passes;
  cantFail(Builder.parsePassPipeline(Passes, Pipeline));
  Passes.run(M, Modules);
}

Error optimize(Module &M, TargetMachine &Machine, const Architecture &Arch, const ImageOptions &Options) {
  M.setDataLayout(Machine.createDataLayout());
  completeSourceLines(M);
  // Folding comes first, so that `pow(x, 2)` is a product before it could become a call.
  runPipeline(M, Machine, "globaldce,always-inline,function(sroa,early-cse,instcombine<no-verify-fixpoint>)");
  if (Error Failure = linkMathLibrary(M, Arch, Options.MathLibraries))
    return Failure;
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    expandWideConversions(F);
    F.removeFnAttr("frame-pointer");
    F.addFnAttr("target-cpu", Machine.getTargetCPU());
    F.addFnAttr("target-features", Machine.getTargetFeatureString());
  }

  std::string Broken;
  if (raw_string_ostream Stream(Broken); verifyModule(M, &Stream))
    return createStringError("Ferry generated invalid code: " + Broken);
  runPipeline(M, Machine, "default<O3>");
  if (Arch.Family == Family::cuda)
    storeLongDoublesAsIntegers(M);
  for (Function &F : M) {
    if (F.isDeclaration() || Arch.Family == Family::cpu)
      continue;
    if (Options.BatchChecks)
      batchChecks(F);
    if (Arch.Family == Family::cuda)
      keepSubnormalsInAtomics(F);
    if (F.getCallingConv() == CallingConv::PTX_Kernel && abi::overlaps_launches(Arch.Name))
      awaitPreviousKernel(F);
    if (F.hasKernelCallingConv())
      stopBlocksAfterFaults(F, Arch.Family);
  }
  return Error::success();
}

std::string emit(Module &M, TargetMachine &Machine) {
  SmallString<0> Bytes;
  raw_svector_ostream Stream(Bytes);
  legacy::PassManager Passes;
  Passes.add(new TargetLibraryInfoWrapperPass(M.getTargetTriple()));
  Machine.addPassesToEmitFile(Passes, Stream, nullptr,
                              M.getTargetTriple().isNVPTX() ? CodeGenFileType::AssemblyFile
                                                            : CodeGenFileType::ObjectFile);
  const EffortGate Gate(M);
  Passes.run(M);
  return M.getTargetTriple().isNVPTX() ? withoutNarrowStores(Bytes) : Bytes.str().str();
}

} // namespace

Expected<CompiledImages> compileImages(const Module &Lowered, const Architecture &Arch, const ImageOptions &Options) {
  auto Collector = std::make_unique<ErrorCollector>();
  const std::string &Errors = Collector->Errors;
  Lowered.getContext().setDiagnosticHandler(std::move(Collector));

  const std::unique_ptr<Module> M = CloneModule(Lowered);
  const std::unique_ptr<TargetMachine> Machine = createMachine(Arch, Options.Host);
  if (Error Failure = optimize(*M, *Machine, Arch, Options))
    return Failure;
  CompiledImages Result;
  if (Options.KeepIR)
    raw_string_ostream(Result.IR) << *M;
  std::string Code = emit(*M, *Machine);
  if (!Errors.empty())
    return createStringError(Errors);

  if (Arch.Family != Family::cuda) {
    Expected<std::string> Linked = linkSharedObject(Code, Arch.Family);
    if (!Linked)
      return Linked.takeError();
    Result.Images.push_back({object::IMG_Object, Arch.Family == Family::amd ? "hsaco" : "so", std::move(*Linked)});
    return Result;
  }
  Expected<std::optional<std::string>> Assembled =
      Options.RunPtxas ? assemblePtx(Code, Arch, !M->debug_compile_units().empty()) : std::optional<std::string>();
  if (!Assembled)
    return Assembled.takeError();
  if (std::optional<std::string> &Cubin = *Assembled)
    Result.Images.push_back({object::IMG_Cubin, "cubin", std::move(*Cubin)});
  Result.Images.push_back({object::IMG_PTX, "ptx", std::move(Code)});
  return Result;
}

std::string packImage(const Image &Packed, const Architecture &Arch, const HostMachine &Host, StringRef Source) {
  const std::string Target = tripleOf(Arch.Family, Host).str();
  object::OffloadBinary::OffloadingImage Record;
  Record.TheImageKind = Packed.Kind;
  Record.StringData["triple"] = Target;
  Record.StringData["arch"] = Arch.Name;
  Record.StringData["source"] = Source;
  Record.Image = MemoryBuffer::getMemBuffer(Packed.Bytes, "", /*RequiresNullTerminator=*/false);
  return object::OffloadBinary::write(Record).str().str();
}

} // namespace ferry
