#include "DeviceParse/Outline.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry {
namespace {

bool isNumber(const Expr &E) {
  const auto *Sign = dyn_cast<UnaryOperator>(&E);
  return isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, CXXBoolLiteralExpr>(
      Sign && Sign->getOpcode() == UO_Minus ? Sign->getSubExpr() : &E);
}

/// Returns the operator or the name that distinguishes a node from others of its class.
std::string detailOf(const Stmt &S) {
  if (const auto *Binary = dyn_cast<BinaryOperator>(&S))
    return Binary->getOpcodeStr().str();
  if (const auto *Unary = dyn_cast<UnaryOperator>(&S))
    return std::to_string(Unary->getOpcode());
  if (const auto *Name = dyn_cast<DeclRefExpr>(&S))
    return Name->getNameInfo().getAsString();
  if (const auto *Member = dyn_cast<MemberExpr>(&S))
    return Member->getMemberNameInfo().getAsString();
  if (const auto *Unresolved = dyn_cast<OverloadExpr>(&S))
    return Unresolved->getName().getAsString();
  const auto *Dependent = dyn_cast<CXXDependentScopeMemberExpr>(&S);
  return Dependent ? Dependent->getMember().getAsString() : "";
}

const NamedDecl *aliasIn(TypeLoc Written) {
  if (const auto Used = Written.getAs<UsingTypeLoc>())
    return Used.getDecl()->getTargetDecl();
  const auto Alias = Written.getAs<TypedefTypeLoc>();
  return Alias ? Alias.getDecl() : nullptr;
}

class Outliner : public ConstDynamicRecursiveASTVisitor {
public:
  explicit Outliner(const UserCode &User) : User(User), Context(User.context()) { ShouldWalkTypesOfTypeLocs = false; }

  Outline take() { return std::move(Result); }

  void addClass(const RecordDecl &Class) {
    SmallVector<const FieldDecl *> Fields(Class.fields());
    std::ranges::sort(Fields, {}, [](const FieldDecl *F) { return std::pair(F->getName(), F->getFieldIndex()); });
    for (const FieldDecl *Field : Fields) {
      if (!Class.isUnion())
        addConstant(llvm::formatv("'{0}' as member {1}", Field->getName(), Field->getFieldIndex() + 1),
                    Class.getSourceRange());
      TraverseDecl(Field);
    }
    // The class's functions add their shapes but not their constants, since a kernel may never call them.
    const size_t OfFields = Result.Constants.size();
    const auto *Instance = dyn_cast<CXXRecordDecl>(&Class);
    const RecordDecl *Pattern = Instance ? Instance->getTemplateInstantiationPattern() : nullptr;
    for (const Decl *Member : (Pattern ? Pattern : &Class)->decls())
      if (Member->getAsFunction())
        TraverseDecl(Member);
    Result.Constants.resize(OfFields);
  }

  bool TraverseStmt(const Stmt *S) override {
    // The contents of these nodes are not written at this place, so they are no part of its outline.
    if (!S || isa<SubstNonTypeTemplateParmExpr, PredefinedExpr, CXXDefaultArgExpr>(S))
      return true;
    if (const auto *E = dyn_cast<Expr>(S)) {
      if (isa<ImplicitCastExpr, ParenExpr, FullExpr, MaterializeTemporaryExpr, CXXBindTemporaryExpr>(E))
        return TraverseStmt(*E->child_begin());
      if (isNumber(*E) || isa<StringLiteral>(E))
        return addConstant(literalText(*E), E->getSourceRange());
    }
    addShape(S->getStmtClass(), detailOf(*S));
    const llvm::SaveAndRestore Nesting(IsInLambda, IsInLambda || isa<LambdaExpr>(S));
    ConstDynamicRecursiveASTVisitor::TraverseStmt(S);
    return addShape(Stmt::NoStmtClass);
  }

  bool VisitNamedDecl(const NamedDecl *D) override { return addShape(D->getKind(), D->getNameAsString()); }

