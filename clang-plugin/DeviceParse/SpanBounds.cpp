#include "DeviceParse/SpanBounds.h"

#include "Kernel/Markers.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/CodeGen/ModuleBuilder.h"

#include "llvm/IR/Module.h"

using namespace clang;

namespace ferry {

/// Marks the span that a constructor has just made. A span holds a pointer and, if `FixedCount` is `dynamic_extent`, a
/// count. The standard libraries differ in which of those two words comes first.
static void markSpan(llvm::ReturnInst &End, uint64_t ElementSize, const llvm::APSInt &FixedCount, bool DataIsFirst) {
  llvm::IRBuilder<> Builder(&End);
  const auto Word = [&](bool Second) {
    return Builder.CreateConstGEP1_64(Builder.getPtrTy(), End.getFunction()->getArg(0), Second);
  };
  llvm::Value *Count = Builder.getInt64(FixedCount.getZExtValue());
  if (FixedCount.isAllOnes())
    Count = Builder.CreateLoad(Builder.getInt64Ty(), Word(DataIsFirst));
  llvm::Value *Data = Builder.CreateLoad(Builder.getPtrTy(), Word(!DataIsFirst));
  llvm::Value *Bytes = Builder.CreateMul(Count, Builder.getInt64(ElementSize));
  Builder.CreateStore(createMarker(Builder, Marker::Span, Builder.getPtrTy(), {Data, Bytes}), Word(!DataIsFirst));
}

void markSpanBounds(CodeGenerator &Generator, const ASTContext &Context) {
  for (llvm::Function &F : *Generator.GetModule()) {
    const auto *Constructor = F.isDeclaration() || !F.getName().contains("4span")
                                  ? nullptr
                                  : dyn_cast_or_null<CXXConstructorDecl>(Generator.GetDeclForMangledName(F.getName()));
    const auto *Class = Constructor ? dyn_cast<ClassTemplateSpecializationDecl>(Constructor->getParent()) : nullptr;
    if (!Class || !Class->isInStdNamespace() || Class->getName() != "span" || Constructor->getNumParams() != 2)
      continue;
    const bool DataIsFirst = llvm::any_of(Class->fields(), [&](const FieldDecl *Field) {
      return Field->getType()->isPointerType() && Context.getFieldOffset(Field) == 0;
    });
    const TemplateArgumentList &Arguments = Class->getTemplateArgs();
    for (llvm::BasicBlock &Block : F)
      if (auto *End = dyn_cast<llvm::ReturnInst>(Block.getTerminator()))
        markSpan(*End, Context.getTypeSizeInChars(Arguments[0].getAsType()).getQuantity(), Arguments[1].getAsIntegral(),
                 DataIsFirst);
  }
}

} // namespace ferry
