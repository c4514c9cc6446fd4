#include "Launches/Identity.h"

#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"

using namespace clang;

namespace ferry {
namespace {

class KeyWriter {
public:
  KeyWriter(const ASTContext &Context, std::string &Key) : Context(Context), Out(Key) {}

  void write(QualType Type) {
    Type = Type.getCanonicalType();
    Out << 'q' << Type.getLocalCVRQualifiers();
    if (const TagDecl *Tag = Type->getAsTagDecl()) {
      write(*Tag);
    } else if (!Type->getPointeeType().isNull()) {
      Out << Type->getTypeClassName();
      write(Type->getPointeeType());
    } else if (const ConstantArrayType *Array = Context.getAsConstantArrayType(Type)) {
      Out << '[' << Array->getZExtSize() << ']';
      write(Array->getElementType());
    } else if (const auto *Function = Type->getAs<FunctionProtoType>()) {
      write(Function->getReturnType());
      for (const QualType Parameter : Function->param_types())
        write(Parameter);
    } else {
      Out << Type.getAsString();
    }
    Out << ';';
  }

  void write(const NamedDecl &D) {
    const DeclContext *Scope = D.getDeclContext();
    while (!Scope->isTranslationUnit() && !isa<NamedDecl>(Scope))
      Scope = Scope->getParent();
    if (const auto *Outer = dyn_cast<NamedDecl>(Scope))
      write(*Outer);
    Out << "::" << (D.getIdentifier() ? D.getName() : "");

    // Overloads, lambdas and local classes are told apart by where they stand.
    if (const auto *Function = dyn_cast<FunctionDecl>(&D)) {
      write(Function->getFirstDecl()->getLocation());
      if (const TemplateArgumentList *Arguments = Function->getTemplateSpecializationArgs())
        write(Arguments->asArray());
    } else if (isa<TagDecl, VarDecl>(D) && (!D.getIdentifier() || Scope->isFunctionOrMethod())) {
      write(D.getLocation());
    }
    if (const auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(&D))
      write(Class->getTemplateArgs().asArray());
    if (const auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(&D))
      write(Variable->getTemplateArgs().asArray());
    // A lambda in a variable template has the template's scope, whichever instance it belongs to.
    if (const auto *Closure = dyn_cast<CXXRecordDecl>(&D); Closure && Closure->isLambda())
      if (const auto *Variable = dyn_cast_or_null<VarTemplateSpecializationDecl>(Closure->getLambdaContextDecl()))
        write(Variable->getTemplateArgs().asArray());
  }

private:
  void write(SourceLocation Where) {
    const SourceManager &Sources = Context.getSourceManager();
    if (Where.isMacroID()) {
      write(Sources.getImmediateSpellingLoc(Where));
      write(Sources.getImmediateExpansionRange(Where).getBegin());
      return;
    }
    const auto [File, Offset] = Sources.getDecomposedLoc(Where);
    if (const FileEntry *Entry = Sources.getFileEntryForID(File))
      Out << '@' << Entry->getUniqueID().getDevice() << '.' << Entry->getUniqueID().getFile() << '+' << Offset;
  }

  void write(ArrayRef<TemplateArgument> Arguments) {
    Out << '<';
    for (const TemplateArgument &Argument : Arguments) {
      if (Argument.getKind() == TemplateArgument::Type)
        write(Argument.getAsType());
      else if (Argument.getKind() == TemplateArgument::Pack)
        write(Argument.pack_elements());
      else if (Argument.getKind() == TemplateArgument::Declaration &&
               !isa<TemplateParamObjectDecl>(Argument.getAsDecl()))
        write(*Argument.getAsDecl());
      else
        Argument.print(Context.getPrintingPolicy(), Out, /*IncludeType=*/true);
      Out << ',';
    }
    Out << '>';
  }

  const ASTContext &Context;
  llvm::raw_string_ostream Out;
};

} // namespace

std::string keyOf(const NamedDecl &Named) {
  std::string Key;
  KeyWriter(Named.getASTContext(), Key).write(Named);
  return Key;
}

std::map<std::string, std::vector<Launch>> identifyLaunches(ArrayRef<Site> Sites) {
  std::map<std::string, std::vector<Launch>> Launches;
  llvm::SmallPtrSet<const Decl *, 16> Seen;
  for (const Site &S : Sites) {
    if (S.TheKind != Site::Kind::Launch || !Seen.insert(S.Request).second)
      continue;
    std::string Key;
    KeyWriter(S.Request->getASTContext(), Key).write(*S.Request);
    Launches[Key].push_back({S.Request});
  }
  return Launches;
}

} // namespace ferry
