#include "Host/KnownCalls.h"

#include "Host/CLibrary.h"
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

/// The classes of the C++ library whose members reach only their arguments, the allocator, and perhaps a file.
bool isMemberOfPlainClass(StringRef Name, bool &UsesFile) {
  if (!Name.consume_front("_ZNK") && !Name.consume_front("_ZN"))
    return false;
  if (!Name.consume_front("St7__cxx11") && !Name.consume_front("St3__1"))
    Name.consume_front("St");
  UsesFile = isOneOf(Name, {"13basic_filebufIc*", "14basic_ofstreamIc*", "14basic_ifstreamIc*", "13basic_fstreamIc*",
                            "12__basic_fileIc*"});
  if (Name.starts_with("12basic_stringIc"))
    return Name.contains("SaIcE") || Name.contains("9allocatorIcE");
  // Other members of these could keep a pointer, or call a function of the program's.
  const bool BeginsOrEnds = any_of(std::array{"C1E", "C2E", "D1Ev", "D2Ev", "4openE", "5closeEv", "7is_openEv", "3strE",
                                              "4initE", "5clearE", "7_M_syncE"},
                                   [&](StringRef Member) { return Name.contains(Member); });
  return BeginsOrEnds &&
         (UsesFile || isOneOf(Name, {"15basic_stringbufIc*", "19basic_ostringstreamIc*", "19basic_istringstreamIc*",
                                     "18basic_stringstreamIc*", "9basic_iosIc*", "15basic_streambufIc*", "8ios_base*",
                                     "6localeC1Ev", "6localeD1Ev"}));
}

/// Whether the function takes a stream first, and otherwise reaches only its arguments.
bool usesStream(StringRef Name) {
  return printsValue(Name) || printsCharacters(Name) ||
         isOneOf(Name, {"_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc",
                        "_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5writeEPKcl", "_ZNSirsER*",
                        "_ZNSi10_M_extractI*", "_ZNSi4readEPcl", "_ZNSi7getlineEPcl*", "_ZNSi3getEv", "_ZNSi4peekEv",
                        "_ZNSi6ignoreE*", "_ZNSi5seekgE*", "_ZNSi5tellgEv", "_ZNSo5seekpE*", "_ZNSo5tellpEv",
                        "_ZSt7getlineIcSt11char_traitsIcESaIcEE*", "_ZStrsIcSt11char_traitsIcESaIcEE*",
                        "_ZNSt3__113basic_istreamIcNS_11char_traitsIcEEErsER*",
                        "_ZNSt3__113basic_istreamIcNS_11char_traitsIcEEE4readEPcl"});
}

/// Works out the effect from the types of a C++ function's parameters. A reference says how large its object is, and a
/// pointer to characters comes with their number or ends in a zero.
std::optional<Effect> touchArguments(CallBase &Call, StringRef Name, unsigned First) {
  Effect Result;
  Type *Word = Type::getInt64Ty(Call.getContext());
  Value *Length = nullptr;
  for (Value *Argument : Call.args())
    Length = Argument->getType() == Word ? Argument : Length;
  unsigned Pointers = 0;
  for (unsigned Position = First; Position < Call.arg_size(); ++Position) {
    Value *Argument = Call.getArgOperand(Position);
    Type *Returned = Call.getParamStructRetType(Position);
    const uint64_t Bytes =
        Returned ? Call.getDataLayout().getTypeAllocSize(Returned) : Call.getParamDereferenceableBytes(Position);
    // A stream's parts are not the program's arrays.
    if (!Argument->getType()->isPointerTy() || Name.ends_with("PKv") || Name.contains("streambuf") ||
        isa<ConstantPointerNull>(Argument))
      continue;
    const bool IsCharacters =
        (Name.contains("PKc") || Name.contains("PKS") || Name.contains("PKT") || Name.contains("Pcl")) && Bytes <= 1 &&
        Position > 0;
    if (!IsCharacters && Bytes != 0)
      (Returned ? Result.Touches : Result.Objects).push_back({Argument, ConstantInt::get(Word, Bytes), write});
    else if (!IsCharacters || ++Pointers > 1 + Name.count("RKS"))
      return std::nullopt;
    else if (Length && Pointers == 1)
      Result.Touches.push_back({.Pointer = Argument, .Size = Length, .How = Name.contains("Pcl") ? write : read});
    else if (Pointers == 1)
      Result.Texts.push_back(Argument);
  }
  return Result;
}

std::optional<Effect> streamCall(CallBase &Call, StringRef Name) {
  std::optional<Effect> Result = usesStream(Name) && !Call.arg_empty() ? touchArguments(Call, Name, 1) : std::nullopt;
  if (Result) {
    Result->Risks = {Hazard::StreamOutput, Hazard::Allocation};
    Result->Output = Call.getArgOperand(0);
  }
  return Result;
}

