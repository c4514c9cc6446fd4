// A target is a family of devices as the compiler sees it: NVIDIA's GPUs, AMD's GPUs, OpenCL's devices, or the CPU.
//
// The rest of the compiler never asks which target it has. It asks the target for a property or for an operation. To
// add a target, derive from `Target` in a file of its own, and list it in `allTargets`.
#pragma once

#include "Target/Matrices.h"

#include "ferry/abi/manifest.hpp"
#include "ferry/detail/intrinsics.hpp"

#include "llvm/IR/IRBuilder.h"
#include "llvm/Object/OffloadBinary.h"
#include "llvm/Pass.h"
#include "llvm/TargetParser/Triple.h"

#include <optional>
#include <string>
#include <vector>

namespace ferry {

/// The machine that the host's code is compiled for. The CPU device's code is compiled for it too.
struct HostMachine {
  llvm::Triple Triple;
  std::string CPU;
  std::string Features;
};

class Target;

/// The properties that hold for every architecture of a target.
struct TargetTraits {
  abi::Family Family;
  llvm::StringRef Description;   ///< Names the target in diagnostics, as in "NVIDIA GPUs".
  llvm::StringRef Architectures; ///< Tells the user what the `arch` option accepts, as in "NVIDIA from sm_70".
  llvm::StringRef Triple;        ///< Empty for the target that runs on the host's own processor.
  /// The predefined macros by which a source file can tell that it is parsed for this target.
  std::vector<llvm::StringRef> Macros;
  /// The target as which Clang parses for this one, if that is another. The module keeps that layout until `finish`.
  const Target *ParsedAs = nullptr;
  /// Whether the code that Clang emits for this target also suits the CPU device, which then needs no parse of its own.
  bool ParseServesCpu = false;
  unsigned GlobalAddressSpace = 0; ///< Of the device's memory, which holds the leaves.
  unsigned SharedAddressSpace = 0; ///< Of the memory that the threads of one block share.
  llvm::GlobalValue::ThreadLocalMode SharedMemoryMode = llvm::GlobalValue::NotThreadLocal;
  /// The shared memory that a block can have on the target's largest devices, and on all that have matrix units.
  uint32_t MostSharedBytes = 227 << 10, UsualSharedBytes = 99 << 10;
  /// An entry whose shared variables take more than this must get their memory from its launch.
  uint32_t MostDeclaredSharedBytes = UINT32_MAX;
  uint64_t MostDirectBytes = abi::max_direct_block; ///< A larger argument block is passed by its address.
  bool MultipliesShortFloats = true; ///< Whether its matrix units take `float`s, of which they use only 19 bits.
  llvm::StringRef WithOtherSeats;    ///< One of its architectures whose matrix units permute the threads, all alike.
  /// Whether a thread that is abandoned leaves the other lanes of its warp running.
  bool LanesStopAlone = false;
  /// Whether `-g` gives the code only `.loc` directives, and no sections of debug information.
  bool HasOnlyLineDirectives = false;
  bool HasApproximations = true; ///< Whether `Target::approximate` works.
  bool HasImageForEachEntry = false;

  [[nodiscard]] bool isHost() const { return Triple.empty(); }
};

/// How LLVM's optimiser and back end are set up for one architecture.
struct BackEndSettings {
  std::string CPU;
  std::string Features;
  bool RunsSLPVectorizer = true;
  bool HasFunctionSections = false;
  llvm::CodeGenOptLevel Effort = llvm::CodeGenOptLevel::Aggressive; ///< The back end's, and not the optimiser's.
  llvm::CodeGenFileType Output = llvm::CodeGenFileType::ObjectFile;
};

/// A thread's place in the grid along one axis, as 32-bit numbers. Axis 0 is x, which varies fastest.
struct GridPosition {
  llvm::Value *Thread, *BlockSize, *Block, *GridSize;
};

/// Some neighbouring lanes of a warp, as 32-bit numbers.
struct LaneRange {
  llvm::Value *First, *Count;

