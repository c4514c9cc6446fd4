// NVIDIA's GPUs. An image is PTX, and also a cubin where NVIDIA's assembler is installed.

#include "Flatten/LongDouble.h"
#include "Target/BarrierLoops.h"
#include "Target/BlockFaults.h"
#include "Target/Building.h"
#include "Target/NarrowStores.h"
#include "Target/SignedZeros.h"
#include "Target/Subnormals.h"
#include "Target/Tools.h"
#include "Target/WarpUpdates.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace ferry {

/// The folders where a CUDA toolkit may be.
static std::vector<std::string> cudaRoots() {
  for (const char *Variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *Root = std::getenv(Variable))
      return {Root};
  std::vector<std::string> Roots;
  SmallString<128> Real;
  if (const ErrorOr<std::string> OnPath = sys::findProgramByName("ptxas"); OnPath && !sys::fs::real_path(*OnPath, Real))
    Roots.emplace_back(sys::path::parent_path(sys::path::parent_path(Real)));
  Roots.emplace_back("/usr/local/cuda");
  return Roots;
}

/// ptxas looks up the date of each source file whose date is absent or 0, and stores it. The same sources would then
/// give different bytes in each checkout.
static std::string withFixedFileDates(StringRef Ptx) {
  std::string Dated;
  for (const StringRef Line : split(Ptx, '\n'))
    Dated += (Line + (Line.starts_with("\t.file\t") ? ", 1, 0\n" : "\n")).str();
  return Dated;
}

/// Returns a cubin, or nothing if no ptxas is installed that knows the architecture.
static Expected<std::optional<std::string>> assemblePtx(StringRef Ptx, StringRef Arch, bool HasLines) {
  std::vector<std::string> Options = {"-O3", "--gpu-name", Arch.str()};
  if (HasLines)
    Options.emplace_back("--generate-line-info");
  for (const std::string &Root : cudaRoots()) {
    const std::string Program = Root + "/bin/ptxas";
    if (!sys::fs::can_execute(Program))
      continue;
    Expected<std::string> Cubin = runTool(Program, Options, withFixedFileDates(Ptx), "kernels.ptx");
    if (Cubin)
      return std::move(*Cubin);
    // A toolkit that is too old or too new for the architecture is no error, since the driver can compile the PTX.
    const std::string Message = toString(Cubin.takeError());
    if (!StringRef(Message).contains("gpu-name") && !StringRef(Message).contains("Unsupported .version"))
      return createStringError(Message);
  }
  return std::nullopt;
}

/// NVIDIA's linker may give all shared variables that several entries use addresses of their own, so that one kernel's
/// would count towards another's limit.
static void giveEntriesOwnSharedMemory(Module &M, unsigned AddressSpace) {
  for (GlobalVariable *Shared : to_vector(make_pointer_range(M.globals()))) {
    if (Shared->getAddressSpace() != AddressSpace || Shared->isDeclaration())
      continue;
    convertUsersOfConstantsToInstructions(Shared);
    const auto FunctionOf = [](User *U) { return cast<Instruction>(U)->getFunction(); };
    if (Shared->use_empty() ||
        !all_of(Shared->users(), [&](User *U) { return isa<Instruction>(U) && FunctionOf(U)->hasKernelCallingConv(); }))
      continue;
    const SmallSetVector<Function *, 2> Entries(from_range, map_range(Shared->users(), FunctionOf));
    for (const Function *Entry : drop_begin(Entries)) {
      auto *Own = new GlobalVariable(M, Shared->getValueType(), /*isConstant=*/false, Shared->getLinkage(),
                                     Shared->getInitializer(), Shared->getName(), nullptr, GlobalValue::NotThreadLocal,
                                     AddressSpace);
      Own->copyAttributesFrom(Shared);
      Shared->replaceUsesWithIf(Own, [&](const Use &U) { return FunctionOf(U.getUser()) == Entry; });
    }
  }
}

namespace {

class NVPTXTarget final : public Target {
public:
  NVPTXTarget()
      : Target({.Family = abi::Family::cuda,
                .Description = "NVIDIA GPUs",
                .Architectures = "NVIDIA from sm_70",
                .Triple = "nvptx64-nvidia-cuda",
                .Macros = {"__NVPTX__", "__PTX__"},
                .ParseServesCpu = true,
                .GlobalAddressSpace = 1,
                .SharedAddressSpace = 3,
                .MostDeclaredSharedBytes = 48 << 10,
                .LanesStopAlone = true,
                .HasOnlyLineDirectives = true}) {} // With anything more, ptxas would stop optimising.