std::optional<Effect> memberCall(CallBase &Call, StringRef Name) {
  bool UsesFile = false;
  std::optional<Effect> Result = isMemberOfPlainClass(Name, UsesFile) ? touchArguments(Call, Name, 0) : std::nullopt;
  if (Result)
    Result->Risks = {Hazard::Allocation};
  if (Result && UsesFile)
    Result->Risks.push_back(Hazard::Sharing);
  return Result;
}

Effect ownCall(CallBase &Call, StringRef Name) {
  Effect Result{.IsFerrys = true, .IsLaunch = Name == "launch"};
  if (Name == "free_pinned")
    Result.Touches.push_back({.Pointer = Call.getArgOperand(0), .Size = Call.getArgOperand(1), .How = dispose});
  else if (Name == "counters")
    Result.Touches.push_back(
        {Call.getArgOperand(0), ConstantInt::get(Type::getInt64Ty(Call.getContext()), sizeof(abi::Counters)), write});
  else if (isOneOf(Name, {"begin_local", "end_local", "forget_locals"}))
    return {};
  else if (!isOneOf(Name, {"launch", "assign", "wait", "stage", "release", "allocate", "allocate_pinned", "lend",
                           "copy", "begin_scope", "end_scope", "edition", "check_scatter", "list_devices",
                           "current_device", "device_name", "place_of"}))
    Result.Sync = Obstacle::Unremarkable;
  return Result;
}

std::optional<Effect> allocationCall(CallBase &Call, StringRef Name) {
  const auto Has = [&](unsigned Position, bool IsPointer) {
    return Position < Call.arg_size() && Call.getArgOperand(Position)->getType()->isPointerTy() == IsPointer;
  };
  if (isOperatorNew(Name))
    return Effect{.BlankBytes = Call.getArgOperand(0), .Risks = {Hazard::Allocation}};
  if (const unsigned Size = Name == "malloc" ? 0 : 1;
      isOneOf(Name, {"malloc", "aligned_alloc", "memalign"}) && Has(Size, false) && Call.getType()->isPointerTy())
    return Effect{.BlankBytes = Call.getArgOperand(Size)};
  if (Name == "posix_memalign" && Has(0, true))
    return Effect{
        .Touches = {{Call.getArgOperand(0), ConstantInt::get(Type::getInt64Ty(Call.getContext()), 8), write}}};
  if (isOperatorDelete(Name, /*IsSized=*/true))
    return Effect{.Touches = {{Call.getArgOperand(0), Call.getArgOperand(1), dispose}},
                  .Risks = {Hazard::Deallocation}};
  if ((Name == "free" || isOperatorDelete(Name, /*IsSized=*/false)) && Has(0, true))
    return Effect{.FreedBlock = Call.getArgOperand(0)};
  return Name == "calloc" ? std::optional(Effect()) : std::nullopt;
}

/// The nodes of a map or a list hold addresses, so they never lie in an array that moves.
bool touchesNoArray(StringRef Name) {
  return isOneOf(Name,
                 {"_ZN5ferry6detail17plugin_is_missingEv", "__dynamic_cast", "_ZSt19uncaught_exceptionsv",
                  "_ZSt18_Rb_tree_*", "_ZSt29_Rb_tree_insert_and_rebalance*", "_ZSt28_Rb_tree_rebalance_for_erase*",
                  "_ZNSt8__detail15_List_node_base*", "_ZNKSt8__detail20_Prime_rehash_policy*"});
}

} // namespace

std::optional<Effect> effectOfKnownCall(CallBase &Call, const Function &Callee) {
  StringRef Name = Callee.getName();
  if (std::optional<Effect> Streaming = Name.starts_with("_Z") ? streamCall(Call, Name) : std::nullopt)
    return Streaming;
  if (!Callee.isDeclarationForLinker())
    return std::nullopt;
  if (Name.consume_front("ferry_v1_"))
    return ownCall(Call, Name);
  if (std::optional<Effect> Known = effectOfCFunction(Call, Name))
    return Known;
  if (Name.starts_with("MPI_") && all_of(Call.args(), [](const Value *V) { return V->getType()->isIntOrPtrTy(); }))
    return Effect{.IsMpi = true};
  if (std::optional<Effect> Known = allocationCall(Call, Name))
    return Known;
  return touchesNoArray(Name) ? Effect() : memberCall(Call, Name);
}

bool isAllocationFunction(const Function &F) {
  const StringRef Name = F.getName();
  return isOperatorNew(Name) || isOperatorDelete(Name, /*IsSized=*/false) || isOperatorDelete(Name, /*IsSized=*/true) ||
         isOneOf(Name, {"malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign", "memalign",
                        "malloc_usable_size"});
}

void keepKnownCalls(Module &M) {
  for (Function &F : M)
    if (!F.isDeclaration() && !F.hasFnAttribute(Attribute::AlwaysInline) &&
        (printsValue(F.getName()) || printsCharacters(F.getName()) || isAllocationFunction(F)))
      F.addFnAttr(Attribute::NoInline);
}

} // namespace ferry
