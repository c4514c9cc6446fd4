#include "Dump/ModuleFile.h"

#include "Dump/EnumNames.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/YAMLTraits.h"

#include <map>

namespace ferry {
namespace {

/// Types and functions appear in the YAML by name. This knows the names, in either direction.
struct Directory {
  const llvm::Module &M;
  std::deque<TypeLayout> *Store = nullptr; ///< When reading: where each type is made at its first mention.
  std::map<std::string, const TypeLayout *> Types;
  std::map<const TypeLayout *, std::string> Ids;
};

struct TypeDefinition {
  const TypeLayout *Type = nullptr;
};

struct Records {
  std::vector<std::string> SystemFiles, FerryFiles;
  std::vector<TypeDefinition> Types;
  DeviceModule Contents;
};

struct FieldMapper {
  llvm::yaml::IO &Io;
  void operator()(unsigned /*Number*/, const char *Key, auto &Member) const { Io.mapOptional(Key, Member); }
};

/// One of the records of ferry/abi, which list their own fields.
template <class T>
concept StoredRecord = requires(T &Record, FieldMapper &Mapper) { T::fields(Record, Mapper); };

constexpr llvm::StringLiteral LinePrefix = ";|";
constexpr llvm::StringRef FirstLine = "; A device module of Ferry's starts here.\n";
constexpr llvm::StringRef LastLine = "; The device module ends here.\n";
constexpr llvm::StringRef NoType = "none";

} // namespace
} // namespace ferry

LLVM_YAML_IS_SEQUENCE_VECTOR(ferry::FieldLayout)
LLVM_YAML_IS_SEQUENCE_VECTOR(ferry::Kernel)
LLVM_YAML_IS_SEQUENCE_VECTOR(ferry::KernelCallee)
LLVM_YAML_IS_SEQUENCE_VECTOR(ferry::KernelClass)
LLVM_YAML_IS_SEQUENCE_VECTOR(ferry::KernelVariable)
LLVM_YAML_IS_SEQUENCE_VECTOR(ferry::LaunchValue)
LLVM_YAML_IS_SEQUENCE_VECTOR(ferry::SiteRun)
LLVM_YAML_IS_SEQUENCE_VECTOR(ferry::TypeDefinition)
LLVM_YAML_IS_FLOW_SEQUENCE_VECTOR(const ferry::TypeLayout *)
LLVM_YAML_IS_FLOW_SEQUENCE_VECTOR(llvm::Function *)

