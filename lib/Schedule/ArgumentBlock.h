// Lays out a kernel's argument block: the launch values that the runtime passes to every thread.
#pragma once

#include "Kernel/Kernel.h"

#include "llvm/IR/IRBuilder.h"

namespace ferry {

/// A launch value gets its place in the block when code first asks for it, so values that no variant uses take no room.
/// Values go by the numbers that they have in the proved kernel.
class ArgumentBlock {
public:
  explicit ArgumentBlock(std::vector<LaunchValue> Values) : Values(std::move(Values)) {}

  /// The value's offset in the block, in bytes.
  uint64_t positionOf(unsigned Number);
  llvm::Value *addressOf(llvm::IRBuilderBase &Builder, llvm::Value *Block, unsigned Number);
  llvm::Value *load(llvm::IRBuilderBase &Builder, llvm::Value *Block, unsigned Number, llvm::Type *Result);
  /// Loads a value that only the schedule may need, such as the first index of a dimension.
  llvm::Value *load(llvm::IRBuilderBase &Builder, llvm::Value *Block, const abi::Value &Record, llvm::Type *Result);

  /// Lets the runtime give a value late (see `abi::ValueKind::late_values`). Returns its bit, unless none is left.
  std::optional<uint32_t> allowLate(unsigned Number);

  /// Says where the runtime finds those values, for the nodes of a summary or a schedule.
  std::vector<abi::Input> inputsFor(llvm::ArrayRef<unsigned> Numbers);

  /// Rounds the block up to whole slots. Afterwards code may ask only for values that have a place.
  void seal();

  [[nodiscard]] const abi::Value &record(unsigned Number) const { return Values[Number].Record; }
  /// The values that have a place, with their positions.
  [[nodiscard]] const std::vector<abi::Value> &placed() const { return Placed; }
  [[nodiscard]] uint64_t size() const { return Size; }

private:
  std::vector<LaunchValue> Values;
  llvm::DenseMap<unsigned, uint64_t> Positions;
  std::vector<abi::Value> Placed;
  uint64_t Size = 0;
  uint32_t LateValues = 0;
  bool IsSealed = false;
};

} // namespace ferry
