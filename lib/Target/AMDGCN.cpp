// AMD's GPUs. An image is a code object: a shared ELF file for one architecture.

#include "Target/AMDGCNMiscompiles.h"
#include "Target/BarrierLoops.h"
#include "Target/BlockFaults.h"
#include "Target/Building.h"
#include "Target/SignedZeros.h"
#include "Target/Tools.h"

#include "llvm/IR/Module.h"
#include "llvm/TargetParser/TargetParser.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

class AMDGCNTarget final : public Target {
public:
  AMDGCNTarget()
      : Target({.Family = abi::Family::amd,
                .Description = "AMD GPUs",
                .Architectures = "AMD from gfx900",
                .Triple = "amdgcn-amd-amdhsa",
                .Macros = {"__AMDGCN__", "__AMDGPU__", "__AMD__"},
                .GlobalAddressSpace = 1,
                .SharedAddressSpace = 3,
                .MostSharedBytes = 160 << 10,
                .UsualSharedBytes = 64 << 10,
                .MultipliesShortFloats = false,
                .WithOtherSeats = "gfx90a"}) {}

  [[nodiscard]] bool hasArchitecture(StringRef Name) const override {
    constexpr unsigned Oldest = 9;
    return Name.starts_with("gfx") && !Name.contains('-') && AMDGPU::parseArchAMDGCN(Name) != AMDGPU::GK_NONE &&
           AMDGPU::getIsaVersion(Name).Major >= Oldest;
  }

  GridPosition gridPosition(IRBuilderBase &Builder, Value * /*Task*/, unsigned Axis) const override {
    const auto Read = [&](StringRef Register) {
      return callIntrinsic(Builder, "amdgcn." + Register + ".id." + Twine("xyz"[Axis]));
    };
    // HSA's dispatch packet has three 16-bit block sizes at byte 4, and three 32-bit counts of threads at byte 12.
    Value *Packet = callIntrinsic(Builder, "amdgcn.dispatch.ptr");
    const auto Field = [&](unsigned Offset, unsigned Bytes) {
      Value *Address = Builder.CreateInBoundsPtrAdd(Packet, Builder.getInt64(Offset + (Axis * Bytes)));
      return Builder.CreateZExt(Builder.CreateLoad(Builder.getIntNTy(8 * Bytes), Address), Builder.getInt32Ty());
    };
    Value *BlockSize = Field(4, 2);
    return {.Thread = Read("workitem"),
            .BlockSize = BlockSize,
            .Block = Read("workgroup"),
            .GridSize = Builder.CreateUDiv(Field(12, 4), BlockSize)};
  }

  Value *warpSize(IRBuilderBase &Builder) const override { return callIntrinsic(Builder, "amdgcn.wavefrontsize"); }

  void barrier(IRBuilderBase &Builder, Value * /*Task*/) const override {
    Builder.CreateFence(AtomicOrdering::Release, blockScope(Builder));
    callIntrinsic(Builder, BarrierIntrinsic);
    Builder.CreateFence(AtomicOrdering::Acquire, blockScope(Builder));
  }

  Value *shuffle(IRBuilderBase &Builder, Value * /*Task*/, Value *Word, Value *Lane) const override {
    return callIntrinsic(Builder, "amdgcn.ds.bpermute", {Builder.CreateShl(Lane, 2), Word});
  }

  Value *ballot(IRBuilderBase &Builder, Value *Task, Value *Vote) const override {
    Value *Votes = votesOfWarp(Builder, Vote);
    Value *First = Builder.CreateZExt(Builder.CreateAnd(laneInWarp(Builder, Task), 32), Votes->getType());
    return Builder.CreateTrunc(Builder.CreateLShr(Votes, First), Builder.getInt32Ty());
  }

  Value *gather(IRBuilderBase &Builder, Value * /*Task*/, LaneRange /*Among*/, LaneRange Needed) const override {
    const SyncScope::ID Warp = Builder.getContext().getOrInsertSyncScopeID("wavefront");
    Builder.CreateFence(AtomicOrdering::Release, Warp);
    callIntrinsic(Builder, "amdgcn.wave.barrier");
    Builder.CreateFence(AtomicOrdering::Acquire, Warp);
    Value *Wanted = Needed.mask(Builder, 64);
    return Builder.CreateICmpEQ(Builder.CreateAnd(activeLanes(Builder), Wanted), Wanted);
  }