// NOLINTBEGIN(readability-identifier-naming): LLVM looks these members up by name.
namespace llvm::yaml {

template <class Enum> struct ScalarEnumerationTraits<Enum, std::enable_if_t<std::is_enum_v<Enum>>> {
  static void enumeration(IO &Io, Enum &Value) {
    for (const auto &[Number, Name] : enumerate(ferry::enumeratorNames<Enum>()))
      if (!Name.empty())
        Io.enumCase(Value, Name, static_cast<Enum>(Number));
  }
};

namespace {

/// LLVM writes a record on one line if its traits have a member `flow`, whatever its value.
template <class Record> struct LineTraits {
  static constexpr bool flow = true;
};
// These have lists that take several lines.
template <> struct LineTraits<ferry::abi::Summary> {};
template <> struct LineTraits<ferry::abi::CallSite> {};

} // namespace

template <ferry::StoredRecord Record> struct MappingTraits<Record> : LineTraits<Record> {
  static void mapping(IO &Io, Record &Value) {
    const ferry::FieldMapper Mapper{Io};
    Record::fields(Value, Mapper);
  }
};

template <ferry::StoredRecord Record> struct SequenceElementTraits<Record> {
  static constexpr bool flow = false;
};

template <> struct ScalarTraits<const ferry::TypeLayout *> {
  static void output(const ferry::TypeLayout *const &Type, void *Names, raw_ostream &Out) {
    Out << (Type ? StringRef(static_cast<ferry::Directory *>(Names)->Ids.at(Type)) : ferry::NoType);
  }
  static StringRef input(StringRef Id, void *Names, const ferry::TypeLayout *&Type) {
    if (Id == ferry::NoType)
      return {};
    auto &Known = *static_cast<ferry::Directory *>(Names);
    const ferry::TypeLayout *&Entry = Known.Types[Id.str()];
    Type = Entry = Entry ? Entry : &Known.Store->emplace_back();
    return {};
  }
  static QuotingType mustQuote(StringRef Id) { return needsQuotes(Id); }
};

template <> struct ScalarTraits<Function *> {
  static void output(Function *const &F, void * /*Names*/, raw_ostream &Out) { Out << F->getName(); }
  static StringRef input(StringRef Name, void *Names, Function *&F) {
    F = static_cast<ferry::Directory *>(Names)->M.getFunction(Name);
    return F && !F->isDeclaration() ? "" : "the module defines no such function";
  }
  static QuotingType mustQuote(StringRef Name) { return needsQuotes(Name); }
};

template <> struct MappingTraits<ferry::FieldLayout> {
  static void mapping(IO &Io, ferry::FieldLayout &Field) {
    Io.mapOptional("name", Field.Name, "");
    Io.mapOptional("offset", Field.Offset, 0);
    Io.mapRequired("type", Field.Type);
    Io.mapOptional("const", Field.IsConst, false);
    Io.mapOptional("base", Field.IsBase, false);
    Io.mapOptional("argument", Field.Argument);
    Io.mapOptional("by-value", Field.ByValue, false);
  }
  static constexpr bool flow = true;
};

template <> struct MappingTraits<ferry::TypeDefinition> {
  static void mapping(IO &Io, ferry::TypeDefinition &Definition) {
    Io.mapRequired("id", Definition.Type);
    if (!Definition.Type)
      return Io.setError("a type needs an id");
    auto &Type = const_cast<ferry::TypeLayout &>(*Definition.Type);
    Io.mapOptional("name", Type.Name, "");
    Io.mapOptional("kind", Type.TheKind, ferry::TypeLayout::Kind::Scalar);
    Io.mapRequired("size", Type.Size);
    Io.mapOptional("alignment", Type.Alignment, 1);
    Io.mapOptional("tail-padding", Type.TailPadding, 0);
    Io.mapOptional("plain", Type.IsPlain, Type.is(ferry::TypeLayout::Kind::Scalar));
    Io.mapOptional("fingerprint", Type.Fingerprint, 0);
    Io.mapOptional("element", Type.Element, nullptr);
    Io.mapOptional("element-is-const", Type.ElementIsConst, false);
    Io.mapOptional("const-reaches-elements", Type.ConstReachesElements, false);
    Io.mapOptional("why", Type.Why, ferry::Refusal::HoldsAddresses);
    Io.mapOptional("loose", Type.IsLoose, false);
    Io.mapOptional("live-tags", Type.LiveTags, 0);
    Io.mapOptional("derived", Type.Derived, nullptr);
    Io.mapOptional("place-in-derived", Type.PlaceInDerived, 0);
    Io.mapOptional("virtual-bases", Type.VirtualBases);
    Io.mapOptional("slot", Type.Slot, 0);
    Io.mapOptional("fields", Type.Fields);
    using enum ferry::TypeLayout::Kind;
    if (!Type.Element && is_contained({Array, Container, Reference, VirtualBase}, Type.TheKind))
      Io.setError("a type of this kind needs an element");
  }
};

template <> struct MappingTraits<ferry::KernelVariable> {
  static void mapping(IO &Io, ferry::KernelVariable &Variable) {
    Io.mapRequired("symbol", Variable.Symbol);
    Io.mapOptional("name", Variable.Name, Variable.Symbol);
    Io.mapOptional("position", Variable.Position, ferry::abi::none);
    Io.mapOptional("flag", Variable.Flag, ferry::abi::none);
  }
  static constexpr bool flow = true;
};

template <> struct MappingTraits<ferry::KernelClass> {
  static void mapping(IO &Io, ferry::KernelClass &Class) {
    Io.mapRequired("type", Class.Type);
    Io.mapOptional("host-type", Class.HostType, Class.Type);
    Io.mapOptional("place", Class.Place, 0);
    Io.mapRequired("position", Class.Position);
    Io.mapRequired("table", Class.Table);
    Io.mapRequired("address-point", Class.AddressPoint);
  }
  static constexpr bool flow = true;
};

template <> struct MappingTraits<ferry::KernelCallee> {
  static void mapping(IO &Io, ferry::KernelCallee &Callee) {
    Io.mapRequired("symbol", Callee.Symbol);
    Io.mapRequired("position", Callee.Position);
  }
  static constexpr bool flow = true;
};

template <> struct MappingTraits<ferry::LaunchValue> {
  static void mapping(IO &Io, ferry::LaunchValue &Value) {
    MappingTraits<ferry::abi::Value>::mapping(Io, Value.Record);
    Io.mapOptional("patches", Value.Patches);
  }
};

template <> struct MappingTraits<ferry::Kernel> {
  static void mapping(IO &Io, ferry::Kernel &K) {
    ferry::KernelSignature &Signature = K.Signature;
    Io.mapRequired("name", Signature.Name);
    Io.mapOptional("origin", Signature.Origin, ferry::detail::Origin::user);
    Io.mapOptional("runs-on", Signature.RunsOn, ferry::detail::Devices::all);
    Io.mapOptional("in-place", Signature.IsCalledInPlace, false);
    Io.mapOptional("in-scope", Signature.MayRunInScope, false);
    Io.mapRequired("indices", Signature.Indices);
    Io.mapOptional("folded", Signature.Folded);
    Io.mapOptional("team", Signature.Team);
    if (!Io.outputting())
      Signature.MostIndices.fill(INT64_MAX);
    Io.mapOptional("most-indices", Signature.MostIndices);
    Io.mapOptional("parameters", Signature.ParameterNames);
    Io.mapRequired("root", Signature.DeviceRoot);
    Io.mapOptional("host-root", Signature.HostRoot, Signature.DeviceRoot);
    Io.mapOptional("variables", Signature.Variables);
    Io.mapOptional("classes", Signature.Classes);
    Io.mapOptional("callees", Signature.Callees);
    Io.mapOptional("table", Signature.DeviceVariables, nullptr);
    Io.mapOptional("host-table", Signature.HostVariables, Signature.DeviceVariables);
    Io.mapRequired("thread", K.Code.Thread);
    Io.mapRequired("body", K.Code.Body);
    Io.mapOptional("helpers", K.Code.Helpers);
    Io.mapOptional("formats", K.Formats.Texts);
    Io.mapOptional("error-formats", K.Formats.ForErrors);
    Io.mapOptional("objects", K.Arguments.Objects);
    Io.mapOptional("leaves", K.Arguments.Leaves);
    Io.mapOptional("containers", K.Arguments.Containers);
    Io.mapOptional("values", K.Arguments.Values);
    Io.mapOptional("has-unchecked-access", K.Arguments.HasUncheckedAccess, false);
    Io.mapOptional("faults", K.Faults);
    if (!Io.outputting() || !K.Summary.Record.nodes.empty())
      Io.mapOptional("summary", K.Summary.Record);
    Io.mapOptional("summary-inputs", K.Summary.Inputs);
    Io.mapOptional("partial-bytes", K.PartialBytes, 0);
  }
};

template <> struct MappingTraits<ferry::Records> {
  static void mapping(IO &Io, ferry::Records &All) {
    Io.mapOptional("system-files", All.SystemFiles);
    Io.mapOptional("ferry-files", All.FerryFiles);
    Io.mapOptional("types", All.Types);
    Io.mapOptional("kernels", All.Contents.Kernels);
    Io.mapOptional("sites", All.Contents.Sites);
    Io.mapOptional("sequences", All.Contents.Sequences);
  }
};

} // namespace llvm::yaml
// NOLINTEND(readability-identifier-naming)

