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

  assert(!IsSealed && "the block's size is final, so it has no room for another value");
  // A copy of an object's bytes keeps the alignment that they have in the object.
  const auto &[Record, Patches] = Values[Number];
  const uint64_t Alignment = std::min(SlotSize, bit_ceil(Record.size));
  const uint64_t Skew = Record.kind == abi::ValueKind::bytes ? Record.offset % Alignment : 0;
  const uint64_t Position = alignTo(Size, Alignment, Skew);
  Size = Position + Record.size;
  Placed.push_back(Record);
  Placed.back().position = Position;
  for (const abi::Value &Patch : Patches) {
    Placed.push_back(Patch);
    Placed.back().position += Position;
  }
  return Known->second = Position;
}

Value *ArgumentBlock::addressOf(IRBuilderBase &Builder, Value *Block, unsigned Number) {
  return Builder.CreateInBoundsPtrAdd(Block, Builder.getInt64(positionOf(Number)));
}

Value *ArgumentBlock::load(IRBuilderBase &Builder, Value *Block, unsigned Number, Type *Result) {
  const abi::ValueKind Kind = Values[Number].Record.kind;
  // An address is loaded as one in the device's memory, so that the back end need not test which memory it is in.
  const bool IsAddress = is_contained({abi::ValueKind::address, abi::ValueKind::status, abi::ValueKind::partials,
                                       abi::ValueKind::inspection, abi::ValueKind::scalars},
                                      Kind) ||
                         (Kind == abi::ValueKind::row_fact && Result->isPointerTy());
  const unsigned Space = IsAddress ? targetOf(*Builder.GetInsertBlock()->getModule()).traits().GlobalAddressSpace : 0;
  LoadInst *Load =
      Builder.CreateAlignedLoad(Space != 0 ? Builder.getPtrTy(Space) : Result, addressOf(Builder, Block, Number),
                                commonAlignment(Align(SlotSize), positionOf(Number)));
  MDNode *Empty = MDNode::get(Builder.getContext(), {});
  Load->setMetadata(LLVMContext::MD_invariant_load, Empty);
  if (Kind == abi::ValueKind::count && Result->isIntegerTy(64)) {
    constexpr unsigned AddressBits = 56; // No array has more elements than the host has addresses.
    Load->setMetadata(LLVMContext::MD_range,
                      MDBuilder(Builder.getContext()).createRange(APInt(64, 0), APInt::getOneBitSet(64, AddressBits)));
  }
  return Space != 0 ? Builder.CreateAddrSpaceCast(Load, Result) : Load;
}

Value *ArgumentBlock::load(IRBuilderBase &Builder, Value *Block, const abi::Value &Record, Type *Result) {
  assert(Record.offset == 0 && Record.size == SlotSize && "its kind and its source must identify the value");
  const auto Known = find_if(
      Values, [&](const LaunchValue &V) { return V.Record.kind == Record.kind && V.Record.source == Record.source; });
  const unsigned Number = Known - Values.begin();
  if (Known == Values.end())
    Values.push_back({.Record = Record, .Patches = {}});
  return load(Builder, Block, Number, Result);
}

std::optional<uint32_t> ArgumentBlock::allowLate(unsigned Number) {
  constexpr uint32_t Most = 16;
  const uint64_t Position = positionOf(Number);
  abi::Value &Record = *find_if(Placed, [&](const abi::Value &V) { return V.position == Position; });
  if (Record.late_bit == abi::none && LateValues < Most)
    Record.late_bit = LateValues++;
  return Record.late_bit != abi::none ? std::optional(Record.late_bit) : std::nullopt;
}

std::vector<abi::Input> ArgumentBlock::inputsFor(ArrayRef<unsigned> Numbers) {
  std::vector<abi::Input> Inputs;
  for (const unsigned Number : Numbers)
    Inputs.push_back({.position = positionOf(Number), .bytes = static_cast<uint8_t>(record(Number).size)});
  return Inputs;
}

void ArgumentBlock::seal() {
  Size = std::max(SlotSize, alignTo(Size, SlotSize));
  IsSealed = true;
}

} // namespace ferry
