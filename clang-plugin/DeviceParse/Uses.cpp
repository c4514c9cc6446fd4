#include "DeviceParse/Uses.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"

using namespace clang;

namespace ferry {

const Expr *onlyResultOf(const FunctionDecl &Function) {
  const auto *Body = dyn_cast_or_null<CompoundStmt>(Function.getBody());
  const auto *Return = Body && Body->size() == 1 ? dyn_cast<ReturnStmt>(Body->body_front()) : nullptr;
  return Return && Function.param_empty() ? Return->getRetValue() : nullptr;
}

const APValue *valueOf(const VarDecl &Variable) {
  const VarDecl *Definition = nullptr;
  const Expr *Initial = Variable.getAnyInitializer(Definition);
  const ASTContext &Context = Variable.getASTContext();
  // Types with destructors are not tried, since it could take long to find out that a large vector is not a constant.
  const bool MayBeConstant = (Variable.isConstexpr() || !Variable.getType().isDestructedType()) && Initial &&
                             !Initial->isValueDependent() && !isa<ParmVarDecl>(Variable) &&
                             Variable.getType().getNonReferenceType().isConstant(Context);
  return MayBeConstant ? Definition->evaluateValue() : nullptr;
}

namespace {

/// If the range is exactly a macro's expansion, returns the range of the macro's name, through any depth of macros.
SourceRange asWritten(SourceRange Range, const ASTContext &Context) {
  const SourceManager &Sources = Context.getSourceManager();
  while (Range.getBegin().isMacroID() && Range.getEnd().isMacroID()) {
    const auto Length = static_cast<int>(
        Lexer::MeasureTokenLength(Sources.getSpellingLoc(Range.getEnd()), Sources, Context.getLangOpts()));
    SourceLocation Begin;
    SourceLocation End;
    if (Sources.isMacroArgExpansion(Range.getBegin()) && Sources.isMacroArgExpansion(Range.getEnd())) {
      Begin = Sources.getImmediateSpellingLoc(Range.getBegin());
      End = Sources.getImmediateSpellingLoc(Range.getEnd());
    } else if (!Sources.isAtStartOfImmediateMacroExpansion(Range.getBegin(), &Begin) ||
               !Sources.isAtEndOfImmediateMacroExpansion(Range.getEnd().getLocWithOffset(Length), &End)) {
      break;
    }
    Range = {Begin, End};
  }
  return Range;
}

/// Collects declarations and constants, and then walks each declaration that it has collected.
class Walker : public ConstDynamicRecursiveASTVisitor {
public:
  enum class Goal : uint8_t { Kernels, Host, Sources };