  /// Has one bit for each lane of a warp of that many.
  llvm::Value *mask(llvm::IRBuilderBase &Builder, unsigned Lanes) const;
};

/// The functions of a float that a GPU has an approximate instruction for.
enum class Approximation : uint8_t { Reciprocal, Root, ReciprocalRoot, Exp2, Log2, Sine, Cosine };

/// The user's choices for the stages that turn a scheduled module into images.
struct ImageOptions {
  HostMachine Host;
  std::vector<std::string> MathLibraries; ///< The paths that `math=` gives.
  bool RunsAssembler = true;              ///< Whether to run the vendor's assembler, where one is installed.
  bool MayShortenFloats = false;          ///< For the matrix units.
};

/// The bytes that a device loads.
struct Image {
  llvm::object::ImageKind Kind;
  llvm::StringRef Extension; ///< Of the file that `keep=` writes.
  std::string Bytes;
  std::string Entry; ///< The symbol of its only entry, if each has an image of its own.
  /// The sizes of that entry's shared variables, and of each thread's local ones.
  uint64_t SharedBytes = 0, PrivateBytes = 0;
};

class Target {
public:
  explicit Target(TargetTraits Traits) : Traits(std::move(Traits)) {}
  Target(const Target &) = delete;
  Target &operator=(const Target &) = delete;
  virtual ~Target() = default;

  [[nodiscard]] const TargetTraits &traits() const { return Traits; }
  [[nodiscard]] llvm::Triple triple(const HostMachine &Host) const;
  /// Whether the name, as the `arch` option spells it, is one of this target's.
  [[nodiscard]] virtual bool hasArchitecture(llvm::StringRef Name) const = 0;

  // What a thread of a grid can do. `Task` is the second parameter of the function that `defineEntry` was given.

  virtual GridPosition gridPosition(llvm::IRBuilderBase &Builder, llvm::Value *Task, unsigned Axis) const = 0;
  /// The number of lanes in a warp, as a 32-bit number.
  virtual llvm::Value *warpSize(llvm::IRBuilderBase &Builder) const = 0;
  /// Returns a 64-bit number. Threads and blocks are numbered through all the axes that the grid may have.
  llvm::Value *gridFact(llvm::IRBuilderBase &Builder, llvm::Value *Task, detail::GridFact Which,
                        unsigned Axes = abi::max_rank) const;
  /// Returns a 32-bit number.
  llvm::Value *laneInWarp(llvm::IRBuilderBase &Builder, llvm::Value *Task) const;
  /// Waits for the other threads of the block, and makes their writes visible.
  virtual void barrier(llvm::IRBuilderBase &Builder, llvm::Value *Task) const = 0;
  /// Returns the `Word` that lane `Lane` of the warp passes to the same call.
  virtual llvm::Value *shuffle(llvm::IRBuilderBase &Builder, llvm::Value *Task, llvm::Value *Word,
                               llvm::Value *Lane) const = 0;
  /// Returns the `Word` of the lane whose number differs from the caller's in the bits of `Distance`. Only the lanes
  /// in `Among` need come to the call.
  virtual llvm::Value *exchange(llvm::IRBuilderBase &Builder, llvm::Value *Task, llvm::Value *Word,
                                llvm::Value *Distance, LaneRange Among) const;
  /// Returns a bit for each lane in the caller's group of 32, which says whether that lane passes true.
  virtual llvm::Value *ballot(llvm::IRBuilderBase &Builder, llvm::Value *Task, llvm::Value *Vote) const;
  /// Returns a bit for each lane in the caller's group of 32, which says whether its `Word` has the same lowest byte.
  virtual llvm::Value *peers(llvm::IRBuilderBase &Builder, llvm::Value *Task, llvm::Value *Word) const;
  /// Waits for the lanes in `Among`, and makes their writes visible. Returns false if one of those in `Needed` is
  /// missing.
  virtual llvm::Value *gather(llvm::IRBuilderBase &Builder, llvm::Value *Task, LaneRange Among,
                              LaneRange Needed) const = 0;
  /// Ends the calling thread after a fault. It may end others too, since a faulty launch's results are unspecified.
  virtual void abandonThread(llvm::IRBuilderBase &Builder, llvm::Value *Task) const = 0;
  /// Narrows an atomic operation or a fence from the whole system to the device.
  virtual void lowerAtomic(llvm::Instruction & /*I*/) const {}

