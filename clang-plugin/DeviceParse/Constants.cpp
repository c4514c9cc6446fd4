#include "DeviceParse/Constants.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTLambda.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"

#include "llvm/ADT/StringExtras.h"

using namespace clang;

namespace ferry {
namespace {

/// Identifies a place by its file and offset, which all passes agree on. Their `SourceLocation`s differ.
llvm::hash_code keyOf(SourceLocation Where, const SourceManager &Sources) {
  if (Where.isMacroID())
    return llvm::hash_combine(keyOf(Sources.getImmediateSpellingLoc(Where), Sources),
                              keyOf(Sources.getImmediateExpansionRange(Where).getBegin(), Sources));
  const auto [File, Offset] = Sources.getDecomposedLoc(Where);
  const FileEntry *Entry = Sources.getFileEntryForID(File);
  return Entry ? llvm::hash_combine(Entry->getUniqueID().getDevice(), Entry->getUniqueID().getFile(), Offset)
               : llvm::hash_code(0);
}

size_t placeKey(const ConstantUse &Use, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  // All the members that an initialiser leaves to their defaults have one place, so their names tell them apart.
  return llvm::hash_combine(keyOf(Use.Written.getBegin(), Sources), keyOf(Use.Written.getEnd(), Sources),
                            isa_and_nonnull<FieldDecl>(Use.Subject) ? Use.Subject->getName() : "");
}

std::string spell(const ConstantUse &Use, const ASTContext &Context) {
  if (isa_and_nonnull<FieldDecl>(Use.Subject))
    return Use.Subject->getNameAsString();
  const SourceManager &Sources = Context.getSourceManager();
  const SourceRange Text(Sources.getSpellingLoc(Use.Written.getBegin()), Sources.getSpellingLoc(Use.Written.getEnd()));
  return Lexer::getSourceText(CharSourceRange::getTokenRange(Text), Sources, Context.getLangOpts()).str();
}

bool isInTemplate(const Decl *D) {
  for (; D; D = dyn_cast_or_null<Decl>(D->getDeclContext()))
    if (isa<ClassTemplateSpecializationDecl, VarTemplateSpecializationDecl>(D) ||
        (isa<FunctionDecl>(D) && cast<FunctionDecl>(D)->isTemplateInstantiation()))
      return true;
  return false;
}

/// Identifies a constant by name, if that name has one value throughout a pass: it is a macro without parameters, or a
/// global outside templates.
std::optional<size_t> nameKey(const ConstantUse &Use, const ASTContext &Context) {
  if (Use.Subject && !isa<FunctionDecl>(Use.Subject) && Use.Subject->isDefinedOutsideFunctionOrMethod() &&
      !isInTemplate(Use.Subject))
    return llvm::hash_value(Use.Subject->getQualifiedNameAsString());
  const SourceManager &Sources = Context.getSourceManager();
  if (Use.Subject || !Use.isMacro() || Use.Written.getBegin() != Use.Written.getEnd())
    return std::nullopt;
  // This leaves out a literal that was a macro's argument, and built-in macros such as __LINE__.
  const std::string Name = spell(Use, Context);
  if (!isValidAsciiIdentifier(Name) || Sources.isWrittenInScratchSpace(Sources.getSpellingLoc(Use.Use->getBeginLoc())))
    return std::nullopt;
  return llvm::hash_value("#" + Name);
}

/// Appends a value as text that can be compared between passes. Numbers are exact, and an address is followed.
void write(const APValue &Value, std::string &Text, unsigned Depth = 0) {
  constexpr unsigned MaxDepth = 4; // Constants may point to each other.
  const auto WriteEach = [&](unsigned Count, auto Part) {
    for (unsigned Number = 0; Number < Count; ++Number)
      write(Part(Number), Text += Number == 0 ? "{" : ", ", Depth);
    Text += Count == 0 ? "" : "}";
  };
  if (Value.isInt()) {
    Text += llvm::toString(Value.getInt(), 10);
  } else if (Value.isFloat()) {
    llvm::raw_string_ostream(Text) << Value.getFloat();
  } else if (Value.isComplexFloat()) {
    WriteEach(2,
              [&](unsigned K) { return APValue(K == 0 ? Value.getComplexFloatReal() : Value.getComplexFloatImag()); });
  } else if (Value.isVector()) {
    WriteEach(Value.getVectorLength(), [&](unsigned K) -> auto & { return Value.getVectorElt(K); });
  } else if (Value.isArray()) {
    WriteEach(Value.getArrayInitializedElts(), [&](unsigned K) -> auto & { return Value.getArrayInitializedElt(K); });
    if (Value.hasArrayFiller())
      write(Value.getArrayFiller(), Text += " up to " + std::to_string(Value.getArraySize()) + " with ", Depth);
  } else if (Value.isStruct()) {
    WriteEach(Value.getStructNumBases(), [&](unsigned K) -> auto & { return Value.getStructBase(K); });
    WriteEach(Value.getStructNumFields(), [&](unsigned K) -> auto & { return Value.getStructField(K); });
  } else if (Value.isUnion() && Value.getUnionField()) {
    write(Value.getUnionValue(), Text, Depth);
  } else if (Value.isLValue()) {
    const auto *Literal = dyn_cast_or_null<StringLiteral>(Value.getLValueBase().dyn_cast<const Expr *>());
    const auto *Variable = dyn_cast_or_null<VarDecl>(Value.getLValueBase().dyn_cast<const ValueDecl *>());
    Text += "&" + std::to_string(Value.getLValueOffset().getQuantity()) + (Literal ? Literal->getBytes().str() : "");
    if (const APValue *Target = Variable && Depth < MaxDepth ? Variable->getEvaluatedValue() : nullptr)
      write(*Target, Text, Depth + 1);
  }
}

/// Evaluates one pass's constants to text. The text is empty for an expression that turns out not to be constant.
class Values {
public:
  explicit Values(const UserCode &User) : User(User) {}

