#include "Launches/Signature.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTDiagnostic.h"

using namespace clang;

namespace ferry {

/// Ferry's own kernels declare their parameters rightly, but the user's function may be of a type that cannot move.
static void checkStep(const Site &S, LayoutBuilder &Layouts, Reporter &Report) {
  for (const ParmVarDecl *Parameter : Launch{S.Request}.callee()->getDefinition()->parameters())
    if (const TypeLayout &Layout = Layouts.layoutOf(Parameter->getType().getNonReferenceType());
        Layout.is(TypeLayout::Kind::Refused))
      return Report.error(messageFor(problemOf(Layout.Why)), S.location(), {}, Parameter->getName(), Layout.Name);
}

void checkParameters(const FunctionDecl &Kernel, ArrayRef<Note> Notes, LayoutBuilder &Layouts, Reporter &Report) {
  for (const ParmVarDecl *Parameter : Kernel.parameters()) {
    const QualType Type = Parameter->getType();
    if (Type.getNonReferenceType()->isIncompleteType() || Type.getNonReferenceType()->isFunctionType())
      continue;
    const TypeLayout &Layout = Layouts.layoutOf(Type.getNonReferenceType());
    const std::string Name = Parameter->getIdentifier()
                                 ? Parameter->getName().str()
                                 : "parameter " + std::to_string(Parameter->getFunctionScopeIndex() + 1);
    if (Layout.is(TypeLayout::Kind::Refused))
      Report.error(messageFor(problemOf(Layout.Why)), Parameter->getLocation(), Notes, Name, Layout.Name);
    else if (Type->isRValueReferenceType() || (!Layout.IsPlain && Type.isDestructedType() != QualType::DK_none))
      Report.error(Message::CopiedParameter, Parameter->getLocation(), Notes, Name, Type.getNonReferenceType());
  }
}

namespace {

bool isTeam(QualType Type) {
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  return Class && Class->getQualifiedNameAsString() == "ferry::Team";
}

/// Explains a `ferry::detail::Mismatch`.
class MismatchExplainer {
public:
  MismatchExplainer(const Site &S, Reporter &Report)
      : S(S), Report(Report), Request(S.Request->getTemplateArgs()), Rank(Request[1].getAsIntegral().getZExtValue()),
        Parameters(listedTypes(Request[2].getAsType())), Arguments(listedTypes(Request[3].getAsType())),
        Kernel(declaredKernel(Request[0].getAsType())) {}

  void explain() {
    if (!Kernel && Parameters.empty())
      return Report.error(Message::NotAKernel, S.location(), {});
    if (Parameters.size() != Rank + Arguments.size())
      return Report.error(Message::ArgumentCount, S.location(), kernelNote(), Parameters.size(), Rank,
                          Arguments.size());
    for (size_t Position = 0; Position < Rank; ++Position)
      if (const QualType Type = Parameters[Position], Value = Type.getNonReferenceType();
          (!Value->isIntegralType(S.Request->getASTContext()) && !isTeam(Value)) ||
          (Type->isLValueReferenceType() && !Value.isConstQualified()))
        return Report.error(Message::IndexType, Kernel ? Kernel->getParamDecl(Position)->getLocation() : S.location(),
                            launchedAt(S.location()), Position + 1, Type);
    for (const auto &[Position, Fits] : llvm::enumerate(Request[4].pack_elements()))
      if (Fits.getAsIntegral().isZero())
        return explainArgument(Position);
    Report.error(Message::NotCallable, S.location(), kernelNote(), Request[0].getAsType(), Rank);
  }

private:
  [[nodiscard]] std::vector<Note> kernelNote(std::optional<size_t> Parameter = std::nullopt) const {
    if (!Kernel)
      return {};
    if (Parameter)
      return {{Kernel->getParamDecl(*Parameter)->getLocation(), "the parameter is declared here"}};
    return {{Kernel->getLocation(), "the kernel is declared here"}};
  }

  void explainArgument(size_t Position) {
    const ArrayRef<const Expr *> Written = S.lastArguments(Arguments.size());
    const SourceLocation Where = Written.empty() ? S.location() : Written[Position]->getBeginLoc();
    const QualType Given = Arguments[Position].getNonReferenceType();
    const QualType Wanted = Parameters[Rank + Position];
    const std::vector<Note> Notes = kernelNote(Rank + Position);

    const auto *Span =
        dyn_cast_or_null<ClassTemplateSpecializationDecl>(Wanted.getNonReferenceType()->getAsCXXRecordDecl());
    const bool WritesSpan =
        Span && Span->getName() == "span" && !Span->getTemplateArgs()[0].getAsType().isConstQualified();
    const bool WritesIt =
        Wanted->isLValueReferenceType() && ASTContext::hasSameUnqualifiedType(Given, Wanted->getPointeeType());
    const bool IsTemporary = !Arguments[Position]->isLValueReferenceType();
    if (WritesIt || (WritesSpan && Given->isRecordType() && Given.isConstQualified()))
      Report.error(Message::ArgumentConst, Where, Notes, Position + 1, IsTemporary, Wanted);
    else
      Report.error(Message::ArgumentType, Where, Notes, Position + 1, Given, Wanted);
  }

  const Site &S;
  Reporter &Report;
  const TemplateArgumentList &Request;
  size_t Rank;
  std::vector<QualType> Parameters, Arguments;
  const FunctionDecl *Kernel;
};

} // namespace

void checkLaunch(const Site &S, LayoutBuilder &Layouts, Reporter &Report) {
  const bool Fits = S.TheKind == Site::Kind::Launch;
  if (Fits && S.Step)
    return checkStep(S, Layouts, Report);
  const FunctionDecl *Kernel =
      Fits ? Launch{S.Request}.callee() : declaredKernel(S.Request->getTemplateArgs()[0].getAsType());
  const DiagnosticErrorTrap Trap(S.Request->getASTContext().getDiagnostics());
  if (Kernel)
    checkParameters(Kernel->getDefinition() ? *Kernel->getDefinition() : *Kernel, launchedAt(S.location()), Layouts,
                    Report);
  if (Trap.hasErrorOccurred())
    return;

  if (!Fits)
    MismatchExplainer(S, Report).explain();
  else if (!Kernel)
    Report.error(Message::NotAKernel, S.location(), {});
  else if (!Kernel->hasBody())
    Report.error(Message::UndefinedKernel, S.location(), Note{Kernel->getLocation(), "the kernel is declared here"},
                 Kernel->getNameAsString());
}

} // namespace ferry
