#include "Kernel/Arguments.h"

#include "Kernel/Access.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace ferry {

unsigned KernelArguments::addValue(const abi::Value &Value) {
  const auto Key = [](const abi::Value &V) { return std::tie(V.kind, V.source, V.offset, V.size, V.name.path); };
  for (const auto &[Number, Known] : enumerate(Values))
    if (Key(Known.Record) == Key(Value))
      return Number;
  Values.push_back({.Record = Value, .Patches = {}});
  return Values.size() - 1;
}

const abi::Value *KernelArguments::valueReadBy(const Value *V) const {
  if (!isMarker(V, Marker::Value))
    return nullptr;
  assert(constantArgument(V, 0) < Values.size() && "a marker names a launch value that was never added");
  return &Values[constantArgument(V, 0)].Record;
}

std::optional<uint32_t> KernelArguments::onlyLeafOf(Instruction &I) const {
  const auto Uses = accessesOf(I);
  SmallVector<const Value *> Origins;
  if (Uses.size() == 1)
    getUnderlyingObjects(*Uses.front().Pointer, Origins, nullptr, /*MaxLookup=*/0);
  const abi::Value *Record = Origins.size() == 1 ? valueReadBy(Origins.front()) : nullptr;
  return Record && Record->kind == abi::ValueKind::address ? std::optional(Record->source) : std::nullopt;
}

} // namespace ferry
