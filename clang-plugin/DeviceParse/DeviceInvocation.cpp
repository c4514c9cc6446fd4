#include "DeviceParse/DeviceInvocation.h"

#include "DeviceParse/Precompiled.h"

#include "clang/Basic/TargetInfo.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using namespace clang;

namespace ferry {

HostMachine hostMachineOf(const TargetInfo &Host) {
  const TargetOptions &Target = Host.getTargetOpts();
  return {.Triple = Host.getTriple(), .CPU = Target.CPU, .Features = llvm::join(Target.FeaturesAsWritten, ",")};
}

static void retarget(CompilerInvocation &Device, const HostMachine &Machine, const Target &For) {
  TargetOptions &Settings = Device.getTargetOpts();
  FrontendOptions &Frontend = Device.getFrontendOpts();
  Frontend.AuxTriple = Machine.Triple.str();
  Frontend.AuxTargetCPU = Machine.CPU;
  Frontend.AuxTargetFeatures = Settings.FeaturesAsWritten;
  if (!For.traits().isHost()) {
    // The settings name no architecture, since one pass serves all of the target's.
    Settings = TargetOptions();
    Settings.Triple = (For.traits().ParsedAs ? *For.traits().ParsedAs : For).triple(Machine).str();
    Settings.CodeObjectVersion = llvm::CodeObjectVersionKind::COV_5;
  }
  Settings.HostTriple = Machine.Triple.str();
}

static void setLanguage(LangOptions &Language, FloatingPoint FP) {
  // SYCL's device mode parses host-only constructs without complaint, and emits only what is asked for.
  Language.SYCLIsDevice = Language.ConvergentFunctions = true;
  Language.OpenMP = Language.OpenMPSimd = false;
  Language.OMPTargetTriples.clear();
  Language.PIE = false; // An image is a shared object.
  Language.CFProtectionBranch = Language.CFProtectionReturn = false;
  Language.setStackProtector(LangOptions::SSPOff);
  Language.setTrivialAutoVarInit(LangOptions::TrivialAutoVarInitKind::Uninitialized);
  Language.setSignedOverflowBehavior(LangOptions::SOB_Defined);
  Language.NoBuiltin = Language.NoMathBuiltin = false;
  Language.NoBuiltinFuncs = {"printf"};

  // These three sanitizers make Clang emit the checks that become a kernel's faults.
  Language.Sanitize.set(SanitizerKind::ArrayBounds | SanitizerKind::Unreachable | SanitizerKind::Return);
  Language.NoSanitizeFiles.clear();
  Language.setStrictFlexArraysLevel(LangOptions::StrictFlexArraysLevelKind::IncompleteOnly);

  // `long double` keeps the host's size rather than a GPU's, so that constants and layouts agree.
  if (Language.LongDoubleSize == 0)
    Language.LongDoubleSize = 80;
  Language.MathErrno = Language.RoundingMath = false;
  Language.FastMath = Language.UnsafeFPMath = Language.NoHonorInfs = Language.NoHonorNaNs = false;
  Language.ApproxFunc = FP == FloatingPoint::Fast;
  Language.AllowFPReassoc = Language.AllowRecip = Language.NoSignedZero = FP >= FloatingPoint::Algebraic;
  Language.setDefaultFPContractMode(FP == FloatingPoint::Strict ? LangOptions::FPM_Off
                                                                : LangOptions::FPM_FastHonorPragmas);
  Language.setFPExceptionMode(LangOptions::FPE_Ignore);
  Language.setComplexRange(LangOptions::CX_Full);
}

static CodeGenOptions deviceCodeGen(const CodeGenOptions &Host, const LangOptions &Language) {
  CodeGenOptions CodeGen;
  CodeGen.OptimizationLevel = 2;
  CodeGen.setInlining(CodeGenOptions::NormalInlining);
  CodeGen.CodeModel = "default";
  CodeGen.RelaxedAliasing = Host.RelaxedAliasing;
  CodeGen.StructPathTBAA = CodeGen.DiscardValueNames = CodeGen.UnrollLoops = true;
  CodeGen.SanitizeTrap = Language.Sanitize;
  CodeGen.WholeProgramVTables = CodeGen.LTOUnit = true; // For `noteTypesOfCalls`.
  CodeGen.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
  CodeGen.DebugColumnInfo = true;
  CodeGen.DebugCompilationDir = "."; // This keeps each file's name as it was given.
  CodeGen.MainFileName = Host.MainFileName;
  return CodeGen;
}

/// Returns the number that a macro expands to in the host's pass, perhaps through other macros.
static std::optional<std::string> hostSetting(const Preprocessor &Macros, StringRef Name) {
  const MacroInfo *Macro = Macros.getMacroInfo(Macros.getIdentifierInfo(Name));
  if (!Macro || Macro->getNumTokens() != 1)
    return std::nullopt;
  const Token &Only = Macro->getReplacementToken(0);
  std::string Spelling = Macros.getSpelling(Only);
  if (Only.is(tok::numeric_constant))
    return Spelling;
  return Spelling == Name ? std::nullopt : hostSetting(Macros, Spelling);
}

bool isHostsOwnMacro(StringRef Name) {
  static constexpr auto Prefixes = std::to_array<StringRef>(
      {"__MMX", "__SSE", "__SSSE", "__AVX", "__FMA", "__F16C", "__BMI", "__AES", "__PCLMUL", "__OPTIMIZE__"});
  return llvm::any_of(Prefixes, [&](StringRef Prefix) { return Name.starts_with(Prefix); });
}

static void setMacros(PreprocessorOptions &Device, const Preprocessor &Macros, const TargetTraits &For) {
  if (For.ParsedAs) {
    for (const StringRef Name : For.ParsedAs->traits().Macros)
      Device.addMacroUndef(Name);
    for (const StringRef Name : For.Macros)
      Device.addMacroDef(Name);
  }
  // Libraries must take their portable paths: not SYCL's, CUDA's or those for the host's vector units.
  for (const StringRef Name :
       {"__SYCL_DEVICE_ONLY__", "SYCL_LANGUAGE_VERSION", "CL_SYCL_LANGUAGE_VERSION", "SYCL_EXTERNAL", "__CUDA_ARCH__",
        "__OPTIMIZE__", "_FORTIFY_SOURCE", "_LIBCPP_HARDENING_MODE"})
    Device.addMacroUndef(Name);
  // The text of the predefined macros would not do here, since it lacks those that a precompiled header brings.
  for (const IdentifierInfo *Macro : llvm::make_first_range(Macros.macros()))
    if (isHostsOwnMacro(Macro->getName()))
      Device.addMacroUndef(Macro->getName());

  Device.addMacroDef("FERRY_DEVICE_PASS");
  Device.addMacroDef(KernelsMacro);
  // For a GPU, Clang refuses `target_clones` even on a function that no kernel calls. So it becomes `unused`, which
  // has no effect.
  Device.addMacroDef("target_clones(...)=unused");
  Device.addMacroDef("__target_clones__(...)=__unused__");
  // These have the standard library check each subscript against its own container. Ferry's check of the address would
  // not notice a subscript that leaves a subspan but stays in the array.
  Device.addMacroDef("_GLIBCXX_ASSERTIONS");
  Device.addMacroDef("_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST");
  // These must keep the host's values. Eigen would derive its alignments from the macros of the vector units.
  for (const StringRef Name : {"_OPENMP", "EIGEN_MAX_STATIC_ALIGN_BYTES", "EIGEN_MAX_ALIGN_BYTES"})
    if (const std::optional<std::string> Setting = hostSetting(Macros, Name))
      Device.addMacroDef((Name + "=" + *Setting).str());
}

std::shared_ptr<CompilerInvocation> deviceInvocation(const CompilerInvocation &Host, const Preprocessor &HostMacros,
                                                     const Target &For, const Options &Chosen) {
  auto Device = std::make_shared<CompilerInvocation>(Host);
  retarget(*Device, hostMachineOf(HostMacros.getTargetInfo()), For);
  setLanguage(Device->getLangOpts(), Chosen.FP);
  // A GPU's own limit is lower, and would refuse types that only host code uses.
  Device->getLangOpts().MaxBitIntWidth = HostMacros.getTargetInfo().getMaxBitIntWidth();
  Device->getCodeGenOpts() = deviceCodeGen(Host.getCodeGenOpts(), Device->getLangOpts());
  Device->getLangOpts().Sanitize.set(SanitizerKind::KCFI, true); // For `noteTypesOfCalls`.
  dropPrecompiledHeader(HostMacros, Device->getPreprocessorOpts());
  setMacros(Device->getPreprocessorOpts(), HostMacros, For.traits());

  Device->getDependencyOutputOpts() = DependencyOutputOptions();
  Device->getDiagnosticOpts() = DiagnosticOptions();
  Device->getDiagnosticOpts().IgnoreWarnings = true;
  Device->getDiagnosticOpts().ShowCarets = false; // This also silences "N errors generated".
  Device->getDiagnosticOpts().Warnings = Host.getDiagnosticOpts().Warnings;
  FrontendOptions &Frontend = Device->getFrontendOpts();
  Frontend.AddPluginActions.clear();
  Frontend.PluginArgs.clear();
  Frontend.StatsFile.clear();
  Frontend.ShowStats = false;
  return Device;
}

void hideOpenMPFromItsHeader(Preprocessor &Device) {
  struct Hider : PPCallbacks {
    explicit Hider(Preprocessor &Macros) : Macros(Macros) {}

    void LexedFileChanged(FileID File, LexedFileChangeReason Reason, SrcMgr::CharacteristicKind /*Kind*/, FileID Left,
                          SourceLocation Where) override {
      IdentifierInfo *Name = Macros.getIdentifierInfo("_OPENMP");
      if (Reason == LexedFileChangeReason::ExitFile) {
        if (Hidden && Left == Header)
          Macros.appendDefMacroDirective(Name, std::exchange(Hidden, nullptr), Where);
        return;
      }
      const OptionalFileEntryRef Entry = Macros.getSourceManager().getFileEntryRefForID(File);
      if (!Entry || llvm::sys::path::filename(Entry->getName()) != "omp.h" || !Macros.isMacroDefined("_OPENMP"))
        return;
      Header = File;
      Hidden = Macros.getMacroInfo(Name);
      Macros.appendMacroDirective(Name, new (Macros.getPreprocessorAllocator())
                                            UndefMacroDirective(Macros.getSourceManager().getLocForStartOfFile(File)));
    }

    Preprocessor &Macros;
    FileID Header;
    MacroInfo *Hidden = nullptr;
  };
  Device.addPPCallbacks(std::make_unique<Hider>(Device));
}

} // namespace ferry
