#include "Host/CLibrary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/MemoryBuiltins.h"

using namespace llvm;

namespace ferry {
namespace {

/// Some functions, and a word for each of their arguments:
///
///   -           one that leads to no memory of the program's
///   t, b        a string that is read, and a buffer of unknown size that is written
///   r, w, d, x  memory that is read, written, overwritten or freed. Its size follows: bytes, as in `w8`, or the
///               product of arguments, as in `r@1@2`.
///   F           a `FILE`
///   P, S        the format of `printf` or of `scanf`, which describes the remaining arguments
///   C           a callback
///
/// Then come the call's hazards: !out (it prints to `stdout`), !share, !clock and !random.
struct CFunctions {
  StringRef Names, Arguments;
};

// clang-format off
constexpr auto KnownFunctions = std::to_array<CFunctions>({
  {"memcmp bcmp strncmp strncasecmp", "r@2 r@2"}, {"memchr memrchr", "r@2"}, {"strnlen strndup", "r@1"},
  {"memcpy mempcpy __memcpy_chk", "d@2 r@2"}, {"memmove __memmove_chk strncpy __strncpy_chk", "w@2 r@2"},
  {"memset __memset_chk", "d@2"}, {"_ZSt11_Hash_bytesPKvmm", "r@1"},
  {"strlen strchr strrchr strdup atoi atol atoll atof getenv", "t"},
  {"strcmp strcasecmp strstr strspn strcspn strpbrk", "t t"},
  {"strcpy stpcpy strcat __strcpy_chk __stpcpy_chk __strcat_chk", "b t"}, {"strncat __strncat_chk", "b r@2"},
  {"strtol strtoul strtoll strtoull strtof strtod strtold", "t w8"},
  {"qsort", "w@1@2 - - C"},
  {"frexp frexpf modff", "- w4"}, {"modf", "- w8"}, {"remquo remquof", "- - w4"},
  {"sincosf", "- w4 w4"}, {"sincos", "- w8 w8"},
  {"lgamma lgammaf tgamma tgammaf erf erff erfc erfcf j0 j1 jn y0 y1 yn hypot hypotf toupper tolower", ""},
  {"drand48 lrand48 mrand48 srand48 getpid difftime dlerror", ""}, {"rand_r", "w4"}, {"erand48 nrand48 jrand48", "w6"},
  {"rand random srand srandom", "!random"}, // In glibc, `rand` is `random`.

  {"clock omp_get_wtime MPI_Wtime", "!clock"}, {"time", "w8 !clock"}, {"timespec_get", "w16 !clock"},
  {"clock_gettime", "- w16 !clock"}, {"gettimeofday", "w16 w8 !clock"}, {"getrusage", "- w144 !clock"},
  {"_ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv", "!clock"},
  {"_ZNSt3__16chrono12steady_clock3nowEv _ZNSt3__16chrono12system_clock3nowEv", "!clock"},
  {"localtime gmtime ctime", "r8"}, {"localtime_r gmtime_r", "r8 w56"}, {"strftime", "w@1 - t r56"},

  {"printf", "P !out"}, {"__printf_chk", "- P !out"}, {"puts", "t !out"}, {"putchar", "!out"},
  {"fprintf", "F P"}, {"__fprintf_chk", "F - P"}, {"fputs fputs_unlocked", "t F"}, {"fputc putc ungetc", "- F"},
  {"sprintf", "b P"}, {"__sprintf_chk", "b - - P"}, {"snprintf", "w@1 - P"}, {"__snprintf_chk", "w@1 - - - P"},
  {"sscanf", "t S"}, {"fscanf", "F S"}, {"fgets", "w@1 - F"}, {"__fgets_chk", "w@1 - - F"},
  {"fwrite fwrite_unlocked", "r@1@2 - - F"}, {"fread fread_unlocked", "w@1@2 - - F"},
  {"__fread_chk __fread_unlocked_chk", "w@2@3 - - - F"},
  {"fflush fclose fgetc getc feof ferror fileno fseek fseeko fseeko64 ftell ftello ftello64 rewind clearerr", "F"},
  {"fopen fopen64 rename", "t t !share"}, {"remove unlink mkdir access open open64", "t !share"},
  {"close lseek lseek64 fsync", "!share"},
  {"write pwrite pwrite64", "- r@2 !share"}, {"read pread pread64 __read_chk __pread_chk __pread64_chk", "- w@2 !share"},

  {"pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock", "w40 !share"},
  {"__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort", "w8 !share"}, {"__cxa_atexit atexit", ""},
  {"omp_get_max_threads omp_get_num_threads omp_get_thread_num", ""},
});

/// Staged data comes back an array at a time, so a touch of the first byte is enough where the size is unknown.
constexpr auto PartlyKnownFunctions = std::to_array<CFunctions>({
  {"qsort_r", "w@1@2"}, {"bsearch", "- r@2@3"}, {"send", "- r@2"}, {"recv __recv_chk", "- w@2"}, {"msync", "r@1"},
  // The contents may live on, in a file or at another address.
  {"realloc", "w1"}, {"realloc", "x1"}, {"munmap mremap", "w@1"}, {"munmap mremap", "x@1"},
  {"printf __printf_chk fprintf __fprintf_chk dprintf", "r1 r1 r1 r1 r1 r1 r1 r1"},
  {"sprintf __sprintf_chk snprintf __snprintf_chk", "w1 r1 r1 r1 r1 r1 r1 r1"},
});
// clang-format on

/// Turns the words for a call's arguments into its effect.
class ArgumentReader {
public:
  explicit ArgumentReader(CallBase &Call) : Call(Call) {}

