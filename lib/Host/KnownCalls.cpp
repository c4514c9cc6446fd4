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

/// Whether the function takes a stream and only prints its other arguments, following no pointer.
bool printsValue(StringRef Name) {
  if (Name.consume_front("_ZNSolsE") || Name.consume_front("_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEElsE"))
    return Name.size() == 1 || Name == "PKv";
  return isOneOf(Name, {"_ZNSo9_M_insertI*", "_ZNSo3putEc", "_ZNSo5flushEv", "_ZSt4endlIcSt11char_traitsIcEE*",
                        "_ZSt5flushIcSt11char_traitsIcEE*", "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_c",
                        "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St8_SetfillIS3_E", "_ZNSt3__14endl*",
                        "_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE3putEc",
                        "_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5flushEv"});
}

/// Whether the function takes a stream, a pointer to characters, and their number.
bool printsCharacters(StringRef Name) {
  return isOneOf(Name, {"_ZSt16__ostream_insertIcSt11char_traitsIcEE*", "_ZNSo5writeEPKcl"}) ||
         (Name.starts_with("_ZNSt3__124__put_character_sequence") && Name.contains("IcNS_11char_traitsIcEEE"));
}

/// Whether the remaining parameters are the standard's: an alignment, `std::nothrow`, or both. A program may declare
/// other forms of `operator new` and `operator delete`.
bool hasOnlyStandardOptions(StringRef Parameters) {
  Parameters.consume_front("St11align_val_t");
  return Parameters.empty() || Parameters == "RKSt9nothrow_t";
}

bool isOperatorNew(StringRef Name) {
  return (Name.consume_front("_Znwm") || Name.consume_front("_Znam")) && hasOnlyStandardOptions(Name);
}

bool isOperatorDelete(StringRef Name, bool IsSized) {
  return (Name.consume_front("_ZdlPv") || Name.consume_front("_ZdaPv")) && (!IsSized || Name.consume_front("m")) &&
         hasOnlyStandardOptions(Name);
}

/// Memory that some functions touch through one of their arguments.
struct TouchedArgument {
  static constexpr unsigned None = ~0U;

  std::initializer_list<StringRef> Functions;
  unsigned Pointer;
  abi::Touch How;
  unsigned Size = None, Count = None; ///< The arguments whose product is its size, if any is.
};

/// Matches one call against the known functions. Each of its tests adds to the effect as it goes.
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
    Result.Risk = Hazard::StreamOutput;
    Result.Output = argument(0);
    return Result;
  }

  std::optional<Effect> libraryCall() {
    if (Name.consume_front("ferry_v1_"))
      return ownCall();
    return allocationCall() || randomCall() || memoryCall() || clockCall() || outputCall() || touchesNoArray()
               ? std::optional(Result)
               : std::nullopt;
  }

  /// Staged data comes back an array at a time, so a touch of the first byte is enough where the size is unknown.
  SmallVector<Touch, 2> someTouches() {
    const std::initializer_list<TouchedArgument> Table = {
        {{"fwrite", "fwrite_unlocked"}, 0, read, 1, 2},
        {{"fread", "fread_unlocked", "qsort", "qsort_r"}, 0, write, 1, 2},
        {{"__fread_chk", "__fread_unlocked_chk"}, 0, write, 2, 3},
        {{"bsearch"}, 1, read, 2, 3},
        {{"write", "pwrite", "pwrite64", "send"}, 1, read, 2},
        {{"read", "pread", "pread64", "recv", "__read_chk", "__pread_chk", "__pread64_chk", "__recv_chk",
          "_ZNSi4readEPcl", "_ZNSt3__113basic_istreamIcNS_11char_traitsIcEEE4readEPcl"},
         1,
         write,
         2},
        {{"_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5writeEPKcl"}, 1, read, 2},
        {{"memcpy", "memmove", "mempcpy"}, 1, read, 2},
        {{"memcpy", "memmove", "mempcpy", "memset", "strncpy"}, 0, write, 2},
        {{"memrchr"}, 0, read, 2},
        {{"strcpy", "stpcpy", "strcat", "strncat", "__strcpy_chk", "__strcat_chk", "sprintf", "snprintf",
          "__sprintf_chk", "__snprintf_chk", "fgets", "__fgets_chk", "realloc"},
         0,
         write},
        {{"msync"}, 0, read, 1},
        {{"munmap", "mremap"}, 0, write, 1}, // The contents may live on, in a file or at another address.
        {{"munmap", "mremap"}, 0, dispose, 1},
        {{"realloc"}, 0, dispose}};
    for (const TouchedArgument &Entry : Table)
      if (isOneOf(Name, Entry.Functions) &&
          touch(Entry.Pointer, Entry.Size != TouchedArgument::None ? argument(Entry.Size) : bytes(1), Entry.How))
        Result.Touches.back().Count = isInteger(Entry.Count) ? argument(Entry.Count) : nullptr;
    if (isOneOf(Name,
                {"printf",        "fprintf",       "dprintf",        "sprintf",      "snprintf",     "__printf_chk",
                 "__fprintf_chk", "__sprintf_chk", "__snprintf_chk", "fputs",        "strcpy",       "stpcpy",
                 "strncpy",       "strcat",        "strncat",        "__strcpy_chk", "__strcat_chk", "strncmp",
                 "strcasecmp",    "strncasecmp",   "strnlen",        "strchr",       "strrchr",      "strstr",
                 "strspn",        "strcspn",       "strpbrk",        "strdup",       "strndup",      "atoi",
                 "atol",          "atof",          "strtol",         "strtoul",      "strtoll",      "strtoull",
                 "strtof",        "strtod"}))
      for (unsigned Position = 0; Position < Call.arg_size(); ++Position)
        touch(Position, bytes(1), read);
    return Result.Touches;
  }