  [[nodiscard]] bool hasArchitecture(StringRef Name) const override {
    // Volta brought the independent threads and the memory model that Ferry's kernels rely on.
    constexpr unsigned Oldest = 70;
    StringRef Digits = Name;
    unsigned Number = 0;
    if (!Digits.consume_front("sm_") || Digits.consumeInteger(10, Number) || Number < Oldest)
      return false;
    const Triple Own(traits().Triple);
    std::string Unused;
    const llvm::Target *BackEnd = TargetRegistry::lookupTarget(Own, Unused);
    return BackEnd &&
           std::unique_ptr<MCSubtargetInfo>(BackEnd->createMCSubtargetInfo(Own, "", ""))->isCPUStringValid(Name);
  }

  GridPosition gridPosition(IRBuilderBase &Builder, Value * /*Task*/, unsigned Axis) const override {
    const auto Read = [&](StringRef Register) {
      return callIntrinsic(Builder, "nvvm.read.ptx.sreg." + Register + "." + Twine("xyz"[Axis]));
    };
    return {.Thread = Read("tid"), .BlockSize = Read("ntid"), .Block = Read("ctaid"), .GridSize = Read("nctaid")};
  }

  Value *warpSize(IRBuilderBase &Builder) const override { return Builder.getInt32(Lanes); }

  void barrier(IRBuilderBase &Builder, Value * /*Task*/) const override {
    callIntrinsic(Builder, BarrierIntrinsic, Builder.getInt32(0));
  }

  Value *shuffle(IRBuilderBase &Builder, Value * /*Task*/, Value *Word, Value *Lane) const override {
    return callIntrinsic(Builder, "nvvm.shfl.sync.idx.i32",
                         {Builder.getInt32(UINT32_MAX), Word, Lane, Builder.getInt32(Lanes - 1)});
  }

  Value *exchange(IRBuilderBase &Builder, Value * /*Task*/, Value *Word, Value *Distance,
                  LaneRange Among) const override {
    return callIntrinsic(Builder, "nvvm.shfl.sync.bfly.i32",
                         {Among.mask(Builder, Lanes), Word, Distance, Builder.getInt32(Lanes - 1)});
  }

  Value *ballot(IRBuilderBase &Builder, Value * /*Task*/, Value *Vote) const override {
    return callIntrinsic(Builder, "nvvm.vote.ballot.sync", {Builder.getInt32(UINT32_MAX), Vote});
  }

  /// `match.any` takes a step for each different value. From the text below, ptxas makes half the instructions that it
  /// does from the back end's own code for the same ballots.
  Value *peers(IRBuilderBase &Builder, Value * /*Task*/, Value *Word) const override {
    const auto Agreeing = [](StringRef Lanes, unsigned Bit) {
      return formatv("and.b32 {0}, $1, {1}; setp.ne.u32 set, {0}, 0; vote.sync.ballot.b32 {0}, set, -1; "
                     "@!set not.b32 {0}, {0}; ",
                     Lanes, 1U << Bit)
          .str();
    };
    std::string Text = "{ .reg .pred set; .reg .b32 low, high; mov.b32 $0, -1; ";
    for (unsigned Bit = 0; Bit < CHAR_BIT; Bit += 2) // 0x80 is the truth table of a & b & c.
      Text += Agreeing("low", Bit) + Agreeing("high", Bit + 1) + "lop3.b32 $0, $0, low, high, 0x80; ";
    auto *Signature = FunctionType::get(Word->getType(), Word->getType(), /*isVarArg=*/false);
    CallInst *Call = Builder.CreateCall(InlineAsm::get(Signature, Text + "}", "=&r,r", /*hasSideEffects=*/true), Word);
    Call->setConvergent();
    Call->setOnlyAccessesInaccessibleMemory();
    return Call;
  }

  Value *gather(IRBuilderBase &Builder, Value * /*Task*/, LaneRange Among, LaneRange Needed) const override {
    callIntrinsic(Builder, WarpSyncIntrinsic, Among.mask(Builder, Lanes));
    Value *There = callIntrinsic(Builder, "nvvm.vote.ballot.sync", {Among.mask(Builder, Lanes), Builder.getTrue()});
    Value *Wanted = Needed.mask(Builder, Lanes);
    return Builder.CreateICmpEQ(Builder.CreateAnd(There, Wanted), Wanted);
  }

  void abandonThread(IRBuilderBase &Builder, Value * /*Task*/) const override { callIntrinsic(Builder, ExitIntrinsic); }

  void lowerAtomic(Instruction &I) const override {
    auto *Update = dyn_cast<AtomicRMWInst>(&I);
    if (!narrowScope(I, "device") || !Update || Update->getOrdering() == AtomicOrdering::Monotonic)
      return;
    // The back end ignores the ordering of an atomic update, so fences must provide it.
    if (isReleaseOrStronger(Update->getOrdering()))
      IRBuilder<>(Update).CreateFence(Update->getOrdering(), Update->getSyncScopeID());
    if (isAcquireOrStronger(Update->getOrdering()))
      IRBuilder<>(Update->getNextNode()).CreateFence(AtomicOrdering::Acquire, Update->getSyncScopeID());
    Update->setOrdering(AtomicOrdering::Monotonic);
  }

