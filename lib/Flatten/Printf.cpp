#include "Flatten/Printf.h"

#include "Kernel/Markers.h"

#include "ferry/abi/format.hpp"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

/// Emits the words for one call.
class Printer {
public:
  Printer(std::vector<std::string> &Formats, CallInst &Call, ArrayRef<Use> Arguments)
      : Formats(Formats), Call(Call), Builder(&Call), Rest(Arguments) {}

  /// Returns what is wrong with the call, or nothing.
  StringRef print(StringRef Format) {
    const auto Parts = abi::parse_format(Format);
    if (!Parts)
      return "is malformed, or has '%n', wide text or 'long double'";
    const size_t Number = find(Formats, Format) - Formats.begin();
    if (Number == Formats.size())
      Formats.emplace_back(Format);
    send(Builder.getInt64(Number));
    const bool Fits =
        all_of(*Parts, [&](const abi::FormatPart &Part) { return Part.conversion == 0 || convert(Part); });
    return Fits ? "" : "does not match its arguments";
  }

private:
  void call(StringRef Name, ArrayRef<Value *> Arguments) {
    Builder.CreateCall(libraryFunction(*Call.getModule(), Name), Arguments);
  }

  void send(Value *Word) { call("print_word", Word); }

  Value *next() { return Rest.empty() ? nullptr : Rest.consume_front().get(); }

  Value *sendInteger() {
    Value *Argument = next();
    if (!Argument || !Argument->getType()->isIntegerTy())
      return nullptr;
    Value *Word = Builder.CreateSExtOrTrunc(Argument, Builder.getInt64Ty());
    send(Word);
    return Word;
  }

  bool convert(const abi::FormatPart &Part) {
    if (Part.width == "*" && !sendInteger())
      return false;
    Value *Limit = Builder.getInt64(UINT64_MAX);
    if (Part.precision == "*")
      Limit = sendInteger();
    else if (Part.precision)
      Limit = Builder.getInt64(std::strtoull(Part.precision->c_str(), nullptr, 10));
    if (!Limit)
      return false;

    const bool TakesPointer = Part.conversion == 's' || Part.conversion == 'p';
    if (!TakesPointer && !Part.is_floating())
      return sendInteger();
    Value *Argument = next();
    if (!Argument || !(TakesPointer ? Argument->getType()->isPointerTy() : Argument->getType()->isDoubleTy()))
      return false;
    if (Part.conversion == 's')
      call("print_text", {Argument, Limit});
    else
      send(Builder.CreateBitOrPointerCast(Argument, Builder.getInt64Ty()));
    return true;
  }

  std::vector<std::string> &Formats;
  CallInst &Call;
  IRBuilder<> Builder;
  ArrayRef<Use> Rest;
};

} // namespace

/// `printf(c ? "a" : "b")` becomes two calls.
static std::array<CallInst *, 2> splitOnFormat(CallInst &Call, SelectInst &Choice) {
  std::array<Instruction *, 2> Ends{};
  SplitBlockAndInsertIfThenElse(Choice.getCondition(), Call.getIterator(), Ends.data(), &Ends[1]);
  std::array<CallInst *, 2> Copies{};
  for (unsigned Side = 0; Side < 2; ++Side) {
    Copies[Side] = cast<CallInst>(Call.clone());
    Copies[Side]->setArgOperand(0, Choice.getOperand(1 + Side));
    Copies[Side]->insertBefore(Ends[Side]->getIterator());
  }
  return Copies;
}

static void lowerPrint(CallInst &Call, std::vector<std::string> &Formats, Findings &Found) {
  const StringRef Name = Call.getCalledFunction()->getName();
  ArrayRef<Use> Arguments(Call.arg_begin(), Call.arg_end());
  StringRef Format = Name == "puts" ? "%s\n" : "%c";
  StringRef Wrong;
  if (Name != "printf" || getConstantStringInfo(Arguments.consume_front(), Format))
    Wrong = Printer(Formats, Call, Arguments).print(Format);
  else if (auto *Choice = dyn_cast<SelectInst>(Call.getArgOperand(0)))
    for (CallInst *Copy : splitOnFormat(Call, *Choice))
      lowerPrint(*Copy, Formats, Found);
  else
    Wrong = "is not a constant";
  if (!Wrong.empty())
    Found.report(Problem::PrintfFormat, Call, {Wrong.str()});
  Call.replaceAllUsesWith(Constant::getNullValue(Call.getType()));
  Call.eraseFromParent();
}

std::vector<std::string> lowerPrintf(const KernelCode &Code, Findings &Found) {
  std::vector<std::string> Formats;
  for (Instruction *I : Code.instructions()) {
    auto *Call = dyn_cast<CallInst>(I);
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (Callee && Callee->isDeclaration() && is_contained({"printf", "puts", "putchar"}, Callee->getName()))
      lowerPrint(*Call, Formats, Found);
  }
  return Formats;
}

} // namespace ferry