private:
  /// Returns null if there is no such argument, since a program may declare a C function in any way.
  [[nodiscard]] Value *argument(unsigned Position) const {
    return Position < Call.arg_size() ? Call.getArgOperand(Position) : nullptr;
  }
  [[nodiscard]] bool isPointer(unsigned Position) const {
    return argument(Position) && argument(Position)->getType()->isPointerTy();
  }
  [[nodiscard]] bool isInteger(unsigned Position) const {
    return argument(Position) && argument(Position)->getType()->isIntegerTy();
  }
  [[nodiscard]] Value *bytes(uint64_t Count) const {
    return ConstantInt::get(Type::getInt64Ty(Call.getContext()), Count);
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

  /// Matches the functions that return a number or a time through a pointer.
  bool writesResult(std::initializer_list<StringRef> Functions, unsigned Position, uint64_t Size) {
    return isOneOf(Name, Functions) && touch(Position, bytes(Size), write);
  }

  Effect ownCall() {
    Result.IsFerrys = true;
    if (Name == "launch")
      Result.IsLaunch = true;
    else if (Name == "free_pinned")
      touch(0, argument(1), dispose);
    else if (!isOneOf(Name, {"wait", "stage", "release", "allocate", "allocate_pinned", "lend", "copy", "edition",
                             "check_scatter", "list_devices", "current_device", "device_name"}))
      Result.Sync = Obstacle::Unremarkable;
    return Result;
  }

  bool allocationCall() {
    if (isOperatorNew(Name))
      Result.Risk = Hazard::Allocation;
    else if (isOperatorDelete(Name, /*IsSized=*/true) && touch(0, argument(1), dispose))
      Result.Risk = Hazard::Deallocation;
    else if ((Name == "free" || isOperatorDelete(Name, /*IsSized=*/false)) && isPointer(0))
      Result.FreedBlock = argument(0);
    return Result.Risk || Result.FreedBlock;
  }

  bool memoryCall() {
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
    return writesResult({"frexp", "frexpf", "modff"}, 1, 4) || writesResult({"modf"}, 1, 8) ||
           writesResult({"remquo", "remquof"}, 2, 4) ||
           (writesResult({"sincosf"}, 1, 4) && touch(2, bytes(4), write)) ||
           (writesResult({"sincos"}, 1, 8) && touch(2, bytes(8), write));
  }

  bool clockCall() {
    Result.ReadsClock = isOneOf(Name, {"_ZNSt6chrono3_V212steady_clock3nowEv", "_ZNSt6chrono3_V212system_clock3nowEv",
                                       "_ZNSt3__16chrono12steady_clock3nowEv", "_ZNSt3__16chrono12system_clock3nowEv",
                                       "clock", "omp_get_wtime", "MPI_Wtime"}) ||
                        writesResult({"time"}, 0, 8) || writesResult({"timespec_get"}, 0, 16) ||
                        writesResult({"clock_gettime"}, 1, 16) ||
                        (writesResult({"gettimeofday"}, 0, 16) && touch(1, bytes(8), write));
    return Result.ReadsClock;
  }

  /// In glibc, `rand` is `random`. The state of `drand48` is always the library's.
  bool randomCall() {
    if (Name == "rand" || Name == "random")
      Result.Risk = Hazard::RandomState;
    return Result.Risk || Name == "drand48";
  }

  bool printsToStdout() { return (Result.Risk = Hazard::FileOutput).has_value(); }

  /// Accepts only `stdout` and `stderr`, since the program may have mapped any other file.
  bool printsToStandardFile(unsigned Position) {
    Result.Output = argument(Position);
    const auto *Load = dyn_cast_or_null<LoadInst>(Result.Output);
    const auto *Global = Load ? dyn_cast<GlobalVariable>(Load->getPointerOperand()) : nullptr;
    return Global && isOneOf(Global->getName(), {"stdout", "stderr"}) && printsToStdout();
  }

  /// Whether the format is a literal that reads whole strings, and follows no other pointer.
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
      return printsToStdout() && followsFormat(Name == "printf" ? 0 : 1);
    if (Name == "fprintf" || Name == "__fprintf_chk")
      return printsToStandardFile(0) && followsFormat(Name == "fprintf" ? 1 : 2);
    if (Name == "snprintf" || Name == "__snprintf_chk")
      return touch(0, argument(1), write) && followsFormat(Name == "snprintf" ? 2 : 4);
    if (Name == "puts" || Name == "fputs")
      return (Name == "puts" ? printsToStdout() : printsToStandardFile(1)) && readsText(0);
    if (Name == "fwrite") { // The optimiser turns the printing of a literal into this.
      StringRef Literal;
      return printsToStandardFile(3) && getConstantStringInfo(argument(0), Literal);
    }
    return (Name == "putchar" && printsToStdout()) || (Name == "fflush" && printsToStandardFile(0)) ||
           (isOneOf(Name, {"fputc", "putc"}) && printsToStandardFile(1));
  }

  /// The nodes of a map or a list hold addresses, so they never lie in an array that moves.
  [[nodiscard]] bool touchesNoArray() const {
    return isOneOf(Name,
                   {"_ZN5ferry6detail17plugin_is_missingEv", "__dynamic_cast", "_ZSt19uncaught_exceptionsv",
                    "_ZSt18_Rb_tree_*", "_ZSt29_Rb_tree_insert_and_rebalance*", "_ZSt28_Rb_tree_rebalance_for_erase*",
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

SmallVector<Touch, 2> someTouchesOf(CallBase &Call, const Function &Callee) {
  return Recogniser(Call, Callee).someTouches();
}

bool isAllocationFunction(const Function &F) {
  const StringRef Name = F.getName();
  return isOperatorNew(Name) || isOperatorDelete(Name, /*IsSized=*/false) || isOperatorDelete(Name, /*IsSized=*/true) ||
         isOneOf(Name, {"malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign", "memalign",
                        "malloc_usable_size"});
}

SmallVector<GlobalVariable *, 3> standardStreams(const Module &M) {
  SmallVector<GlobalVariable *, 3> Found;
  for (const StringRef Name :
       {"_ZSt4cout", "_ZSt4cerr", "_ZSt4clog", "_ZNSt3__14coutE", "_ZNSt3__14cerrE", "_ZNSt3__14clogE"})
    if (GlobalVariable *Stream = M.getGlobalVariable(Name))
      Found.push_back(Stream);
  return Found;
}

void keepKnownCalls(Module &M) {
  for (Function &F : M)
    if (!F.isDeclaration() && !F.hasFnAttribute(Attribute::AlwaysInline) &&
        (printsValue(F.getName()) || printsCharacters(F.getName()) || isAllocationFunction(F)))
      F.addFnAttr(Attribute::NoInline);
}

} // namespace ferry
