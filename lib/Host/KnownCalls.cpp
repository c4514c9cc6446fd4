#include "Host/KnownCalls.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {
namespace {

using enum abi::Touch;

/// A name that ends in `*` is a prefix.
bool isOneOf(StringRef Name, std::initializer_list<StringRef> Patterns) {
  return any_of(Patterns, [&](StringRef Pattern) {
    return Pattern.consume_back("*") ? Name.starts_with(Pattern) : Name == Pattern;
  });
}

/// These take a stream, and values or a pointer that they only print.
bool printsValue(StringRef Name) {
  if (Name.consume_front("_ZNSolsE") || Name.consume_front("_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEElsE"))
    return Name.size() == 1 || Name == "PKv";
  return isOneOf(Name, {"_ZNSo9_M_insertI*", "_ZNSo3putEc", "_ZNSo5flushEv", "_ZSt4endlIcSt11char_traitsIcEE*",
                        "_ZSt5flushIcSt11char_traitsIcEE*", "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_c",
                        "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St8_SetfillIS3_E", "_ZNSt3__14endl*",
                        "_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE3putEc",
                        "_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5flushEv"});
}

/// These take a stream, characters and their number.
bool printsCharacters(StringRef Name) {
  return isOneOf(Name, {"_ZSt16__ostream_insertIcSt11char_traitsIcEE*", "_ZNSo5writeEPKcl"}) ||
         (Name.starts_with("_ZNSt3__124__put_character_sequence") && Name.contains("IcNS_11char_traitsIcEEE"));
}

class Recogniser {
public:
  Recogniser(CallBase &Call, const Function &Callee) : Call(Call), Name(Callee.getName()) {}

  std::optional<Effect> streamCall() {
    if (printsCharacters(Name))
      touch(1, argument(2), read);
    else if (Name == "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc")
      Result.Texts.push_back(argument(1));
    else if (!printsValue(Name))
      return std::nullopt;
    Result.Stream = argument(0);
    return Result;
  }

  std::optional<Effect> libraryCall() {
    if (Name.consume_front("ferry_v1_"))
      return ownCall();
    return memoryCall() || clockCall() || outputCall() || touchesNoArray() ? std::optional(Result) : std::nullopt;
  }

private:
  /// Null if there is none. A C function may have been declared in any way.
  [[nodiscard]] Value *argument(unsigned Position) const {
    return Position < Call.arg_size() ? Call.getArgOperand(Position) : nullptr;
  }
  [[nodiscard]] bool isPointer(unsigned Position) const {
    return argument(Position) && argument(Position)->getType()->isPointerTy();
  }

  bool touch(unsigned Position, Value *Size, abi::Touch How) {
    if (!isPointer(Position) || !Size || !Size->getType()->isIntegerTy())
      return false;
    Result.Touches.push_back({.Pointer = argument(Position), .Size = Size, .How = How});
    return true;
  }

  bool readsText(unsigned Position) {
    if (isPointer(Position))
      Result.Texts.push_back(argument(Position));
    return isPointer(Position);
  }

  /// For functions that return a number or a time through their pointers.
  bool writesSmallResults() {
    constexpr uint64_t Largest = 16;
    for (unsigned Position = 0; Position < Call.arg_size(); ++Position)
      touch(Position, ConstantInt::get(Type::getInt64Ty(Call.getContext()), Largest), write);
    return true;
  }

  Effect ownCall() {
    if (Name == "launch")
      Result.IsLaunch = true;
    else if (Name == "free_pinned")
      touch(0, argument(1), discard);
    else if (!isOneOf(Name, {"wait", "stage", "release", "allocate", "allocate_pinned", "lend", "copy", "edition",
                             "check_scatter", "list_devices", "current_device", "device_name"}))
      Result.Sync = Obstacle::Unremarkable;
    return Result;
  }

  bool memoryCall() {
    if (isOneOf(Name, {"_ZdlPvm*", "_ZdaPvm*"}))
      return touch(0, argument(1), discard);
    if (isOneOf(Name, {"free", "_ZdlPv", "_ZdaPv", "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t"}) && isPointer(0))
      return (Result.FreedBlock = argument(0)) != nullptr;
    if (isOneOf(Name, {"memcmp", "bcmp"}))
      return touch(0, argument(2), read) && touch(1, argument(2), read);
    if (Name == "_ZSt11_Hash_bytesPKvmm")
      return touch(0, argument(1), read);
    if (isOneOf(Name, {"__memcpy_chk", "__memmove_chk"}))
      return touch(1, argument(2), read) && touch(0, argument(2), discard);
    if (Name == "memchr" || Name == "__memset_chk")
      return touch(0, argument(2), Name == "memchr" ? read : discard);
    if (Name == "strlen" || Name == "strcmp")
      return readsText(0) && (Name == "strlen" || readsText(1));
    return isOneOf(Name, {"frexp", "frexpf", "modf", "modff", "sincos", "sincosf", "remquo", "remquof"}) &&
           writesSmallResults();
  }

