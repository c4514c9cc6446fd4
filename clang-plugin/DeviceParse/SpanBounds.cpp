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

static bool isPointerInside(QualType Iterator) {
  const CXXRecordDecl *Class = Iterator->getAsCXXRecordDecl();
  return Iterator->isPointerType() || (Class && Class->getIdentifier() &&
                                       llvm::is_contained({"__normal_iterator", "__wrap_iter"}, Class->getName()));
}

/// Derives the first few parameters from one span, which reaches from the first of them to the last.
static void markPair(llvm::Function &F, unsigned Iterators) {
  llvm::IRBuilder<> Builder(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  SmallVector<SmallVector<llvm::Use *>> Uses;
  SmallVector<llvm::Value *> Numbers;
  llvm::Value *First = nullptr;
  for (llvm::Argument &Given : llvm::make_range(F.arg_begin(), F.arg_begin() + Iterators)) {
    Uses.emplace_back(llvm::make_pointer_range(Given.uses()));
    llvm::Value *Pointer =
        Given.hasByValAttr() ? static_cast<llvm::Value *>(Builder.CreateLoad(Builder.getPtrTy(), &Given)) : &Given;
    First = First ? First : Pointer;
    Numbers.push_back(Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty()));
  }
  llvm::Value *Span =
      createMarker(Builder, Marker::Span, Builder.getPtrTy(), {First, Builder.CreateSub(Numbers.back(), Numbers[0])});
  for (const auto &[Given, Number, Users] : llvm::zip(F.args(), Numbers, Uses)) {
    llvm::Value *Derived = Builder.CreatePtrAdd(Span, Builder.CreateSub(Number, Numbers[0]));
    if (Given.hasByValAttr())
      Builder.CreateStore(Derived, &Given);
    else
      llvm::for_each(Users, [&](llvm::Use *U) { U->set(Derived); });
  }
}

void markIteratorPairs(CodeGenerator &Generator) {
  static constexpr auto Algorithms = std::to_array<StringRef>(
      {"sort", "__sort_impl", "partial_sort", "nth_element", "make_heap", "push_heap", "pop_heap", "sort_heap",
       "rotate", "partition", "unique", "remove", "remove_if", "shuffle", "next_permutation", "prev_permutation"});
  for (llvm::Function &F : *Generator.GetModule()) {
    if (F.isDeclaration() || llvm::none_of(Algorithms, [&](StringRef Name) { return F.getName().contains(Name); }))
      continue;
    const auto *Declared = dyn_cast_or_null<FunctionDecl>(Generator.GetDeclForMangledName(F.getName()));
    if (!Declared || !Declared->isInStdNamespace() || !Declared->getIdentifier() ||
        !llvm::is_contained(Algorithms, Declared->getName()) || F.hasStructRetAttr())
      continue;
    unsigned Iterators = 0;
    for (const auto &[Parameter, Given] : llvm::zip(Declared->parameters(), F.args())) {
      if (!isPointerInside(Parameter->getType()) || !Given.getType()->isPointerTy() ||
          !ASTContext::hasSameUnqualifiedType(Parameter->getType(), Declared->getParamDecl(0)->getType()))
        break;
      ++Iterators;
    }
    if (Iterators >= 2)
      markPair(F, Iterators);
  }
}

} // namespace ferry
