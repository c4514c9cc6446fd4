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
  Printer(PrintFormats &Formats, CallInst &Call, ArrayRef<Use> Arguments)
      : Formats(Formats), Call(Call), Builder(&Call), Rest(Arguments) {}

  /// Returns what is wrong with the call, or nothing.
  StringRef print(StringRef Format, bool IsError) {
    const auto Parts = abi::parse_format(Format);
    if (!Parts)
      return "is malformed, or has '%n', wide text or 'long double'";
    uint32_t Number = 0;
    while (Number < Formats.Texts.size() &&
           (Formats.Texts[Number] != Format || is_contained(Formats.ForErrors, Number) != IsError))
      ++Number;
    if (Number == Formats.Texts.size()) {
      Formats.Texts.emplace_back(Format);
      if (IsError)
        Formats.ForErrors.push_back(Number);
    }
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

  PrintFormats &Formats;
  CallInst &Call;
  IRBuilder<> Builder;
  ArrayRef<Use> Rest;
};

} // namespace

/// `printf(c ? "a" : "b")` becomes two calls.
static std::array<CallInst *, 2> splitOnFormat(CallInst &Call, unsigned Position) {
  auto &Choice = *cast<SelectInst>(Call.getArgOperand(Position));
  std::array<Instruction *, 2> Ends{};
  SplitBlockAndInsertIfThenElse(Choice.getCondition(), Call.getIterator(), Ends.data(), &Ends[1]);
  std::array<CallInst *, 2> Copies{};
  for (unsigned Side = 0; Side < 2; ++Side) {
    Copies[Side] = cast<CallInst>(Call.clone());
    Copies[Side]->setArgOperand(Position, Choice.getOperand(1 + Side));
    Copies[Side]->insertBefore(Ends[Side]->getIterator());
  }
  return Copies;
}

namespace {

struct OutputFunction {
  StringLiteral Name;
  std::optional<unsigned> Stream;     ///< The position of its `FILE`. Without one it prints to `stdout`.
  std::optional<const char *> Format; ///< Without one, its first argument after the stream is the format.
};

constexpr auto OutputFunctions = std::to_array<OutputFunction>({{"printf"},
                                                                {"fprintf", 0},
                                                                {"puts", std::nullopt, "%s\n"},
                                                                {"fputs", 1, "%s"},
                                                                {"putchar", std::nullopt, "%c"},
                                                                {"fputc", 1, "%c"},
                                                                {"putc", 1, "%c"},
                                                                {"fflush", 0, ""}});

} // namespace

/// The name of the global that a `FILE*` was loaded from, or an empty one.
static StringRef streamName(const Value *Stream) {
  const auto *Load = dyn_cast<LoadInst>(Stream);
  return Load ? Load->getPointerOperand()->stripPointerCasts()->getName() : "";
}

/// Leaves a call on any other stream than the two standard ones for `legality` to refuse.
static void lowerPrint(CallInst &Call, const OutputFunction &Kind, PrintFormats &Formats, Findings &Found) {
  Value *Stream = Kind.Stream && *Kind.Stream < Call.arg_size() ? Call.getArgOperand(*Kind.Stream) : nullptr;
  const StringRef Name = Stream ? streamName(Stream) : "stdout";
  if (Name != "stdout" && Name != "stderr")
    return;
  const unsigned First = Kind.Stream == 0 ? 1 : 0;
  ArrayRef<Use> Arguments(Call.arg_begin() + First, Call.arg_end());
  StringRef Format = Kind.Format.value_or("");
  StringRef Wrong;
  if (Kind.Format || getConstantStringInfo(Arguments.consume_front(), Format))
    Wrong = Format.empty() ? "" : Printer(Formats, Call, Arguments).print(Format, Name == "stderr");
  else if (isa<SelectInst>(Call.getArgOperand(First)))
    for (CallInst *Copy : splitOnFormat(Call, First))
      lowerPrint(*Copy, Kind, Formats, Found);
  else
    Wrong = "is not a constant";
  if (!Wrong.empty())
    Found.report(Problem::PrintfFormat, Call, {Wrong.str()});
  Call.replaceAllUsesWith(Constant::getNullValue(Call.getType()));
  Call.eraseFromParent();
  if (Stream && Stream->use_empty())
    cast<Instruction>(Stream)->eraseFromParent();
}

bool isPrinting(const Function &Callee) {
  return any_of(OutputFunctions, [&](const OutputFunction &Kind) { return Callee.getName() == Kind.Name; });
}

PrintFormats lowerPrintf(const KernelCode &Code, Findings &Found) {
  PrintFormats Formats;
  for (Value *V : to_vector_of<WeakVH>(Code.instructions())) {
    auto *Call = dyn_cast_or_null<CallInst>(V);
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    for (const OutputFunction &Kind : OutputFunctions)
      if (Callee && Callee->isDeclaration() && Callee->getName() == Kind.Name)
        lowerPrint(*Call, Kind, Formats, Found);
  }
  return Formats;
}

} // namespace ferry
