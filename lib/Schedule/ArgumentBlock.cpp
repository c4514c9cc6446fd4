#include "Schedule/ArgumentBlock.h"

#include "Target/Target.h"

#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

static constexpr uint64_t SlotSize = sizeof(uint64_t);

uint64_t ArgumentBlock::positionOf(unsigned Number) {
  const auto [Known, IsNew] = Positions.try_emplace(Number);
  if (!IsNew)
    return Known->second;

  // Bytes keep the alignment that they have in their object.
  const auto &[Record, Patches] = K.Values[Number];
  const uint64_t Alignment = std::min(SlotSize, bit_ceil(Record.size));
  const uint64_t Skew = Record.kind == abi::ValueKind::bytes ? Record.offset % Alignment : 0;
  const uint64_t Position = alignTo(K.Plan.block_size, Alignment, Skew);
  K.Plan.block_size = Position + Record.size;
  K.Plan.values.push_back(Record);
  K.Plan.values.back().position = Position;
  for (const abi::Value &Patch : Patches) {
    K.Plan.values.push_back(Patch);
    K.Plan.values.back().position += Position;
  }
  return Known->second = Position;
}

Value *ArgumentBlock::addressOf(IRBuilderBase &Builder, Value *Block, unsigned Number) {
  return Builder.CreateInBoundsPtrAdd(Block, Builder.getInt64(positionOf(Number)));
}

Value *ArgumentBlock::load(IRBuilderBase &Builder, Value *Block, unsigned Number, Type *Result) {
  const abi::ValueKind Kind = K.Values[Number].Record.kind;
  const bool InDeviceMemory =
      (Kind == abi::ValueKind::address || Kind == abi::ValueKind::status || Kind == abi::ValueKind::partials) &&
      K.Body->getParent()->getTargetTriple().isGPU();
  LoadInst *Load = Builder.CreateAlignedLoad(InDeviceMemory ? Builder.getPtrTy(GlobalAddressSpace) : Result,
                                             addressOf(Builder, Block, Number),
                                             commonAlignment(Align(SlotSize), positionOf(Number)));
  MDNode *Empty = MDNode::get(Builder.getContext(), {});
  Load->setMetadata(LLVMContext::MD_invariant_load, Empty);
  if (Kind == abi::ValueKind::count && Result->isIntegerTy(64)) {
    constexpr unsigned AddressBits = 56;
    Load->setMetadata(LLVMContext::MD_range,
                      MDBuilder(Builder.getContext()).createRange(APInt(64, 0), APInt::getOneBitSet(64, AddressBits)));
  }
  return InDeviceMemory ? Builder.CreateAddrSpaceCast(Load, Result) : Load;
}

void ArgumentBlock::seal() { K.Plan.block_size = std::max(SlotSize, alignTo(K.Plan.block_size, SlotSize)); }

} // namespace ferry
