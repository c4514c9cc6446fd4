// OpenCL's devices, such as Intel's GPUs. An image is a SPIR-V module, which the driver compiles.
//
// Each entry has an image of its own. A driver then spends no time on variants that never run, and a device without
// `double` can run a file's other kernels.

#include "Target/Building.h"
#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Labels.h"
#include "Target/SPIRV/Legalize.h"
#include "Target/SPIRV/Meetings.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <numeric>

using namespace llvm;

namespace ferry {
namespace {

using spirv::Meeting;

class SPIRVTarget final : public Target {
public:
  SPIRVTarget()
      : Target({.Family = abi::Family::opencl,
                .Description = "OpenCL devices",
                .Architectures = "'spirv'",
                .Triple = "spirv64v1.0-unknown-unknown",
                .Macros = {"__SPIRV__", "__SPIRV64__"},
                .ParsedAs = &nvptxTarget(),
                .ParseServesCpu = true,
                .GlobalAddressSpace = spirv::GlobalSpace,
                .SharedAddressSpace = spirv::LocalSpace,
                .UsualSharedBytes = 48 << 10,
                .MostDirectBytes = abi::max_direct_opencl_block,
                .MultipliesShortFloats = false,
                .HasApproximations = false, // OpenCL does not say how rough its own are.
                .HasImageForEachEntry = true}) {}

  [[nodiscard]] bool hasArchitecture(StringRef Name) const override { return Name == "spirv"; }

  GridPosition gridPosition(IRBuilderBase &Builder, Value * /*Task*/, unsigned Axis) const override {
    const auto Read = [&](StringRef Name, uint64_t Most) {
      CallInst *Call = spirv::callBuiltin(Builder, "get_" + Name, Builder.getInt64Ty(), Builder.getInt32(Axis));
      Call->addRangeRetAttr(ConstantRange(APInt(64, 0), APInt(64, Most + 1)));
      return Builder.CreateTrunc(Call, Builder.getInt32Ty());
    };
    constexpr uint64_t MostThreads = 1024;
    return {.Thread = Read("local_id", MostThreads - 1),
            .BlockSize = Read("local_size", MostThreads),
            .Block = Read("group_id", INT32_MAX - 1),
            .GridSize = Read("num_groups", INT32_MAX)};
  }

  Value *warpSize(IRBuilderBase &Builder) const override { return Builder.getInt32(spirv::WarpLanes); }

  void barrier(IRBuilderBase &Builder, Value * /*Task*/) const override { createMeeting(Builder, Meeting::Barrier); }

  Value *shuffle(IRBuilderBase &Builder, Value * /*Task*/, Value *Word, Value *Lane) const override {
    return createMeeting(Builder, Meeting::Shuffle, {Word, Lane});
  }

  Value *ballot(IRBuilderBase &Builder, Value * /*Task*/, Value *Vote) const override {
    return createMeeting(Builder, Meeting::Match,
                         {Builder.CreateZExt(Vote, Builder.getInt32Ty()), Builder.getInt32(1)});
  }

  Value *peers(IRBuilderBase &Builder, Value * /*Task*/, Value *Word) const override {
    Value *Lowest = Builder.CreateAnd(Word, UINT8_MAX);
    return createMeeting(Builder, Meeting::Match, {Lowest, Lowest});
  }

  /// A fault ends the whole block at once, so no lane is ever missing.
  Value *gather(IRBuilderBase &Builder, Value * /*Task*/, LaneRange /*Among*/, LaneRange /*Needed*/) const override {
    createMeeting(Builder, Meeting::Gather);
    return Builder.getTrue();
  }

  void abandonThread(IRBuilderBase &Builder, Value * /*Task*/) const override {
    createMeeting(Builder, Meeting::Fault);
  }

  /// The entry's one parameter is a struct of the launch's 8-byte slots.
  void defineEntry(Function &Run, const abi::Plan &Plan, const abi::Variant &Variant) const override {
    LLVMContext &Context = Run.getContext();
    Function *Entry = createEntry(*Run.getParent(), Variant.symbol, spirv::PrivateSpace);
    Entry->setCallingConv(CallingConv::SPIR_KERNEL);
    const Type *Slots = callRunFromGpuEntry(*Entry, Run, Plan);
    const SmallVector<Type *> Members(Slots->getArrayNumElements(), Slots->getArrayElementType());
    Entry->getArg(0)->addAttr(Attribute::getWithByValType(Context, StructType::get(Context, Members)));
    if (!Plan.team.empty())
      Entry->addFnAttr(spirv::ThreadsAttribute,
                       std::to_string(std::reduce(Plan.team.begin(), Plan.team.end(), 1U, std::multiplies())));
  }

  /// The back end's own optimisations would bring back what `legalize` has removed, and the driver has the same ones.
  [[nodiscard]] BackEndSettings backEndSettings(StringRef /*Arch*/, const HostMachine & /*Host*/) const override {
    return {.RunsSLPVectorizer = false, .Effort = CodeGenOptLevel::None};
  }

  void prepare(Function &F) const override {
    F.addFnAttr("no-builtins"); // There is no C library, whose functions the optimiser could call in place of a loop.
    // Each meeting of a warp costs much code, and unrolling a loop of them would gain nothing.
    for (Instruction &I : instructions(F))
      if (is_contained({Meeting::Gather, Meeting::Shuffle, Meeting::Match}, spirv::meetingOf(I)))
        cast<CallInst>(I).setCannotDuplicate();
  }

  void finish(Module &M, StringRef /*Arch*/) const override { spirv::legalize(M); }

  void addBackEndPass(std::unique_ptr<Pass> Next, function_ref<void(Pass *)> Add) const override {
    if (Next->getPassName() == "SPIRV Assembly Printer")
      Add(spirv::createFreshLabelsPass());
    Add(Next.release());
  }

  [[nodiscard]] Expected<std::vector<Image>> makeImages(StringRef Output, const Module & /*M*/, StringRef /*Arch*/,
                                                        const ImageOptions & /*Options*/) const override {
    return std::vector<Image>{{.Kind = object::IMG_Object, .Extension = "spv", .Bytes = Output.str()}};
  }
};

} // namespace

const Target &spirvTarget() {
  static const SPIRVTarget Only;
  return Only;
}

} // namespace ferry
