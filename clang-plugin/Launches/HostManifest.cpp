#include "Launches/HostManifest.h"

#include "Host/Embed.h"
#include "Launches/Algorithms.h"
#include "Launches/Identity.h"
#include "Memory/Staging.h"

#include "clang/AST/ASTLambda.h"
#include "clang/Lex/Lexer.h"
#include "clang/Sema/Sema.h"
#include <llvm/ADT/SmallVectorExtras.h>

using namespace clang;

namespace ferry {

static std::string kernelName(const FunctionDecl &Callee) {
  if (isLambdaCallOperator(&Callee)) {
    const DeclContext *Scope = Callee.getParent();
    while (isa<CXXRecordDecl>(Scope) || isLambdaCallOperator(Scope))
      Scope = Scope->getParent();
    const auto *Enclosing = dyn_cast<FunctionDecl>(Scope);
    return Enclosing ? "lambda in " + Enclosing->getNameAsString() : "lambda";
  }
  if (Callee.getOverloadedOperator() == OO_Call)
    return cast<CXXMethodDecl>(Callee).getParent()->getNameAsString();
  std::string Name;
  llvm::raw_string_ostream Stream(Name);
  Callee.getNameForDiagnostic(Stream, Callee.getASTContext().getPrintingPolicy(), /*Qualified=*/false);
  return Name;
}

static abi::IndexType indexType(QualType Type, const ASTContext &Context) {
  Type = Type.getNonReferenceType().getUnqualifiedType();
  const unsigned Bits = std::min(Context.getIntWidth(Type), 64U);
  const bool IsSigned = Type->isSignedIntegerType();
  return {.min = IsSigned ? llvm::minIntN(Bits) : 0,
          .max = IsSigned || Bits == 64 ? llvm::maxIntN(Bits) : static_cast<int64_t>(llvm::maxUIntN(Bits)),
          .spelling = Type.getAsString(Context.getPrintingPolicy())};
}

static StringRef classNameOf(const Expr &E) {
  const CXXRecordDecl *Class = E.getType()->getAsCXXRecordDecl();
  return Class && Class->getIdentifier() ? Class->getName() : "";
}

/// Raises the kernel's `MostIndices` to the counts in a call's shape.
static void noteShape(const Site &S, KernelSignature &K) {
  ArrayRef<const Expr *> Counts = S.Call && !S.Step ? S.lastArguments(S.Call->getNumArgs()) : ArrayRef<const Expr *>();
  Counts = Counts.drop_while([](const Expr *E) { return classNameOf(*E) == "Device"; }).take_front(1);
  if (!Counts.empty() && classNameOf(*Counts.front()) == "Shape")
    if (const auto *Made = dyn_cast<CXXConstructExpr>(Counts.front()->IgnoreParenCasts()))
      Counts = {Made->getArgs(), Made->getNumArgs()};
  const size_t Folded = Counts.size() - std::min<size_t>(Counts.size(), abi::max_rank); // Into the next dimension.
  for (const auto &[Dimension, Most] : llvm::enumerate(K.MostIndices)) {
    Expr::EvalResult Count;
    const size_t Given = Dimension + Folded;
    const bool IsConstant = (Dimension != 0 || Folded == 0) && Given < Counts.size() &&
                            Counts[Given]->getType()->isIntegerType() &&
                            Counts[Given]->EvaluateAsInt(Count, S.Request->getASTContext());
    Most = std::max<int64_t>(Most, IsConstant ? Count.Val.getInt().getLimitedValue(INT64_MAX) : INT64_MAX);
  }
}

/// Returns `x` for `x.begin()`, and else the iterator itself. Fusion matches arrays by their spelling.
static const Expr *rangeBegunBy(const Expr *Iterator) {
  const auto *Call = dyn_cast<CXXMemberCallExpr>(Iterator->IgnoreUnlessSpelledInSource());
  const CXXMethodDecl *Method = Call ? Call->getMethodDecl() : nullptr;
  const bool Begins = Method && Method->getIdentifier() && Call->getNumArgs() == 0 &&
                      llvm::is_contained({"begin", "cbegin", "data"}, Method->getName()) &&
                      !Call->getImplicitObjectArgument()->isImplicitCXXThis();
  return Begins ? Call->getImplicitObjectArgument() : Iterator;
}

/// Says whether a call names one array twice.
static bool isInPlace(const Site &S) {
  SmallVector<const Expr *> Arrays;
  for (const Expr *Argument : S.lastArguments(SIZE_MAX)) {
    const Expr *Array = rangeBegunBy(Argument)->IgnoreUnlessSpelledInSource()->IgnoreParens();
    if (llvm::any_of(Arrays, [&](const Expr *Other) { return Expr::isSameComparisonOperand(Array, Other); }))
      return true;
    if (!Array->getType()->isArithmeticType())
      Arrays.push_back(Array);
  }
  return false;
}

static void noteCall(const Site &S, KernelSignature &K) {
  noteShape(S, K);
  K.IsCalledInPlace |= isInPlace(S);
}

static bool opensStreamScope(ASTContext &Context) {
  const auto *Scope = lookUp<CXXRecordDecl>(ferryNamespace(Context, {}), "StreamScope");
  return Scope && llvm::any_of(Scope->ctors(), [](const CXXConstructorDecl *Made) { return Made->isUsed(); });
}

HostManifest::HostManifest(Sema &Semantics, ArrayRef<Site> Sites, LayoutBuilder &Layouts, Reporter &Report)
    : Semantics(Semantics), Sites(Sites), Layouts(Layouts), Report(Report), Addresses(Semantics, Layouts) {
  for (const Site &S : Sites) {
    if (S.TheKind == Site::Kind::Stage)
      addSite(S, addStaging(S), spellArguments(S, 1));
    else if (S.TheKind == Site::Kind::LibraryCall)
      addSite(S, abi::none, spellArguments(S, S.Request->getTemplateArgs()[0].getAsIntegral().getZExtValue()));
    else if (S.TheKind == Site::Kind::Algorithm)
      addSite(S, abi::none, {});
    else
      addSite(S, addKernel(S), spellArgumentsOfLaunch(S));
  }
  for (const auto &[Key, Group] : identifyLaunches(Sites))
    for (const auto &[Twin, L] : llvm::enumerate(Group)) {
      HostKernel &K = Kernels[KernelNumbers.lookup(L.Record)];
      K.Key = Key;
      K.Twin = Twin;
      K.Twins = Group.size();
    }
}

uint32_t HostManifest::addKernel(const Site &S) {
  const auto [Known, IsNew] = KernelNumbers.try_emplace(S.Request, Kernels.size());
  if (!IsNew) {
    noteCall(S, Kernels[Known->second].Signature);
    return Known->second;
  }
  const Launch L{S.Request};
  const FunctionDecl &Callee = *L.callee()->getDefinition();
  HostKernel &K = Kernels.emplace_back();
  K.FirstLaunch = S.location();
  K.Definition = S.Step ? S.location() : Callee.getLocation();
  K.Optional = optionalCallsOf(L, Sites);
  noteCall(S, K.Signature);
  K.Signature.HostRoot = &Layouts.rootOf(L);
  K.Signature.Name = S.Step ? Callee.getNameAsString() : kernelName(Callee);
  K.Signature.Origin = L.origin();
  K.Signature.RunsOn = L.devices();
  K.Signature.MayRunInScope = opensStreamScope(Semantics.getASTContext());

  // A generic lambda may have the index converted again, to the type of its own parameter.
  const ArrayRef<ParmVarDecl *> Parameters =
      Callee.parameters().drop_front(Callee.hasCXXExplicitFunctionObjectParameter());
  const std::vector<QualType> Indices = L.indexTypes();
  for (const auto &[Position, Passed] : llvm::enumerate(Indices)) {
    if (const auto *Team =
            dyn_cast_or_null<ClassTemplateSpecializationDecl>(Passed.getNonReferenceType()->getAsCXXRecordDecl())) {
      for (const TemplateArgument &Size : Team->getTemplateArgs()[0].pack_elements()) {
        K.Signature.Team.push_back(Size.getAsIntegral().getZExtValue());
        K.Signature.Indices.push_back({.min = 0, .max = int64_t{1} << 50, .spelling = "ferry::Team"});
      }
      continue;
    }
    const QualType Received =
        Position < Parameters.size() ? Parameters[Position]->getType().getNonReferenceType() : Passed;
    K.Signature.Indices.push_back(indexType(Received->isIntegerType() ? Received : Passed, Semantics.getASTContext()));
  }
  if (std::vector<abi::IndexType> &All = K.Signature.Indices; All.size() > abi::max_rank) {
    K.Signature.Folded.assign(All.begin(), All.end() - (abi::max_rank - 1));
    All.erase(All.begin(), All.end() - abi::max_rank);
    All.front() = {.min = 0, .max = UINT32_MAX};
  }
  for (size_t Position = Indices.size(); Position < Parameters.size(); ++Position)
    K.Signature.ParameterNames.push_back(Parameters[Position]->getName().str());
  if (S.Step)
    K.Signature.ParameterNames = spellArgumentsOfLaunch(S);
  return Known->second;
}

uint32_t HostManifest::addStaging(const Site &S) {
  const TypeLayout &Root = Layouts.rootOfStaging(S.Request->getTemplateArgs()[0].getAsType());
  const Staging Planned = planStaging(Root, S.Request->getTemplateArgs()[1].getAsIntegral().getBoolValue());
  if (const Atom *Obstacle = Planned.Obstacle)
    Report.error(messageFor(problemOf(Obstacle->Type->Why)), S.location(), {},
                 spellArguments(S, 1).front() + Obstacle->Path,
                 (Obstacle->Loose ? Obstacle->Loose : Obstacle->Type)->Name);
  Manifest.stagings.push_back({.objects = Planned.Objects, .leaves = Planned.Leaves});
  numberExtents(Manifest.stagings.back(), Planned.Containers);
  return Manifest.stagings.size() - 1;
}

std::string HostManifest::spell(const Expr &Argument, StringRef Otherwise) const {
  constexpr size_t Longest = 60;
  const StringRef Text = Lexer::getSourceText(CharSourceRange::getTokenRange(Argument.getSourceRange()),
                                              Semantics.getSourceManager(), Semantics.getLangOpts());
  return (Text.empty() || Text.size() > Longest || Text.contains('\n') ? Otherwise : Text).str();
}

std::vector<std::string> HostManifest::spellArguments(const Site &S, size_t Count) const {
  std::vector<std::string> Spellings;
  for (size_t Position = 1; Position <= Count; ++Position)
    Spellings.push_back("argument " + std::to_string(Position));
  for (const auto &[Spelling, Argument] : llvm::zip(Spellings, S.lastArguments(Count)))
    Spelling = spell(*Argument, Spelling);
  return Spellings;
}

/// Ferry's own kernels take the user's functions by references that are not const. Those get no name, so that what
/// they capture goes by its own.
std::vector<std::string> HostManifest::spellArgumentsOfLaunch(const Site &S) const {
  const Launch L{S.Request};
  if (!S.Step)
    return spellArguments(S, L.parameterTypes().size());
  std::vector<std::string> Spellings;
  for (const ParmVarDecl *Parameter : L.callee()->getDefinition()->parameters().drop_front()) {
    const QualType Target = Parameter->getType()->getPointeeType();
    const bool IsFunction =
        Parameter->getType()->isReferenceType() && Target->isRecordType() && !Target.isConstQualified();
    Spellings.emplace_back(IsFunction ? "" : Parameter->getName());
  }
  for (const auto &[Spelling, Argument] : llvm::zip(Spellings, S.argumentsPassedOn()))
    Spelling = spell(*rangeBegunBy(Argument), Spelling);
  return Spellings;
}

void HostManifest::addSite(const Site &S, uint32_t Plan, std::vector<std::string> Arguments) {
  const PresumedLoc Where = Semantics.getSourceManager().getPresumedLoc(S.location());
  Manifest.sites.push_back(
      {.file = Where.getFilename(), .line = Where.getLine(), .arguments = std::move(Arguments), .plan = Plan});
}

ExtentRecipe HostManifest::recipeFor(const TypeLayout &Header, const abi::Leaf &Leaf) {
  using enum TypeLayout::Kind;
  std::optional<uint64_t> Data;
  std::optional<ExtentRecipe> Recipe;
  for (const Atom &Member : Header.atoms())
    if (Member.Type->is(DataPointer))
      Data = Member.Offset;
    else if (Member.Type->is(EndPointer) || Member.Type->is(ElementCount))
      Recipe = {.End = Member.Offset, .ElementSize = Member.Type->is(EndPointer) ? Header.Element->Size : 0};
  if (!Data || !Recipe)
    Report.error(Message::UndeclaredContainer, Kernels.front().FirstLaunch, {}, Leaf.name.spell({}));
  Recipe = Recipe.value_or(ExtentRecipe());
  Recipe->Data = Data.value_or(0);
  return *Recipe;
}

void HostManifest::numberExtents(abi::Plan &Plan, ArrayRef<const TypeLayout *> Containers) {
  for (const auto &[Leaf, Container] : llvm::zip(Plan.leaves, Containers))
    if (Container) {
      Leaf.extent = Layouts.hasDescribed(*Container) ? Extents.try_emplace(Container, Recipes.size()).first->second
                                                     : Recipes.size();
      if (Leaf.extent == Recipes.size())
        Recipes.push_back(Layouts.hasDescribed(*Container) ? std::nullopt : std::optional(recipeFor(*Container, Leaf)));
      Leaf.container_size = Container->Size;
    }
}

void HostManifest::describeTables(Embedding &Data) const {
  Data.Extents = Recipes;
  Data.Variables = Addresses.entries();
}

void HostManifest::addTarget(abi::Target Plans, ArrayRef<Kernel> Proved) {
  for (const auto &[Plan, K] : llvm::zip_equal(Plans.kernels, Proved))
    numberExtents(Plan, K.Arguments.Containers);
  Manifest.targets.push_back(std::move(Plans));
}

const abi::Manifest &HostManifest::finish() {
  // Clang emits the code of templates only after the plugin has run, so it still sees the new attributes.
  const auto Annotate = [&](FunctionDecl *F, const std::string &Label) {
    F->addAttr(AnnotateAttr::CreateImplicit(Semantics.getASTContext(), Label, nullptr, 0));
  };
  for (const auto &[Number, S] : llvm::enumerate(Sites))
    Annotate(S.Function, siteLabel(Number));
  for (const auto &[Container, Number] : Extents)
    Annotate(Layouts.extentFunction(*Container), extentLabel(Number));
  Semantics.PerformPendingInstantiations();
  Addresses.emit();
  return Manifest;
}

} // namespace ferry