  // The module and its entries.

  /// Exports the functions of the device library that the back end calls by name, so that they are not deleted.
  virtual void exportBackEndHelpers(llvm::Module & /*M*/) const {}
  /// Defines the function that the runtime launches for a variant. Each thread calls `void Run(ptr block, ptr task)`,
  /// where `block` is the argument block and `task` is whatever this target's operations need, or null.
  virtual void defineEntry(llvm::Function &Run, const abi::Plan &Plan, const abi::Variant &Variant) const = 0;

  // From a scheduled module to images. `Arch` is a name that `hasArchitecture` accepts.

  [[nodiscard]] virtual BackEndSettings backEndSettings(llvm::StringRef Arch, const HostMachine &Host) const = 0;
  [[nodiscard]] virtual std::unique_ptr<MatrixUnits> matrixUnits(llvm::StringRef /*Arch*/) const {
    return std::make_unique<MatrixUnits>();
  }
  /// The architectures for which a module that multiplies tiles is compiled besides, since they do that better on some
  /// of the same devices.
  [[nodiscard]] virtual std::vector<llvm::StringRef> betterForMatrices(llvm::StringRef /*Arch*/) const { return {}; }
  /// The result may take a subnormal number for 0.
  virtual llvm::Value *approximate(llvm::IRBuilderBase & /*Builder*/, Approximation /*Which*/,
                                   llvm::Value * /*Of*/) const {
    llvm_unreachable("the target has no approximations");
  }
  /// Where a bitcode library with <cmath>'s functions may be, best first. A target that links libm has none.
  [[nodiscard]] virtual std::vector<std::string> mathLibraryPaths() const { return {}; }
  /// Defines the settings that the math library, now linked into the module, expects from its user.
  virtual void configureMathLibrary(llvm::Module & /*M*/, llvm::StringRef /*Arch*/) const {}
  /// Makes the changes that must precede the optimiser. By then each entry holds all of its kernel but the helpers.
  virtual void prepare(llvm::Function & /*F*/) const {}
  /// Makes the changes that must follow the optimiser, because it would undo them or be hindered by them.
  virtual void finish(llvm::Module & /*M*/, llvm::StringRef /*Arch*/) const {}
  /// Is given each of the back end's passes in turn, and calls `Add` with those that are to run.
  virtual void addBackEndPass(std::unique_ptr<llvm::Pass> Next, llvm::function_ref<void(llvm::Pass *)> Add) const {
    Add(Next.release());
  }
  /// Turns the back end's output for `M` into one image or several, best first.
  [[nodiscard]] virtual llvm::Expected<std::vector<Image>> makeImages(llvm::StringRef Output, const llvm::Module &M,
                                                                      llvm::StringRef Arch,
                                                                      const ImageOptions &Options) const = 0;

private:
  TargetTraits Traits;
};

const Target &nvptxTarget();
const Target &amdgcnTarget();
const Target &spirvTarget();
const Target &cpuTarget();

/// The CPU comes last.
llvm::ArrayRef<const Target *> allTargets();

/// The target that the module's triple names. Any triple that is not a GPU's stands for the CPU.
const Target &targetOf(const llvm::Module &M);

/// One model of a target's devices, such as sm_90.
struct Architecture {
  const Target *TheTarget;
  std::string Name; ///< As the `arch` option spells it.

  static std::optional<Architecture> parse(llvm::StringRef Name);
  /// What a program is compiled for without the `arch` option.
  static std::vector<Architecture> defaults();
  bool operator==(const Architecture &) const = default;
};

} // namespace ferry