  /// Returns false if some argument does not fit its word, since a program may declare a C function in any way.
  bool read(StringRef Words) {
    bool Fit = true;
    SmallVector<StringRef, 8> Each;
    Words.split(Each, ' ');
    for (const auto &[Position, Word] : enumerate(Each))
      Fit &= Word.empty() || Word == "-" || (Word.starts_with("!") ? addHazard(Word) : readWord(Word, Position));
    return Fit;
  }

  Effect Result;

private:
  [[nodiscard]] Value *argument(unsigned Position, bool IsPointer) const {
    Value *Given = Position < Call.arg_size() ? Call.getArgOperand(Position) : nullptr;
    return Given && (IsPointer ? Given->getType()->isPointerTy() : Given->getType()->isIntegerTy()) ? Given : nullptr;
  }
  [[nodiscard]] Value *bytes(uint64_t Count) const {
    return ConstantInt::get(Type::getInt64Ty(Call.getContext()), Count);
  }

  bool addHazard(StringRef Word) {
    if (Word == "!clock")
      Result.ReadsClock = true;
    else
      Result.Risks.push_back(StringSwitch<Hazard>(Word)
                                 .Case("!out", Hazard::FileOutput)
                                 .Case("!share", Hazard::Sharing)
                                 .Case("!random", Hazard::RandomState));
    return true;
  }

  bool readWord(StringRef Word, unsigned Position) {
    Value *Pointer = argument(Position, /*IsPointer=*/true);
    if (!Pointer)
      return false;
    switch (Word.front()) {
    case 't':
      Result.Texts.push_back(Pointer);
      return true;
    case 'b':
      if (uint64_t Size = 0; getObjectSize(Pointer, Size, Call.getDataLayout(), nullptr))
        Result.Touches.push_back({.Pointer = Pointer, .Size = bytes(Size), .How = abi::Touch::write});
      else
        Result.Buffers.push_back(Pointer);
      return true;
    case 'F': {
      const auto *Load = dyn_cast<LoadInst>(Result.Output = Pointer);
      const bool IsStandard = Load && is_contained({"stdout", "stderr"}, Load->getPointerOperand()->getName());
      Result.Risks.push_back(IsStandard ? Hazard::FileOutput : Hazard::FileUse);
      return true;
    }
    case 'C':
      Result.Callback = &Call.getArgOperandUse(Position);
      return true;
    case 'P':
    case 'S':
      return followFormat(Position, Word == "S");
    default:
      return touch(Pointer, Word);
    }
  }