  const std::string &of(const ConstantUse &Use) {
    const auto *Variable = dyn_cast_or_null<VarDecl>(Use.Subject);
    const auto [Known, IsNew] = Texts.try_emplace(Variable ? static_cast<const void *>(Variable) : Use.Use);
    if (IsNew)
      evaluate(Use, Known->second);
    return Known->second;
  }

private:
  void evaluate(const ConstantUse &Use, std::string &Text) const {
    // A library's classes may have other members on a device.
    const CXXRecordDecl *Class = Use.Use->getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (Class && !User.contains(*Class) && !Class->isInStdNamespace())
      return;
    if (const auto *Variable = dyn_cast_or_null<VarDecl>(Use.Subject))
      return write(*valueOf(*Variable), Text);
    const auto *Callee = dyn_cast_or_null<FunctionDecl>(Use.Subject);
    const Expr *Computed = Callee && !Callee->isConstexpr() ? onlyResultOf(*Callee) : Use.Use;
    if (Expr::EvalResult Result; Computed->EvaluateAsRValue(Result, User.context()) && !Result.HasSideEffects)
      write(Result.Val, Text);
  }

  const UserCode &User;
  std::unordered_map<const void *, std::string> Texts;
};

bool anyIsChosen(const Uses &Sources, const Choices &Chosen) {
  return llvm::any_of(Sources.Used, [&](const auto &Entry) {
    return llvm::any_of(Entry.first->redecls(), [&](const Decl *D) { return Chosen.touch(D->getSourceRange()); });
  });
}

/// Whether `Owner` is in a template whose arguments may come from chosen source, in any caller up to the kernel.
bool mayHaveChosenArguments(const Decl *Owner, const Uses &Kernels, const UserCode &User, const Choices &Chosen) {
  while (isInTemplate(Owner)) {
    Owner = Kernels.Used.lookup(Owner);
    const auto *Caller = dyn_cast_or_null<FunctionDecl>(Owner);
    if (!Owner || !User.contains(*Owner))
      continue;
    if (Chosen.touch((Caller && Caller->getDefinition() ? Caller->getDefinition() : Owner)->getSourceRange()) ||
        (Caller && anyIsChosen(sourcesOf(*Caller, User), Chosen)))
      return true;
  }
  return false;
}

/// Returns the kernel from which the walk first came to `D`.
const Decl *outermost(const Decl *D, const Uses &Walked) {
  while (const Decl *From = Walked.Used.lookup(D))
    D = From;
  return D;
}

std::string shortened(const std::string &Text) {
  constexpr size_t Longest = 48;
  return Text.size() > Longest ? Text.substr(0, Longest) + "..." : Text;
}

/// Identifies a declaration by its name and scope. The key is the same in every pass, even if each pass finds the
/// declaration in another branch of a conditional.
llvm::hash_code versionKey(const Decl &D) {
  const ASTContext &Context = D.getASTContext();
  std::string Name;
  llvm::raw_string_ostream Stream(Name);
  const auto *Class = dyn_cast<TagDecl>(&D);
  const auto *Named =
      Class && Class->getTypedefNameForAnonDecl() ? Class->getTypedefNameForAnonDecl() : dyn_cast<NamedDecl>(&D);
  if (Named)
    Named->getNameForDiagnostic(Stream, Context.getPrintingPolicy(), /*Qualified=*/false);
  if (const auto *Function = dyn_cast<FunctionDecl>(&D))
    Function->getType().getCanonicalType().print(Stream, Context.getPrintingPolicy());
  // Local and unnamed declarations need their place as well, since their names are not unique.
  const bool IsPlaced = D.getDeclContext()->isFunctionOrMethod() || (Class && !Class->hasNameForLinkage());
  const auto *Parent = cast<Decl>(D.getDeclContext());
  return llvm::hash_combine(Name, IsPlaced ? keyOf(D.getLocation(), Context.getSourceManager()) : llvm::hash_code(0),
                            isa<TranslationUnitDecl>(Parent) ? llvm::hash_code(0) : versionKey(*Parent));
}

/// The user's definitions whose outlines must be compared when a kernel uses `D`.
SmallVector<const NamedDecl *, 2> definitionsFor(const Decl &D, const UserCode &User) {
  if (!User.contains(D))
    return {};
  if (const auto *Function = dyn_cast<FunctionDecl>(&D); Function && Function->getDefinition())
    return {Function->getDefinition()};
  if (const auto *Alias = dyn_cast<TypedefNameDecl>(&D))
    return {Alias};
  const auto *Field = dyn_cast<FieldDecl>(&D);
  if (!Field || Field->getParent()->isLambda())
    return {};
  if (Field->isBitField()) // Its width must agree even if the class has another shape.
    return {Field, Field->getParent()};
  return {Field->getParent()};
}

} // namespace

struct HostConstants::Comparison {
  const Uses &Device;
  const UserCode &OnDevice;
  const Choices &Chosen;
  StringRef TargetName;
  Reporter &Report;
  llvm::SmallPtrSet<const Decl *, 4> Blamed = {}; ///< The kernels for which an error has been reported.