  Walker(const UserCode &User, Goal Wanted, const Uses *Kernels = nullptr)
      : User(User), Wanted(Wanted), Kernels(Kernels) {
    ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool add(const Decl *D) {
    if (const auto *Function = dyn_cast_or_null<FunctionDecl>(D); Function && !isFollowed(*Function))
      return true;
    if (D && (isa<FunctionDecl>(D) || (IsInUserCode && User.contains(*D))))
      Found.Used.insert({D->getCanonicalDecl(), Current});
    return true;
  }

  bool addTargets(const std::string &Key) {
    if (Key.empty() || !Found.Called.insert(Key).second)
      return true;
    if (!Possible)
      Possible = findCallTargets(User.context());
    for (const auto &[Function, Class] : llvm::make_second_range(llvm::make_range(Possible->equal_range(Key)))) {
      Found.Targets.insert(Class ? static_cast<const Decl *>(Class) : Function);
      add(Function);
    }
    return true;
  }

  Uses finish() {
    for (size_t Next = 0; Next < Found.Used.size(); ++Next) {
      Current = Found.Used.begin()[Next].first;
      IsInUserCode = User.contains(*Current);
      expand(*Current);
    }
    return std::move(Found);
  }

  bool VisitDeclRefExpr(const DeclRefExpr *E) override {
    return (isa<FunctionDecl>(E->getDecl()) && E->isNonOdrUse() == NOUR_Unevaluated) || add(E->getDecl());
  }
  bool VisitCallExpr(const CallExpr *E) override {
    // Ferry's own code calls a function by reference only where that is a constant.
    return Wanted != Goal::Kernels || outermostNamespace(*Current) == "ferry" ||
           addTargets(calleeKey(*E, User.context()));
  }
  bool VisitBinaryOperator(const BinaryOperator *E) override { // To compare, a kernel needs the host's addresses too.
    const QualType Type = E->getLHS()->getType();
    return Wanted != Goal::Kernels || !E->isEqualityOp() || E->isInstantiationDependent() ||
           !Type->isFunctionPointerType() || addTargets(calleeKey(Type->getPointeeType(), User.context()));
  }
  bool VisitMemberExpr(const MemberExpr *E) override { return add(E->getMemberDecl()); }
  bool VisitCXXConstructExpr(const CXXConstructExpr *E) override {
    return add(E->getConstructor()) && add(E->getConstructor()->getParent()->getDestructor());
  }
  bool VisitCXXDefaultInitExpr(const CXXDefaultInitExpr *E) override { return add(E->getField()); }
  bool VisitTypedefTypeLoc(TypedefTypeLoc Alias) override { return add(Alias.getDecl()); }
  bool VisitUnaryExprOrTypeTraitExpr(const UnaryExprOrTypeTraitExpr *E) override {
    return add(E->getTypeOfArgument()->getBaseElementTypeUnsafe()->getAsTagDecl());
  }

  /// Host code evaluates the captures of a kernel's lambda. It does not use the body unless it also calls the lambda.
  bool TraverseLambdaExpr(const LambdaExpr *E) override {
    for (const Expr *Captured : E->capture_inits())
      TraverseStmt(Captured);
    const FunctionDecl *Body = E->getCallOperator();
    return Body->isTemplated() || (Kernels && Kernels->Used.contains(Body)) || add(Body);
  }

  /// Naming a function in `offload<kernel>` does not count as a use of it either.
  bool TraverseTemplateArgumentLoc(const TemplateArgumentLoc &Argument) override {
    const QualType Type = Argument.getArgument().getNonTypeTemplateArgumentType();
    return (!Type.isNull() && (Type->isFunctionType() || Type->isFunctionPointerType())) ||
           ConstDynamicRecursiveASTVisitor::TraverseTemplateArgumentLoc(Argument);
  }

  bool VisitExpr(const Expr *E) override {
    if (!IsInUserCode || E->isValueDependent() || E->getBeginLoc().isInvalid() || isa<ImplicitCastExpr>(E))
      return true;
    // A list is visited twice. As it is written, it lacks the elements that it leaves out, and cannot be evaluated.
    if (const auto *List = dyn_cast<InitListExpr>(E); List && !List->isSemanticForm())
      return true;
    const NamedDecl *Subject = subjectOf(*E);
    const ConstantUse Use{
        .Use = E, .Written = asWritten(E->getSourceRange(), User.context()), .Subject = Subject, .Owner = Current};
    if (Subject || (Use.isMacro() && E->isPRValue()) ||
        isa<UnaryExprOrTypeTraitExpr, OffsetOfExpr, TypeTraitExpr, SizeOfPackExpr, SubstNonTypeTemplateParmExpr>(E))
      Found.Constants.push_back(Use);
    return true;
  }

private:
  [[nodiscard]] bool isFollowed(const FunctionDecl &Function) const {
    if (Wanted == Goal::Sources)
      return User.contains(Function) && (Function.isConstexpr() || onlyResultOf(Function));
    // Host code mentions a launch's `thread` only to instantiate it, and never calls it.
    return Wanted == Goal::Kernels || !Function.getIdentifier() || Function.getName() != "thread" ||
           outermostNamespace(Function) != "ferry";
  }

  static const NamedDecl *subjectOf(const Expr &E) {
    if (const auto *Call = dyn_cast<CallExpr>(&E)) {
      const FunctionDecl *Callee = Call->getDirectCallee();
      return Callee && !Call->getType()->isVoidType() && (Callee->isConstexpr() || onlyResultOf(*Callee)) ? Callee
                                                                                                          : nullptr;
    }
    if (const auto *Default = dyn_cast<CXXDefaultInitExpr>(&E))
      return Default->getField();
    const ValueDecl *Named = nullptr;
    if (const auto *Name = dyn_cast<DeclRefExpr>(&E))
      Named = Name->getDecl();
    else if (const auto *Member = dyn_cast<MemberExpr>(&E))
      Named = Member->getMemberDecl();
    const auto *Variable = dyn_cast_or_null<VarDecl>(Named);
    return isa_and_nonnull<EnumConstantDecl>(Named) || (Variable && valueOf(*Variable)) ? Named : nullptr;
  }

  void traverseType(const TypeSourceInfo *Type) {
    if (Type)
      TraverseTypeLoc(Type->getTypeLoc());
  }

  void expand(const Decl &D) {
    if (const auto *Function = dyn_cast<FunctionDecl>(&D)) {
      TraverseDecl(Function->getDefinition());
    } else if (const auto *Class = dyn_cast<RecordDecl>(&D)) {
      for (const FieldDecl *Field : Class->fields()) {
        add(Field);
        add(Field->getType()->getBaseElementTypeUnsafe()->getAsTagDecl());
      }
    } else if (const auto *Alias = dyn_cast<TypedefNameDecl>(&D)) {
      traverseType(Alias->getTypeSourceInfo());
    } else if (const auto *Enumerator = dyn_cast<EnumConstantDecl>(&D)) {
      TraverseStmt(Enumerator->getInitExpr());
      if (Wanted == Goal::Sources) // Its value may follow from an earlier enumerator's.
        add(cast<EnumDecl>(Enumerator->getDeclContext()));
    } else if (const auto *Declarator = dyn_cast<DeclaratorDecl>(&D)) {
      traverseType(Declarator->getTypeSourceInfo());
      const auto *Variable = dyn_cast<VarDecl>(&D);
      const Expr *Initial = Variable ? Variable->getAnyInitializer() : nullptr;
      // A kernel uses only a constant's initialiser. It gets any other variable's value from the host.
      if (Initial && (Wanted != Goal::Kernels || valueOf(*Variable)))
        TraverseStmt(Initial);
    }
  }

  const UserCode &User;
  Goal Wanted;
  const Uses *Kernels;
  const Decl *Current = nullptr;
  bool IsInUserCode = true;
  std::optional<CallTargets> Possible;
  Uses Found;
};

/// Finds the definitions of functions and of variables outside them, those of templates' instances too.
class DefinitionFinder : public ConstDynamicRecursiveASTVisitor {
public:
  explicit DefinitionFinder(llvm::function_ref<void(const Decl &)> Take) : Take(Take) {
    ShouldVisitTemplateInstantiations = true;
  }