  void defineEntry(Function &Run, const abi::Plan &Plan, const abi::Variant &Variant) const override {
    Function *Entry = createEntry(*Run.getParent(), Variant.symbol);
    Entry->setCallingConv(CallingConv::PTX_Kernel);
    Argument *Slots = Entry->getArg(1);
    Slots->addAttr(Attribute::getWithByValType(Run.getContext(), callRunFromGpuEntry(*Entry, Run, Plan)));
    Slots->addAttr(Attribute::get(Run.getContext(), "nvvm.grid_constant"));
    Slots->addAttr(Attribute::ReadOnly);
    // Told the block's size, ptxas gives a thread few enough registers for a whole team to fit.
    if (!Plan.team.empty())
      Entry->addFnAttr("nvvm.maxntid",
                       join(map_range(reverse(Plan.team), [](uint32_t Size) { return utostr(Size); }), ","));
    if (Variant.schedule.threads != 0) {
      Entry->addFnAttr("nvvm.maxntid", utostr(Variant.schedule.threads));
      Entry->addFnAttr("nvvm.minctasm", utostr(Variant.schedule.resident_blocks));
    }
  }

  [[nodiscard]] BackEndSettings backEndSettings(StringRef Arch, const HostMachine & /*Host*/) const override {
    // PTX 7.8 has all that kernels use, and runs on drivers from 520. Later architectures bring their own minimum.
    const bool FitsPtx78 = is_contained({"sm_70", "sm_72", "sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90"}, Arch);
    return {.CPU = Arch.str(),
            .Features = FitsPtx78 ? "+ptx78" : "",
            .RunsSLPVectorizer = false,
            .Output = CodeGenFileType::AssemblyFile};
  }

  [[nodiscard]] std::unique_ptr<MatrixUnits> matrixUnits(StringRef Arch) const override {
    return nvptxMatrixUnits(Arch);
  }

  [[nodiscard]] std::vector<StringRef> betterForMatrices(StringRef Arch) const override {
    if (Arch == "sm_75") // It is the default, which stands for all later GPUs.
      return {"sm_80", "sm_90a"};
    return Arch == "sm_90" ? std::vector<StringRef>{"sm_90a"} : std::vector<StringRef>();
  }

  Value *approximate(IRBuilderBase &Builder, Approximation Which, Value *Of) const override {
    static constexpr auto Names =
        std::to_array<StringRef>({"rcp.approx.ftz.f", "sqrt.approx.ftz.f", "rsqrt.approx.ftz.f", "ex2.approx.ftz",
                                  "lg2.approx.ftz.f", "sin.approx.ftz.f", "cos.approx.ftz.f"});
    return callFloatIntrinsic(Builder, "nvvm." + Names[static_cast<size_t>(Which)], Of);
  }

  [[nodiscard]] std::vector<std::string> mathLibraryPaths() const override {
    std::vector<std::string> Paths;
    for (const std::string &Root : cudaRoots())
      Paths.push_back(Root + "/nvvm/libdevice/libdevice.10.bc");
    Paths.emplace_back("/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc");
    // libclc's other build for NVIDIA, "nvidiacl", is of no use here: it needs libdevice itself.
    Paths.push_back(libclcPath("nvptx64--.bc"));
    return Paths;
  }

  void prepare(Function &F) const override {
    keepBarrierLoopsApart(F, BarrierIntrinsic, [](IRBuilderBase &Builder) {
      callIntrinsic(Builder, WarpSyncIntrinsic, Builder.getInt32(UINT32_MAX));
    });
  }

  void finish(Module &M, StringRef Arch) const override {
    storeLongDoublesAsIntegers(M);
    giveEntriesOwnSharedMemory(M, traits().SharedAddressSpace);
    for (Function &F : M) {
      keepChosenZeros(F);
      combineUpdatesInWarps(F);
      keepSubnormalsInAtomics(F);
      if (!F.hasKernelCallingConv())
        continue;
      if (abi::overlaps_launches(Arch.str()))
        awaitPreviousKernel(F);
      stopBlocksAfterFaults(F);
      hideMasksOfNestedLoops(F);
    }
  }