  bool touch(Value *Pointer, StringRef Word) {
    UsedRange Made{.Pointer = Pointer, .How = static_cast<abi::Touch>(StringRef("rwdx").find(Word.front()))};
    if (uint64_t Size = 0; to_integer(Word.drop_front(), Size, 10))
      Made.Size = bytes(Size);
    else
      Made.Size = argument(Word[2] - '0', /*IsPointer=*/false);
    if (Word.count('@') == 2) {
      Made.Count = argument(Word[4] - '0', /*IsPointer=*/false);
      if (!Made.Count)
        return false;
    }
    if (Made.Size)
      Result.Touches.push_back(Made);
    return Made.Size;
  }

  bool followScanned(unsigned Position, StringRef Options, char Conversion) {
    if (Conversion == 's' || Conversion == '[' || Conversion == 'c')
      return readWord("b", Position);
    if (!StringRef("diuoxXnfFeEgGaAp").contains(Conversion))
      return false;
    if (Options.contains('L'))
      return readWord("w16", Position);
    if (Options.find_first_of("ljzt") != StringRef::npos || Conversion == 'p')
      return readWord("w8", Position);
    if (Options.contains('h'))
      return readWord(Options.contains("hh") ? "w1" : "w2", Position);
    return readWord("w4", Position);
  }

  bool followPrinted(unsigned Position, StringRef Options, char Conversion) {
    if (Conversion == 's')
      return Options.find_first_of(".l") == StringRef::npos && readWord("t", Position);
    return StringRef("diuoxXfFeEgGaAcp").contains(Conversion);
  }

  /// Whether the format is a literal, and all the pointers that it follows are understood.
  bool followFormat(unsigned Position, bool Scans) {
    StringRef Format;
    if (!getConstantStringInfo(Call.getArgOperand(Position), Format))
      return false;
    for (size_t Start = Format.find('%'); Start != StringRef::npos; Start = Format.find('%')) {
      const StringRef Options = Format.drop_front(Start + 1).take_while(
          [](char C) { return StringRef("0123456789-+ #.*'hlLjzt").contains(C); });
      Format = Format.substr(Start + 1 + Options.size());
      const char Conversion = Format.empty() ? '?' : Format.front();
      Format = Format.substr(Conversion == '[' ? Format.find(']', Format.starts_with("[^") ? 3 : 2) : 1);
      if (Conversion == '%' || (Scans && Options.contains('*')))
        continue;
      Position += Options.count('*') + 1;
      if (!(Scans ? followScanned(Position, Options, Conversion) : followPrinted(Position, Options, Conversion)))
        return false;
    }
    return true;
  }

  CallBase &Call;
};

} // namespace

std::optional<Effect> effectOfCFunction(CallBase &Call, StringRef Name) {
  static const StringMap<StringRef> ByName = [] {
    StringMap<StringRef> All;
    for (const CFunctions &Some : KnownFunctions)
      for (const StringRef One : split(Some.Names, ' '))
        All[One] = Some.Arguments;
    return All;
  }();
  if (!Name.consume_front("__isoc99_"))
    Name.consume_front("__isoc23_");
  const auto Known = ByName.find(Name);
  ArgumentReader Reader(Call);
  return Known != ByName.end() && Reader.read(Known->second) ? std::optional(Reader.Result) : std::nullopt;
}

Effect someEffectOf(CallBase &Call, const Function &Callee) {
  ArgumentReader Reader(Call);
  for (const CFunctions &Some : PartlyKnownFunctions)
    if (Some.Names.contains(Callee.getName()) && is_contained(split(Some.Names, ' '), Callee.getName()))
      Reader.read(Some.Arguments);
  return Reader.Result;
}

} // namespace ferry