  bool TraverseConstructorInitializer(const CXXCtorInitializer *Initial) override {
    if (Initial->isWritten() && Initial->isAnyMemberInitializer())
      addShape(Initial->getAnyMember()->getName());
    return ConstDynamicRecursiveASTVisitor::TraverseConstructorInitializer(Initial);
  }

  bool TraverseTypeLoc(TypeLoc Written, bool TraverseQualifier) override {
    if (Written.isNull())
      return true;
    const QualType Type = Written.getType();
    const NamedDecl *Alias = aliasIn(Written);
    // An arithmetic type counts as a constant if it is built in or is a library's global alias. The user's aliases have
    // outlines of their own, and an alias in a class may depend on the class's template arguments.
    const bool IsFixed = Alias ? !User.contains(*Alias) && Alias->getDeclContext()->getRedeclContext()->isFileContext()
                               : Written.getTypeLocClass() == TypeLoc::Builtin;
    if (IsFixed && Type->isBuiltinType() && Type->isArithmeticType())
      return addConstant(typeText(Type), Written.getSourceRange());
    const IdentifierInfo *Name = Alias ? Alias->getIdentifier() : Type.getBaseTypeIdentifier();
    addShape(Written.getTypeLocClass(), Name ? Name->getName() : "");
    return ConstDynamicRecursiveASTVisitor::TraverseTypeLoc(Written, TraverseQualifier);
  }

private:
  [[nodiscard]] std::string literalText(const Expr &Literal) const {
    if (const auto *String = dyn_cast<StringLiteral>(&Literal))
      return '"' + String->getBytes().str() + '"';
    Expr::EvalResult Number;
    if (!Literal.EvaluateAsRValue(Number, Context))
      return "";
    if (Number.Val.isInt())
      return llvm::toString(Number.Val.getInt(), 10);
    bool IsRounded = false;
    llvm::APFloat Wide = Number.Val.getFloat();
    Wide.convert(llvm::APFloat::IEEEdouble(), llvm::APFloat::rmNearestTiesToEven, &IsRounded);
    SmallString<32> Text;
    Wide.toString(Text);
    return Text.str().str();
  }

  /// Integer types of the same size and sign, such as `long` and `long long`, get the same text.
  [[nodiscard]] std::string typeText(QualType Type) const {
    if (Type->isIntegerType() && !Type->isBooleanType())
      Type = Context.getIntTypeForBitwidth(Context.getTypeSize(Type), Type->isSignedIntegerType());
    return Type.getCanonicalType().getUnqualifiedType().getAsString(Context.getPrintingPolicy());
  }

  template <class... Parts> bool addShape(const Parts &...Shape) {
    Result.Shape = llvm::hash_combine(Result.Shape, Shape...);
    return true;
  }

  /// A constant that a library's macro or the preprocessor wrote, such as `__COUNTER__`, gets no text to compare.
  bool addConstant(std::string Text, SourceRange Where) {
    const SourceManager &Sources = Context.getSourceManager();
    const SourceLocation Spelled = Sources.getSpellingLoc(Where.getBegin());
    const bool IsUsers = User.contains(Spelled) && !Sources.isWrittenInScratchSpace(Spelled);
    Result.Constants.push_back({.Text = IsUsers ? std::move(Text) : "", .Where = Where, .IsInLambda = IsInLambda});
    return addShape(StringRef("constant"));
  }

  const UserCode &User;
  const ASTContext &Context;
  bool IsInLambda = false;
  Outline Result;
};

} // namespace

Outline outlineOf(const Decl &D, const UserCode &User) {
  Outliner Walk(User);
  if (const auto *Class = dyn_cast<RecordDecl>(&D))
    Walk.addClass(*Class);
  else
    Walk.TraverseDecl(&D);
  return Walk.take();
}

Outline outlineOf(const Expr &E, const UserCode &User) {
  Outliner Walk(User);
  Walk.TraverseStmt(&E);
  return Walk.take();
}

} // namespace ferry