  bool clockCall() {
    Result.ReadsClock =
        isOneOf(Name, {"_ZNSt6chrono3_V212steady_clock3nowEv", "_ZNSt6chrono3_V212system_clock3nowEv",
                       "_ZNSt3__16chrono12steady_clock3nowEv", "_ZNSt3__16chrono12system_clock3nowEv", "clock",
                       "clock_gettime", "gettimeofday", "time", "timespec_get", "omp_get_wtime", "MPI_Wtime"});
    return Result.ReadsClock && writesSmallResults();
  }

  /// Any other file may be a view of memory, or call the program back.
  [[nodiscard]] bool isStandardFile(unsigned Position) const {
    const auto *Load = dyn_cast_or_null<LoadInst>(argument(Position));
    const auto *Global = Load ? dyn_cast<GlobalVariable>(Load->getPointerOperand()) : nullptr;
    return Global && isOneOf(Global->getName(), {"stdout", "stderr"});
  }

  /// A pointer among the arguments must be a whole string, or only be printed.
  bool followsFormat(unsigned Position) {
    StringRef Format;
    if (!argument(Position) || !getConstantStringInfo(argument(Position), Format))
      return false;
    for (size_t Start = Format.find('%'); Start != StringRef::npos; Start = Format.find('%')) {
      const StringRef Options = Format.drop_front(Start + 1).take_while(
          [](char C) { return StringRef("0123456789-+ #.*'hlLjzt").contains(C); });
      const StringRef Conversion = Format.substr(Start + 1 + Options.size(), 1);
      Format = Format.substr(Start + 2 + Options.size());
      Position += Options.count('*') + (Conversion == "%" ? 0 : 1);
      if (Conversion == "s" ? Options.find_first_of(".l") != StringRef::npos || !readsText(Position)
                            : !StringRef("%diuoxXfFeEgGaAcp").contains(Conversion))
        return false;
    }
    return true;
  }

  bool outputCall() {
    if (Name == "printf" || Name == "__printf_chk")
      return followsFormat(Name == "printf" ? 0 : 1);
    if (Name == "fprintf" || Name == "__fprintf_chk")
      return isStandardFile(0) && followsFormat(Name == "fprintf" ? 1 : 2);
    if (Name == "snprintf" || Name == "__snprintf_chk")
      return touch(0, argument(1), write) && followsFormat(Name == "snprintf" ? 2 : 4);
    if (Name == "puts" || Name == "fputs")
      return (Name == "puts" || isStandardFile(1)) && readsText(0);
    if (Name == "fwrite") { // As the optimiser calls it for a literal.
      StringRef Literal;
      return isStandardFile(3) && getConstantStringInfo(argument(0), Literal);
    }
    return Name == "putchar" || (Name == "fflush" && isStandardFile(0)) ||
           (isOneOf(Name, {"fputc", "putc"}) && isStandardFile(1));
  }

  /// A container's links hold addresses, so they lie in nothing that moves.
  [[nodiscard]] bool touchesNoArray() const {
    return isOneOf(Name, {"_Znwm", "_Znam", "_ZnwmSt11align_val_t*", "_ZnamSt11align_val_t*", "_ZnwmRKSt9nothrow_t",
                          "_ZnamRKSt9nothrow_t", "_ZN5ferry6detail17plugin_is_missingEv", "rand", "random", "drand48",
                          "__dynamic_cast", "_ZSt19uncaught_exceptionsv", "_ZSt18_Rb_tree_*",
                          "_ZSt29_Rb_tree_insert_and_rebalance*", "_ZSt28_Rb_tree_rebalance_for_erase*",
                          "_ZNSt8__detail15_List_node_base*", "_ZNKSt8__detail20_Prime_rehash_policy*"});
  }

  CallBase &Call;
  StringRef Name;
  Effect Result;
};

} // namespace

std::optional<Effect> effectOfKnownCall(CallBase &Call, const Function &Callee) {
  if (std::optional<Effect> Printing = Recogniser(Call, Callee).streamCall())
    return Printing;
  return Callee.isDeclaration() ? Recogniser(Call, Callee).libraryCall() : std::nullopt;
}

SmallVector<GlobalVariable *, 3> standardStreams(const Module &M) {
  SmallVector<GlobalVariable *, 3> Found;
  for (const StringRef Name :
       {"_ZSt4cout", "_ZSt4cerr", "_ZSt4clog", "_ZNSt3__14coutE", "_ZNSt3__14cerrE", "_ZNSt3__14clogE"})
    if (GlobalVariable *Stream = M.getGlobalVariable(Name))
      Found.push_back(Stream);
  return Found;
}

void keepStreamCalls(Module &M) {
  for (Function &F : M)
    if (!F.isDeclaration() && !F.hasFnAttribute(Attribute::AlwaysInline) &&
        (printsValue(F.getName()) || printsCharacters(F.getName())))
      F.addFnAttr(Attribute::NoInline);
}

} // namespace ferry