using namespace llvm;

namespace ferry {

static SetVector<const TypeLayout *> typesOf(ArrayRef<Kernel> Kernels) {
  SetVector<const TypeLayout *> Types;
  const auto Add = [&](const TypeLayout *Type) { return Type && Types.insert(Type); };
  for (const Kernel &K : Kernels) {
    for_each(std::array{K.Signature.DeviceRoot, K.Signature.HostRoot, K.Signature.DeviceVariables,
                        K.Signature.HostVariables},
             Add);
    for (const KernelClass &Class : K.Signature.Classes)
      for_each(std::array{Class.Type, Class.HostType}, Add);
  }
  for (size_t Next = 0; Next < Types.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    const TypeLayout &Type = *Types[Next];
    for_each(std::array{Type.Element, Type.Derived}, Add);
    for_each(Type.VirtualBases, Add);
    for (const FieldLayout &Field : Type.Fields)
      Add(Field.Type);
  }
  return Types;
}

static std::vector<std::string> sortedNames(const StringSet<> &Names) {
  std::vector<std::string> Sorted(Names.keys().begin(), Names.keys().end());
  sort(Sorted);
  return Sorted;
}

void writeModuleFile(raw_ostream &Out, const DeviceModule &Contents) {
  Directory Names{.M = *Contents.IR};
  Records All{.SystemFiles = sortedNames(Contents.Files.System),
              .FerryFiles = sortedNames(Contents.Files.Ferry),
              .Contents = Contents};
  for (const auto &[Number, Type] : enumerate(typesOf(Contents.Kernels))) {
    Names.Ids[Type] = "t" + std::to_string(Number);
    All.Types.push_back({Type});
  }
  std::string Yaml;
  raw_string_ostream Stream(Yaml);
  yaml::Output Writer(Stream, &Names, /*WrapColumn=*/0);
  Writer << All;
  Out << FirstLine;
  for (const StringRef Line : split(StringRef(Yaml).trim(), '\n'))
    if (Line != "---" && Line != "...")
      Out << LinePrefix << ' ' << Line << '\n';
  Out << '\n' << *Contents.IR << LastLine;
}

/// Blanks the other lines, so that an error in the YAML is reported at its place in the file.
static std::string yamlLinesOf(StringRef Text) {
  std::string Yaml;
  for (StringRef Line : split(Text, '\n'))
    Yaml += Line.consume_front(LinePrefix) ? std::string(LinePrefix.size(), ' ') + Line.str() + '\n' : "\n";
  return Yaml;
}

/// A dump goes to standard error, where diagnostics and other dumps may surround it. This keeps the first module, on
/// the lines where it was.
static std::string firstModuleIn(StringRef Text) {
  const StringRef Before = Text.contains(FirstLine) ? Text.split(FirstLine).first : "";
  return std::string(Before.count('\n'), '\n') + Text.drop_front(Before.size()).split(LastLine).first.str();
}

Expected<ModuleFile> readModuleFile(MemoryBufferRef Whole, LLVMContext &Context) {
  const std::string Source = firstModuleIn(Whole.getBuffer());
  const MemoryBufferRef Text(Source, Whole.getBufferIdentifier());
  std::string Errors;
  const auto Note = [](const SMDiagnostic &Diagnostic, void *Into) {
    raw_string_ostream Stream(*static_cast<std::string *>(Into));
    Diagnostic.print(nullptr, Stream, /*ShowColors=*/false, /*ShowKindLabel=*/false);
  };
  SMDiagnostic Failure;
  ModuleFile File{.IR = parseAssembly(Text, Failure, Context)};
  if (!File.IR)
    Note(Failure, &Errors);
  if (raw_string_ostream Stream(Errors); !File.IR || verifyModule(*File.IR, &Stream))
    return createStringError(StringRef(Errors).trim());

  Directory Names{.M = *File.IR, .Store = &File.Layouts};
  const std::string Yaml = yamlLinesOf(Text.getBuffer());
  yaml::Input Reader(MemoryBufferRef(Yaml, Text.getBufferIdentifier()), &Names, Note, &Errors);
  Records All;
  Reader >> All;
  if (Reader.error())
    return createStringError(StringRef(Errors).trim());
  for (const auto &[Id, Type] : Names.Types)
    if (none_of(All.Types, [&](const TypeDefinition &Definition) { return Definition.Type == Type; }))
      return createStringError("the type '" + Id + "' is used, but not defined");

  File.Contents = std::move(All.Contents);
  File.Contents.IR = File.IR.get();
  File.Contents.Files.System.insert_range(All.SystemFiles);
  File.Contents.Files.Ferry.insert_range(All.FerryFiles);
  return File;
}

} // namespace ferry
