#include "Sources/KernelSources.h"

#include "DeviceCompiler.h"
#include "Sources/Definitions.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"

#include "SideParse.h"
#include "llvm/Support/xxhash.h"

using namespace clang;

namespace ferry {

std::string aliasSuffixFor(StringRef Source) {
  const auto Contents = llvm::MemoryBuffer::getFile(Source);
  // A linker shows this if the alias is missing.
  return ".from_a_file_that_needs_the_option_ferry_source." +
         std::to_string(llvm::xxh3_64bits(Contents ? (*Contents)->getBuffer() : ""));
}

void switchInput(CompilerInvocation &Invocation, StringRef Source) {
  Invocation.getFrontendOpts().Inputs = {FrontendInputFile(Source, InputKind(Language::CXX))};
}

std::vector<abi::BorrowedFunction> describeBorrowed(CompilerInstance &Host, StringRef Source,
                                                    const std::set<uint64_t> &Names) {
  struct Action : ASTFrontendAction {
    std::function<void(ASTContext &)> Inspect;

  protected:
    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance & /*Parser*/, StringRef /*File*/) override {
      return std::make_unique<ASTConsumer>();
    }
    void EndSourceFileAction() override {
      if (!getCompilerInstance().getDiagnostics().hasErrorOccurred())
        Inspect(getCompilerInstance().getASTContext());
    }
  } Parse;
  std::vector<abi::BorrowedFunction> Described;
  Parse.Inspect = [&](const ASTContext &Context) {
    std::vector<const FunctionDecl *> Roots = exportedFunctionsOf(Context);
    std::erase_if(Roots, [&](const FunctionDecl *F) { return !Names.contains(nameHashOf(*F)); });
    hashDefinitions(Roots, [&](const FunctionDecl &F, abi::DefinitionHash Hash) {
      Described.push_back({.name = F.getNameAsString(),
                           .file = remappedPath(Host, Source),
                           .name_hash = Hash.name,
                           .contents_hash = Hash.contents});
    });
  };
  if (Source.ends_with(".c")) // Its object is compiled as C, whose syntax trees differ.
    return Described;

  const std::unique_ptr<CompilerInstance> Parser = sideParseOf(Host);
  switchInput(Parser->getInvocation(), Source);
  Parser->ExecuteAction(Parse);
  return Described;
}

} // namespace ferry
