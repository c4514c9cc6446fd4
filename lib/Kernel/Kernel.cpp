#include "Kernel/Kernel.h"

#include "Kernel/Access.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace ferry {

std::vector<Function *> Kernel::functions() const {
  std::vector<Function *> All = {Thread, Body};
  append_range(All, Helpers);
  return All;
}

std::vector<Instruction *> Kernel::instructions() const {
  std::vector<Instruction *> All;
  for (Function *F : functions())
    append_range(All, make_pointer_range(llvm::instructions(*F)));
  return All;
}

unsigned Kernel::addValue(const abi::Value &Value) {
  const auto Key = [](const abi::Value &V) { return std::tie(V.kind, V.source, V.offset, V.size); };
  for (const auto &[Number, Known] : enumerate(Values))
    if (Key(Known.Record) == Key(Value))
      return Number;
  Values.push_back({.Record = Value, .Patches = {}});
  return Values.size() - 1;
}

std::optional<uint32_t> Kernel::onlyLeafOf(Instruction &I) const {
  const auto Uses = accessesOf(I);
  SmallVector<const Value *> Origins;
  if (Uses.size() == 1)
    getUnderlyingObjects(*Uses.front().Pointer, Origins, nullptr, /*MaxLookup=*/0);
  if (Origins.size() != 1 || !isMarker(Origins.front(), Marker::Value))
    return std::nullopt;
  const abi::Value &Record = Values[constantArgument(Origins.front(), 0)].Record;
  return Record.kind == abi::ValueKind::address ? std::optional(Record.source) : std::nullopt;
}

std::string Kernel::spell(const abi::Name &Name) const { return Name.spell(ParameterNames); }

void Kernel::report(Problem Kind, const Instruction &At, std::vector<std::string> Arguments) {
  Findings.push_back({.Kind = Kind, .Arguments = std::move(Arguments), .Where = Files->chainOf(At)});
}

} // namespace ferry
