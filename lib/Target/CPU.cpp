// The CPU device. An image is a shared object for the host's processor.
//
// Its kernels normally run as tasks, each a loop over a box of indices, and `Task` points to an `abi::CpuTask`. For
// tests they can run on a grid that the runtime simulates. `Task` then points to an `abi::CpuGridThread`, through which
// the runtime provides what a GPU has in hardware.

#include "Kernel/Markers.h"
#include "Target/Building.h"
#include "Target/Tools.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/IR/Module.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

using namespace llvm;

namespace ferry {
namespace {

class CPUTarget final : public Target {
public:
  CPUTarget()
      : Target({.Family = abi::Family::cpu,
                .Description = "the CPU device",
                .Architectures = "'cpu'",
                // Each of the runtime's threads runs one block at a time.
                .SharedMemoryMode = GlobalValue::LocalDynamicTLSModel,
                .HasApproximations = false}) {}

  [[nodiscard]] bool hasArchitecture(StringRef Name) const override { return Name == "cpu"; }

  GridPosition gridPosition(IRBuilderBase &Builder, Value *Task, unsigned Axis) const override {
    const auto Read = [&](size_t Array) {
      return loadMember(Builder, Task, Array + (Axis * sizeof(uint32_t)), Builder.getInt32Ty());
    };
    return {.Thread = Read(offsetof(abi::CpuGridThread, thread)),
            .BlockSize = Read(offsetof(abi::CpuGridThread, block_size)),
            .Block = Read(offsetof(abi::CpuGridThread, block)),
            .GridSize = Read(offsetof(abi::CpuGridThread, grid_size))};
  }

  Value *warpSize(IRBuilderBase &Builder) const override { return Builder.getInt32(abi::cpu_warp_size); }

  void barrier(IRBuilderBase &Builder, Value *Task) const override {
    callMember(Builder, Task, offsetof(abi::CpuGridThread, barrier), Builder.getVoidTy());
  }

  Value *shuffle(IRBuilderBase &Builder, Value *Task, Value *Word, Value *Lane) const override {
    return callMember(Builder, Task, offsetof(abi::CpuGridThread, shuffle), Word->getType(), {Word, Lane});
  }

  /// A fault ends the whole block at once, so no lane is ever missing.
  Value *gather(IRBuilderBase &Builder, Value *Task, LaneRange Among, LaneRange /*Needed*/) const override {
    shuffle(Builder, Task, Among.First, Among.First);
    return Builder.getTrue();
  }

  void abandonThread(IRBuilderBase &Builder, Value *Task) const override {
    static_assert(offsetof(abi::CpuGridThread, task) == 0, "one offset must serve tasks and the threads of a grid");
    callMember(Builder, Task, offsetof(abi::CpuTask, abandon), Builder.getVoidTy());
  }

  /// The x86 back end calls these two to round to `__bf16`, and older versions of libgcc lack them.
  void exportBackEndHelpers(Module &M) const override {
    for (const StringRef Name : {"__truncsfbf2", "__truncdfbf2"})
      if (Function *Helper = libraryFunction(M, Name)) {
        Helper->setName(Name);
        Helper->setLinkage(GlobalValue::ExternalLinkage);
        Helper->setVisibility(GlobalValue::HiddenVisibility);
      }
  }

  /// libomptarget calls the entry once, with an `abi::CpuLaunch`. The entry hands `Run` to that, and the runtime calls
  /// it for each task, or for each thread of the grid.
  void defineEntry(Function &Run, const abi::Plan &Plan, const abi::Variant &Variant) const override {
    Function *Entry = createEntry(*Run.getParent(), Variant.symbol);
    // These let the optimiser load launch values ahead of a loop, even those that are used only after a check.
    Run.addDereferenceableParamAttr(0, Plan.block_size);
    Run.addParamAttr(0, Attribute::getWithAlignment(Run.getContext(), Align(sizeof(uint64_t))));

    IRBuilder<> Builder(&Entry->getEntryBlock());
    Value *Launch = Entry->getArg(1);
    const size_t Member = Variant.mapping == abi::Mapping::task_loop ? offsetof(abi::CpuLaunch, run)
                                                                     : offsetof(abi::CpuLaunch, run_on_grid);
    callMember(Builder, Launch, Member, Builder.getVoidTy(), {Launch, &Run});
    Builder.CreateRetVoid();
  }

  [[nodiscard]] BackEndSettings backEndSettings(StringRef /*Arch*/, const HostMachine &Host) const override {
    return {.CPU = Host.CPU, .Features = Host.Features, .HasFunctionSections = true};
  }

  [[nodiscard]] Expected<std::vector<Image>> makeImages(StringRef Output, const Module & /*M*/, StringRef /*Arch*/,
                                                        const ImageOptions & /*Options*/) const override {
    // libomptarget loads all images into the global scope, and the images of different files have the same symbols.
    // `-Bsymbolic` keeps each to its own.
    std::vector<std::string> Options = {"-Bsymbolic", "--gc-sections", "--eh-frame-hdr", "--as-needed"};
    for (const char *Name : {LIBM_SO, LIBGCC_S_SO, LIBC_SO, LD_SO})
      Options.push_back(loadedLibrary(Name));
    return linkSharedObject(Output, "so", Options);
  }

private:
  static Value *loadMember(IRBuilderBase &Builder, Value *Record, size_t Offset, Type *Held) {
    return Builder.CreateLoad(Held, Builder.CreateInBoundsPtrAdd(Record, Builder.getInt64(Offset)));
  }

  /// Calls a function pointer in one of the runtime's records.
  static Value *callMember(IRBuilderBase &Builder, Value *Record, size_t Offset, Type *Result,
                           ArrayRef<Value *> Arguments = {}) {
    const auto Parameters = to_vector(map_range(Arguments, [](const Value *V) { return V->getType(); }));
    return Builder.CreateCall(FunctionType::get(Result, Parameters, false),
                              loadMember(Builder, Record, Offset, Builder.getPtrTy()), Arguments);
  }

  /// The linker's argument for one of the host's C libraries. The compiler has them loaded, which tells where they are.
  static std::string loadedLibrary(const char *Name) {
    void *Handle = dlopen(Name, RTLD_LAZY);
    const link_map *Map = nullptr;
    if (!Handle || dlinfo(Handle, RTLD_DI_LINKMAP, static_cast<void *>(&Map)) != 0)
      return std::string("-l:") + Name;
    return Map->l_name;
  }
};

} // namespace

const Target &cpuTarget() {
  static const CPUTarget Only;
  return Only;
}

} // namespace ferry