  /// The instruction ends the thread's whole warp.
  void abandonThread(IRBuilderBase &Builder, Value * /*Task*/) const override { callIntrinsic(Builder, ExitIntrinsic); }

  void lowerAtomic(Instruction &I) const override {
    // Leaves lie in the device's own memory. Told that, the back end uses the hardware's instruction for an update.
    if (narrowScope(I, "agent") && isa<AtomicRMWInst>(I))
      I.setMetadata("amdgpu.no.fine.grained.memory", MDNode::get(I.getContext(), {}));
  }

  void defineEntry(Function &Run, const abi::Plan &Plan, const abi::Variant &Variant) const override {
    constexpr unsigned ConstantAddressSpace = 4;
    Function *Entry = createEntry(*Run.getParent(), Variant.symbol, {0, ConstantAddressSpace});
    Entry->setCallingConv(CallingConv::AMDGPU_KERNEL);
    Entry->addFnAttr("uniform-work-group-size", "true");
    if (Variant.schedule.threads != 0) // A smaller block leaves each thread more registers.
      Entry->addFnAttr("amdgpu-flat-work-group-size", "1," + std::to_string(Variant.schedule.threads));
    Entry->getArg(1)->addAttr(Attribute::getWithByRefType(Run.getContext(), callRunFromGpuEntry(*Entry, Run, Plan)));
  }

  [[nodiscard]] BackEndSettings backEndSettings(StringRef Arch, const HostMachine & /*Host*/) const override {
    return {.CPU = Arch.str(), .Features = UnsoundFeaturesOff.str()};
  }

  [[nodiscard]] std::unique_ptr<MatrixUnits> matrixUnits(StringRef Arch) const override {
    return amdgcnMatrixUnits(Arch);
  }

  Value *approximate(IRBuilderBase &Builder, Approximation Which, Value *Of) const override {
    static constexpr auto Names = std::to_array<StringRef>({"rcp", "sqrt", "rsq", "exp2", "log", "sin", "cos"});
    if (Which >= Approximation::Sine) // These take whole turns, and only a few of them.
      Of = callFloatIntrinsic(Builder, "amdgcn.fract",
                              Builder.CreateFMul(Of, ConstantFP::get(Of->getType(), numbers::inv_pi / 2)));
    return callFloatIntrinsic(Builder, "amdgcn." + Names[static_cast<size_t>(Which)], Of);
  }

  [[nodiscard]] std::vector<std::string> mathLibraryPaths() const override {
    const char *Root = std::getenv("ROCM_PATH");
    return {std::string(Root ? Root : "/opt/rocm") + "/amdgcn/bitcode/ocml.bc",
            "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode/ocml.bc", libclcPath("amdgcn-amd-amdhsa.bc")};
  }

  /// OCML reads its settings from constants that its user defines. Ferry gives it the architecture, asks for correctly
  /// rounded square roots, and leaves every other switch off.
  void configureMathLibrary(Module &M, StringRef Arch) const override {
    for (GlobalVariable &Control : M.globals()) {
      if (!Control.isDeclaration() || !Control.getName().starts_with("__oclc_"))
        continue;
      uint64_t Setting = Control.getName().contains("correctly_rounded_sqrt") ? 1 : 0;
      if (Control.getName() == "__oclc_ISA_version") {
        const AMDGPU::IsaVersion Version = AMDGPU::getIsaVersion(Arch);
        Setting = (Version.Major * 1000) + (Version.Minor * 100) + Version.Stepping;
      }
      Control.setInitializer(ConstantInt::get(Control.getValueType(), Setting));
      Control.setConstant(true);
      Control.setVisibility(GlobalValue::DefaultVisibility);
      Control.setLinkage(GlobalValue::InternalLinkage);
    }
  }

  void prepare(Function &F) const override {
    keepBarrierLoopsApart(F, BarrierIntrinsic,
                          [](IRBuilderBase &Builder) { callIntrinsic(Builder, "amdgcn.wave.barrier"); });
  }

