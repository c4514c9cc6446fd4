// Markers, and the other reserved names in a device module.
//
// A marker is a call of an undefined function whose name starts with "ferry.". It stands for something that a later
// stage turns into real code, such as the current index or a barrier. Markers.def lists them.
#pragma once

#include "Kernel/Finding.h"

#include "ferry/abi/manifest.hpp"

#include "llvm/IR/IRBuilder.h"

namespace ferry {

enum class Marker : uint8_t {
#define FERRY_MARKER(Name, Symbol) Name,
#include "Kernel/Markers.def"
};

/// The marker that `V` calls, if any.
std::optional<Marker> markerOf(const llvm::Value *V);
inline bool isMarker(const llvm::Value *V, Marker Wanted) { return markerOf(V) == Wanted; }
inline bool dependsOnArchitecture(Marker Which) {
  return llvm::is_contained({Marker::Seat, Marker::Multiply, Marker::CopyRun, Marker::AwaitRuns}, Which);
}

llvm::CallInst *createMarker(llvm::IRBuilderBase &Builder, Marker Which, llvm::Type *Result,
                             llvm::ArrayRef<llvm::Value *> Arguments);

/// Loads an entry of the host's table of addresses.
llvm::Value *loadFromVariables(uint32_t Position, llvm::Type *Entry, llvm::IRBuilderBase &Builder);

/// Whether a function calls that marker anywhere.
bool hasMarker(const llvm::Function &F, Marker Wanted);

inline uint64_t constantArgument(const llvm::Value *Call, unsigned Position) {
  return llvm::cast<llvm::ConstantInt>(llvm::cast<llvm::CallInst>(Call)->getArgOperand(Position))->getZExtValue();
}

/// The arguments of a `Fault` marker. `First` and `Second` are numbers for the message, such as a subscript and a size.
struct Fault {
  abi::FaultKind Kind;
  llvm::Value *Text = nullptr;
  llvm::Value *First = nullptr;
  llvm::Value *Second = nullptr;
  uint32_t Leaf = abi::none;

  llvm::CallInst *create(llvm::IRBuilderBase &Builder) const;
  /// Inserts `if (Condition) fault` before `At`.
  void createIf(llvm::Value *Condition, llvm::Instruction *At) const;
  /// Whether the fault has numbers for its message. It must have come from `of`.
  [[nodiscard]] bool hasDetails() const;
  static Fault of(const llvm::CallInst &Call);
};

/// The prefix that the device pass gives the functions of `ferry::device_library`.
inline constexpr llvm::StringLiteral LibraryPrefix = "ferry.library.";
/// Marks the functions of `ferry::device_library::trusted`, whose accesses no stage checks.
inline constexpr llvm::StringLiteral TrustedAttribute = "ferry-trusted";
/// Marks a kernel's body, which stays a function until it is mapped onto a grid.
inline constexpr llvm::StringLiteral BodyAttribute = "ferry-body";

/// Marks the branch of a hoisted check, which the prover settles before the launch.
inline constexpr llvm::StringLiteral HoistedMetadata = "ferry.hoisted";

/// Marks a store to a variable that no index reads before it has written it.
inline constexpr llvm::StringLiteral VariableMetadata = "ferry.variable";
/// Marks such a store if it comes at the index's end, with the value of a private copy.
inline constexpr llvm::StringLiteral KeptMetadata = "ferry.kept";

/// Marks the shared variable of a tile that members may write.
inline constexpr llvm::StringLiteral WritableMetadata = "ferry.writable";

/// Marks an atomic update that may be combined with others of the same element before it is made.
inline constexpr llvm::StringLiteral CollidingMetadata = "ferry.colliding";

llvm::Function *libraryFunction(const llvm::Module &M, llvm::StringRef Name);
/// The string that `V` points to, or an empty one if that is not a constant.
llvm::StringRef constantText(const llvm::Value *V);

inline bool isTrusted(const llvm::Function &F) { return F.hasFnAttribute(TrustedAttribute); }

} // namespace ferry