  [[nodiscard]] Expected<std::vector<Image>> makeImages(StringRef Output, const Module &M, StringRef Arch,
                                                        const ImageOptions &Options) const override {
    std::string Ptx = withFixedRounding(withoutEscapedQuotes(withoutNarrowStores(Output)));
    Expected<std::optional<std::string>> Assembled =
        Options.RunsAssembler ? assemblePtx(Ptx, Arch, !M.debug_compile_units().empty()) : std::optional<std::string>();
    if (!Assembled)
      return Assembled.takeError();
    std::vector<Image> Images;
    if (std::optional<std::string> &Cubin = *Assembled)
      Images.push_back({object::IMG_Cubin, "cubin", std::move(*Cubin)});
    Images.push_back({object::IMG_PTX, "ptx", std::move(Ptx)});
    return Images;
  }

private:
  /// NVIDIA's assembler ends a string at `\"`, which LLVM writes for a quote in the name of a source file.
  static std::string withoutEscapedQuotes(std::string Ptx) {
    for (size_t At = Ptx.find('\\'); At != std::string::npos; At = Ptx.find('\\', At + 2))
      if (Ptx[At + 1] == '"')
        Ptx.replace(At + 1, 1, "042");
    return Ptx;
  }

  /// The back end has fused what it should. NVIDIA's assembler may fuse any product and sum that name no rounding, and
  /// would choose otherwise once the runtime has joined the kernel with others.
  static std::string withFixedRounding(StringRef Ptx) {
    std::string Fixed;
    for (const StringRef Line : split(Ptx.drop_back(Ptx.ends_with("\n")), '\n')) {
      const StringRef Kind = Line.take_front(StringRef("\tadd").size());
      StringRef Rest = Line.drop_front(Kind.size());
      Rest.consume_front(".ftz");
      const bool IsOpen =
          is_contained({"\tadd", "\tsub", "\tmul"}, Kind) && (Rest.starts_with(".f") || Rest.starts_with(".bf"));
      Fixed += (Kind + (IsOpen ? ".rn" : "") + Line.drop_front(Kind.size()) + "\n").str();
    }
    return Fixed;
  }

  static constexpr unsigned Lanes = 32;
  static constexpr StringLiteral BarrierIntrinsic = "nvvm.barrier.cta.sync.aligned.all";
  static constexpr StringLiteral WarpSyncIntrinsic = "nvvm.bar.warp.sync";
  static constexpr StringLiteral ExitIntrinsic = "nvvm.exit";

  /// The runtime may launch the entry while the kernel before it still runs, so the entry waits for that kernel before
  /// it touches memory. The optimiser would move loads of read-only arrays above the wait, so this must follow it.
  static void awaitPreviousKernel(Function &Entry) {
    // The first basic block loads from no array, since each such load follows the test that the thread has an index.
    IRBuilder<> Builder(&Entry.getEntryBlock(), Entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    callIntrinsic(Builder, "nvvm.griddepcontrol.wait");
  }

  /// In some nests of loops, NVIDIA's assembler forgets to gather a warp between an inner loop and a barrier. Once it
  /// cannot tell which threads a synchronisation is for, it gathers the warp explicitly wherever that is needed. That
  /// costs a little, so it is done only where the optimiser has left a loop inside a loop with a barrier.
  static void hideMasksOfNestedLoops(Function &Entry) {
    const auto IsWarpSync = [](const Instruction &I) {
      return isCallOf(I, WarpSyncIntrinsic) && isa<Constant>(I.getOperand(0));
    };
    if (none_of(instructions(Entry), IsWarpSync))
      return;
    const LoopInfo Loops{DominatorTree(Entry)};
    for (Instruction &Sync : make_filter_range(instructions(Entry), IsWarpSync))
      if (const Loop *Around = Loops.getLoopFor(Sync.getParent()); Around && !Around->isInnermost()) {
        IRBuilder<> Builder(&Sync);
        Value *Lower = callIntrinsic(Builder, "nvvm.read.ptx.sreg.lanemask.le");
        Sync.setOperand(0, Builder.CreateOr(Lower, callIntrinsic(Builder, "nvvm.read.ptx.sreg.lanemask.gt")));
      }
  }

  /// Each barrier counts the threads that arrive, and they all exit if one is missing. See BlockFaults.h.
  void stopBlocksAfterFaults(Function &Entry) const {
    const std::optional<BarriersAndExits> Found = findBarriersAndExits(Entry, BarrierIntrinsic, ExitIntrinsic);
    if (!Found)
      return;
    for (Instruction *Barrier : Found->Barriers) {
      IRBuilder<> Builder(Barrier);
      Value *Threads = gridFact(Builder, /*Task=*/nullptr, detail::GridFact::threads);
      Value *Arrived =
          callIntrinsic(Builder, "nvvm.barrier.cta.red.popc.aligned.all", {Builder.getInt32(0), Builder.getTrue()});
      exitIf(Builder.CreateICmpNE(Builder.CreateZExt(Arrived, Threads->getType()), Threads), *Barrier);
      Barrier->eraseFromParent();
    }
  }
};

} // namespace

const Target &nvptxTarget() {
  static const NVPTXTarget Only;
  return Only;
}

} // namespace ferry