  bool TraverseDecl(const Decl *D) override {
    if (!isa_and_nonnull<FunctionDecl, VarDecl>(D))
      return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
    if (!D->isTemplated())
      Take(*D);
    return true;
  }

private:
  llvm::function_ref<void(const Decl &)> Take;
};

} // namespace

Uses usesOnDevice(ArrayRef<const Decl *> Roots, const std::set<std::string> &Called, const UserCode &User) {
  Walker Walk(User, Walker::Goal::Kernels);
  for (const Decl *Root : Roots)
    Walk.add(Root);
  for (const std::string &Key : Called)
    Walk.addTargets(Key);
  return Walk.finish();
}

Uses usesOfKernels(ArrayRef<Site> Sites, const std::set<std::string> &Called, const UserCode &User) {
  std::vector<const Decl *> Roots;
  for (const Site &S : Sites)
    if (S.TheKind == Site::Kind::Launch)
      Roots.insert(Roots.end(), {Launch{S.Request}.method("thread"), Launch{S.Request}.callee()});
  return usesOnDevice(Roots, Called, User);
}

Uses usesOfHost(const Uses &Kernels, const UserCode &User) {
  Walker Walk(User, Walker::Goal::Host, &Kernels);
  const auto Take = [&](const Decl &D) {
    if (!Kernels.Used.contains(D.getCanonicalDecl()) && User.contains(D))
      Walk.add(&D);
  };
  DefinitionFinder Finder(Take);
  for (const Decl *D : User.context().getTranslationUnitDecl()->decls())
    if (User.contains(D->getLocation()))
      Finder.TraverseDecl(D);
  return Walk.finish();
}

Uses sourcesOf(const Expr &Constant, const UserCode &User) {
  Walker Walk(User, Walker::Goal::Sources);
  Walk.TraverseStmt(&Constant);
  return Walk.finish();
}

Uses sourcesOf(const FunctionDecl &Function, const UserCode &User) {
  Walker Walk(User, Walker::Goal::Sources);
  Walk.TraverseDecl(Function.getDefinition());
  return Walk.finish();
}

} // namespace ferry