  void finish(Module &M, StringRef Arch) const override {
    for (Function &F : M) {
      keepChosenZeros(F);
      rescaleStackPointer(F, Arch);
      if (F.hasKernelCallingConv())
        stopBlocksAfterFaults(F);
    }
  }

  void addBackEndPass(std::unique_ptr<Pass> Next, function_ref<void(Pass *)> Add) const override {
    addPassIfSound(std::move(Next), Add);
  }

  [[nodiscard]] Expected<std::vector<Image>> makeImages(StringRef Output, const Module & /*M*/, StringRef /*Arch*/,
                                                        const ImageOptions & /*Options*/) const override {
    return linkSharedObject(Output, "hsaco", {});
  }

private:
  static constexpr StringLiteral BarrierIntrinsic = "amdgcn.s.barrier";
  static constexpr StringLiteral ExitIntrinsic = "amdgcn.endpgm";

  static SyncScope::ID blockScope(IRBuilderBase &Builder) {
    return Builder.getContext().getOrInsertSyncScopeID("workgroup");
  }

  static Value *votesOfWarp(IRBuilderBase &Builder, Value *Vote) {
    return Builder.CreateIntrinsic(Builder.getInt64Ty(), Intrinsic::lookupIntrinsicID("llvm.amdgcn.ballot"), Vote);
  }

  static Value *activeLanes(IRBuilderBase &Builder) { return votesOfWarp(Builder, Builder.getTrue()); }

  /// A thread sets a flag in shared memory as it exits, and the others read it after each barrier. See BlockFaults.h.
  void stopBlocksAfterFaults(Function &Entry) const {
    const std::optional<BarriersAndExits> Found = findBarriersAndExits(Entry, BarrierIntrinsic, ExitIntrinsic);
    if (!Found)
      return;
    IRBuilder<> Builder(&Entry.getEntryBlock(), Entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Type *Word = Builder.getInt32Ty();
    auto *Flag = new GlobalVariable(*Entry.getParent(), Word, /*isConstant=*/false, GlobalValue::InternalLinkage,
                                    PoisonValue::get(Word), "ferry.has_exited", nullptr, GlobalValue::NotThreadLocal,
                                    traits().SharedAddressSpace);
    const SyncScope::ID Block = blockScope(Builder);
    Builder.CreateStore(Builder.getInt32(0), Flag)->setAtomic(AtomicOrdering::Monotonic, Block);
    barrier(Builder, /*Task=*/nullptr);

    for (Instruction *Exit : Found->Exits) {
      Builder.SetInsertPoint(Exit);
      Builder.CreateStore(Builder.getInt32(1), Flag)->setAtomic(AtomicOrdering::Monotonic, Block);
      Builder.CreateFence(AtomicOrdering::Release, Block);
    }
    for (Instruction *Barrier : Found->Barriers) {
      Instruction *After = Barrier->getNextNode();
      while (isa<FenceInst>(After))
        After = After->getNextNode();
      Builder.SetInsertPoint(After);
      LoadInst *HasExited = Builder.CreateLoad(Word, Flag);
      HasExited->setAtomic(AtomicOrdering::Monotonic, Block);
      exitIf(Builder.CreateIsNotNull(HasExited), *After);
    }
    followFaultedLanes(Entry, Found->Barriers);
  }

  /// A lane that branches to a fault is only switched off. The warp runs that code once its other lanes have left every
  /// loop around the branch, and without that lane's values they may never do so. So they return at their next barrier.
  /// They must not exit, since that would end the warp before the fault is recorded.
  static void followFaultedLanes(Function &Entry, ArrayRef<Instruction *> Barriers) {
    IRBuilder<> Builder(&Entry.getEntryBlock(), Entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Value *AtStart = activeLanes(Builder);
    for (Instruction *Barrier : Barriers) {
      assert(Barrier->getFunction() == &Entry && "a helper has no barrier");
      Builder.SetInsertPoint(Barrier);
      Instruction *End =
          SplitBlockAndInsertIfThen(Builder.CreateICmpNE(activeLanes(Builder), AtStart), Barrier, /*Unreachable=*/true);
      ReplaceInstWithInst(End, ReturnInst::Create(Builder.getContext()));
    }
  }
};

} // namespace

const Target &amdgcnTarget() {
  static const AMDGCNTarget Only;
  return Only;
}

} // namespace ferry