  [[nodiscard]] bool isBlamed(const Decl *D) const { return !Blamed.empty() && Blamed.contains(outermost(D, Device)); }
};

/// A definition or a macro's expansion, as one pass sees it.
struct HostConstants::Version {
  llvm::PointerUnion<const NamedDecl *, const Expr *> Code;
  const Decl *Owner; ///< The declaration through which a kernel uses it.

  [[nodiscard]] Outline outline(const UserCode &Pass) const {
    const auto *Expansion = dyn_cast<const Expr *>(Code);
    return Expansion ? outlineOf(*Expansion, Pass) : outlineOf(*cast<const NamedDecl *>(Code), Pass);
  }
};

ConstantIndex::ConstantIndex(Uses Found, const ASTContext &Context) : Walked(std::move(Found)) {
  for (const ConstantUse &Use : Walked.Constants) {
    ByKey[placeKey(Use, Context)].push_back(&Use);
    if (const std::optional<size_t> Name = nameKey(Use, Context))
      ByKey[*Name].push_back(&Use);
  }
}

ArrayRef<const ConstantUse *> ConstantIndex::find(size_t Key) const {
  const auto Found = ByKey.find(Key);
  return Found == ByKey.end() ? ArrayRef<const ConstantUse *>() : Found->second;
}

const ConstantIndex &HostConstants::hostCode() {
  return HostCode ? *HostCode : HostCode.emplace(usesOfHost(Kernels.Walked, User), User.context());
}

/// Whatever a header declares counts as used, since the host code of other files may use it.
bool HostConstants::isUsedByHost(const Decl &D) {
  return !User.context().getSourceManager().isInMainFile(D.getCanonicalDecl()->getLocation()) ||
         hostCode().Walked.Used.contains(D.getCanonicalDecl());
}

bool HostConstants::isUsedByHost(const Outline::Constant &Written, const Decl &Owner) {
  const SourceManager &Sources = User.context().getSourceManager();
  const SourceLocation Spelled = Sources.getSpellingLoc(Written.Where.getBegin());
  if (isUsedByHost(Owner) || !Sources.isWrittenInMainFile(Spelled))
    return true;
  // Host code may get the same literal through a macro or a class. Literals inside lambdas are skipped: a lambda may be
  // a kernel, and one that the host calls is listed as a function of its own.
  for (const Decl *Used : llvm::make_first_range(hostCode().Walked.Used))
    for (const NamedDecl *Definition : definitionsFor(*Used, User))
      for (const Outline::Constant &Other : outlineOf(*Definition, User).Constants)
        if (!Other.IsInLambda && Sources.getSpellingLoc(Other.Where.getBegin()) == Spelled)
          return true;
  return false;
}

bool HostConstants::isUsedByHost(const ConstantUse &Use) {
  const ASTContext &Context = User.context();
  const SourceManager &Sources = Context.getSourceManager();
  if (isUsedByHost(*Use.Owner) || (Use.Subject && isUsedByHost(*Use.Subject)))
    return true;
  // Using any member of a class uses its template arguments. Using any enumerator may use the others, since each counts
  // on from the one before.
  const auto UsesPartOf = [&](const Decl *Whole) {
    return llvm::any_of(hostCode().Walked.Used,
                        [&](const auto &Entry) { return cast<Decl>(Entry.first->getDeclContext()) == Whole; });
  };
  if (const auto *Argument = dyn_cast<SubstNonTypeTemplateParmExpr>(Use.Use))
    return UsesPartOf(Argument->getAssociatedDecl());
  if (Use.Subject)
    return isa<EnumConstantDecl>(Use.Subject) && UsesPartOf(cast<Decl>(Use.Subject->getDeclContext()));
  const std::optional<size_t> Macro = nameKey(Use, Context);
  return !Macro || !Sources.isWrittenInMainFile(Sources.getSpellingLoc(Use.Use->getBeginLoc())) ||
         !hostCode().find(*Macro).empty();
}

std::vector<Note> HostConstants::notesFor(const Decl *Subject, const Decl *Owner) const {
  std::vector<Note> Notes;
  if (Subject)
    Notes.push_back({Subject->getLocation(), "the host has this definition"});
  const Decl *Outermost = outermost(Owner, Kernels.Walked);
  if (Outermost != Owner && User.contains(*Outermost))
    Notes.push_back({Outermost->getLocation(), "this kernel uses it"});
  for (const Site &S : Sites)
    if (const Launch L{S.Request}; S.TheKind == Site::Kind::Launch &&
                                   (L.method("thread") == Outermost || L.callee()->getCanonicalDecl() == Outermost)) {
      Notes.push_back(launchedAt(S.location()));
      break;
    }
  return Notes;
}

void HostConstants::compare(const Uses &Device, const UserCode &OnDevice, const Choices &Chosen, StringRef TargetName,
                            Reporter &Report) {
  Comparison With{Device, OnDevice, Chosen, TargetName, Report};
  compareValues(With);
  compareVersions(With);
}

void HostConstants::compareValues(Comparison &With) {
  const Uses &Device = With.Device;
  const UserCode &OnDevice = With.OnDevice;
  const Choices &Chosen = With.Chosen;
  Values HostValues(User);
  Values DeviceValues(OnDevice);
  const auto Differs = [&](const ConstantUse &Use, ArrayRef<const ConstantUse *> Twins) {
    // `Twins` are the host's uses at the same place. A template has one for each instance, and any of them may match.
    return llvm::none_of(Twins,
                         [&](const ConstantUse *Twin) { return HostValues.of(*Twin) == DeviceValues.of(Use); }) &&
           !Twins.empty() && !HostValues.of(*Twins.front()).empty() && !Chosen.touch(Use.Use->getSourceRange()) &&
           !anyIsChosen(sourcesOf(*Use.Use, OnDevice), Chosen);
  };
  // The walk lists a constant after those that are computed from it. Going backwards therefore reports the cause first.
  for (const ConstantUse &Use : llvm::reverse(Device.Constants)) {
    if (DeviceValues.of(Use).empty() || With.isBlamed(Use.Owner))
      continue;
    const std::optional<size_t> Name = nameKey(Use, OnDevice.context());
    ArrayRef<const ConstantUse *> Twins = Kernels.find(placeKey(Use, OnDevice.context()));
    const bool IsInBothPasses = !Twins.empty();
    if (!IsInBothPasses && Name)
      Twins = hostCode().find(*Name);
    if (!Differs(Use, Twins) ||
        (IsInBothPasses && llvm::none_of(Twins, [&](const ConstantUse *Twin) { return isUsedByHost(*Twin); })) ||
        (!Name && mayHaveChosenArguments(Use.Owner, Device, OnDevice, Chosen)))
      continue;
    const ConstantUse &Twin = *Twins.front();
    With.Blamed.insert(outermost(Use.Owner, Device));
    With.Report.error(Message::ConstantDiffers, Twin.Use->getExprLoc(), notesFor(Twin.Subject, Twin.Owner),
                      spell(Twin, User.context()), shortened(HostValues.of(Twin)), shortened(DeviceValues.of(Use)),
                      With.TargetName);
  }
}

/// `Twins` are the host's versions of the same code. A template, or a file that is included twice, has several, and it
/// is enough that one agrees.
void HostConstants::compareVersion(Comparison &With, const Version &Device, ArrayRef<Version> Twins, StringRef Name) {
  if (Twins.empty() || With.isBlamed(Device.Owner))
    return;
  const Outline Theirs = Device.outline(With.OnDevice);
  const Decl *Owner = nullptr;
  std::pair<Outline::Constant, Outline::Constant> Found;
  for (const Version &Twin : Twins) {
    const Outline Ours = Twin.outline(User);
    if (Ours.Shape != Theirs.Shape)
      continue;
    const auto [Host, Other] = std::ranges::mismatch(
        Ours.Constants, Theirs.Constants, [&](const Outline::Constant &A, const Outline::Constant &B) {
          return A.Text == B.Text || A.Text.empty() || B.Text.empty() || With.Chosen.touch(B.Where) ||
                 !isUsedByHost(A, *Twin.Owner);
        });
    if (Host == Ours.Constants.end())
      return;
    Owner = Twin.Owner;
    Found = {*Host, *Other};
  }
  if (!Owner)
    return;
  With.Blamed.insert(outermost(Device.Owner, With.Device));
  With.Report.error(Message::VersionsDiffer, Found.first.Where.getBegin(), notesFor(nullptr, Owner), Name,
                    shortened(Found.first.Text), shortened(Found.second.Text), With.TargetName);
}

void HostConstants::compareVersions(Comparison &With) {
  const ASTContext &Context = With.OnDevice.context();
  // Each macro is compared on its own, since the function around it may have another shape in each pass.
  for (const ConstantUse &Use : With.Device.Constants) {
    if (!Use.isMacro())
      continue;
    SmallVector<Version> Twins;
    for (const ConstantUse *Twin : Kernels.find(placeKey(Use, Context)))
      Twins.push_back({.Code = Twin->Use, .Owner = Twin->Owner});
    compareVersion(With, {.Code = Use.Use, .Owner = Use.Owner}, Twins, shortened(spell(Use, Context)));
  }

  std::unordered_map<size_t, SmallVector<Version, 1>> OnHost;
  for (const Decl *Used : llvm::make_first_range(Kernels.Walked.Used))
    for (const NamedDecl *Definition : definitionsFor(*Used, User))
      OnHost[versionKey(*Definition)].push_back({.Code = Definition, .Owner = Used});
  for (const Decl *Used : llvm::make_first_range(With.Device.Used))
    for (const NamedDecl *Definition : definitionsFor(*Used, With.OnDevice))
      compareVersion(With, {.Code = Definition, .Owner = Used}, OnHost[versionKey(*Definition)],
                     isLambdaCallOperator(dyn_cast<DeclContext>(Definition)) ? "lambda"
                                                                             : Definition->getNameAsString());
}

} // namespace ferry
