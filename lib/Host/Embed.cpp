#include "Host/Embed.h"

#include "ferry/abi/encoding.hpp"
#include "ferry/abi/runtime.hpp"

#include "Flatten/Legality.h"
#include "Host/Functions.h"
#include "Kernel/Signature.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/OffloadBinary.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include <llvm/ADT/SmallVectorExtras.h>

using namespace llvm;

namespace ferry {

std::string siteLabel(unsigned Number) { return "ferry.site." + std::to_string(Number); }
std::string extentLabel(unsigned Number) { return "ferry.extent." + std::to_string(Number); }

static StringMap<Function *> annotatedFunctions(const Module &M) {
  StringMap<Function *> Found;
  if (const GlobalVariable *List = M.getNamedGlobal("llvm.global.annotations"))
    for (const Value *Entry : List->getInitializer()->operand_values())
      if (StringRef Label; getConstantStringInfo(cast<User>(Entry)->getOperand(1), Label))
        Found[Label] = dyn_cast<Function>(cast<User>(Entry)->getOperand(0));
  return Found;
}

/// A function or a virtual table, whose address now tells it from others. It is null if the program has none.
static GlobalValue *codeNamed(StringRef Symbol, Module &M) {
  GlobalValue *Code = M.getNamedValue(Symbol);
  if (!Code)
    return new GlobalVariable(M, Type::getInt8Ty(M.getContext()), /*isConstant=*/true, GlobalValue::ExternalWeakLinkage,
                              nullptr, Symbol);
  Code->setUnnamedAddr(GlobalValue::UnnamedAddr::None);
  return Code;
}

/// Returns the table of variables, or null. Only the IR has names for their flags.
static Constant *completeVariables(Module &M, ArrayRef<Embedding::Variable> Variables) {
  GlobalVariable *Table = M.getNamedGlobal(VariablesSymbol);
  if (!Table)
    return ConstantPointerNull::get(PointerType::getUnqual(M.getContext()));
  auto Entries = map_to_vector(Table->getInitializer()->operands(), [](Value *V) { return cast<Constant>(V); });
  for (auto [Entry, Variable] : zip_equal(Entries, Variables))
    if (Variable.InCode) {
      IRBuilder<> Builder(M.getContext());
      // By the Itanium C++ ABI, a class's `type_info` and its table differ only in the prefixes of their symbols.
      const std::string Symbol =
          Variable.Symbol.empty() ? ("_ZTV" + Entry->getName().substr(4)).str() : Variable.Symbol;
      Entry = cast<Constant>(Builder.CreatePtrAdd(codeNamed(Symbol, M), Builder.getInt64(*Variable.InCode)));
    } else if (!Variable.Symbol.empty()) {
      Entry = M.getOrInsertGlobal(Variable.Symbol, Type::getInt8Ty(M.getContext()));
    } else if (Variable.IsFlag) {
      GlobalVariable *Flag = M.getNamedGlobal(flagSymbolFor(Entry->getName()));
      Entry = Flag ? Flag : defineTable(M, ConstantInt::getTrue(M.getContext()), "ferry.initialised");
    }
  Table->setInitializer(ConstantArray::get(cast<ArrayType>(Table->getValueType()), Entries));
  return Table;
}

static Function *defineExtent(Module &M, const ExtentRecipe &Recipe) {
  IRBuilder<> Builder(M.getContext());
  Type *Word = Builder.getInt64Ty();
  Function *F = Function::Create(FunctionType::get(StructType::get(Word, Word), Builder.getPtrTy(), false),
                                 GlobalValue::InternalLinkage, "ferry.extent", M);
  Builder.SetInsertPoint(BasicBlock::Create(M.getContext(), "", F));
  Value *Data = Builder.CreateLoad(Word, Builder.CreatePtrAdd(F->getArg(0), Builder.getInt64(Recipe.Data)));
  Value *Count = Builder.CreateLoad(Word, Builder.CreatePtrAdd(F->getArg(0), Builder.getInt64(Recipe.End)));
  if (Recipe.ElementSize != 0)
    Count = Builder.CreateUDiv(Builder.CreateSub(Count, Data), Builder.getInt64(Recipe.ElementSize));
  Builder.CreateAggregateRet(std::array{Data, Count}.data(), 2);
  return F;
}

static void exportStatics(Module &M, StringRef Suffix) {
  const auto MayBeUsed = [](const GlobalObject &Global) {
    const auto *Variable = dyn_cast<GlobalVariable>(&Global);
    return Variable ? !Variable->isConstant() || isVirtualTable(Global) : cast<Function>(Global).hasAddressTaken();
  };
  for (GlobalObject &Global : concat<GlobalObject>(M.globals(), M.functions()))
    if (Global.hasInternalLinkage() && MayBeUsed(Global) && !Global.isThreadLocal() &&
        !M.getNamedAlias((Global.getName() + Suffix).str()))
      GlobalAlias::create(GlobalValue::ExternalLinkage, Global.getName() + Suffix, &Global);
}

static GlobalVariable *defineModule(Module &M, const Embedding &Data, const StringMap<Function *> &Labelled) {
  LLVMContext &Context = M.getContext();
  IRBuilder<> Builder(Context);
  const auto Bytes = [&](StringRef Text, StringRef Name, bool Terminated = false) {
    return defineTable(M, ConstantDataArray::getString(Context, Text, Terminated), Name);
  };
  GlobalVariable *Images = Bytes(Data.Images, "ferry.images");
  Images->setSection(Data.Section);
  Images->setAlignment(Align(object::OffloadBinary::getAlignment()));

  SmallVector<Constant *> Extents;
  for (const auto &[Number, Recipe] : enumerate(Data.Extents))
    Extents.push_back(Recipe ? defineExtent(M, *Recipe) : Labelled.at(extentLabel(Number)));
  Constant *Table = ConstantArray::get(ArrayType::get(Builder.getPtrTy(), Extents.size()), Extents);

  Constant *Record = ConstantStruct::getAnon(
      {Builder.getInt32(abi::format_version), Bytes(Data.Source, "ferry.source", true), Images,
       Builder.getInt64(Data.Images.size()), Bytes(Data.Manifest, "ferry.manifest"),
       Builder.getInt64(Data.Manifest.size()), Builder.getInt64(abi::checksum(Data.Images, Data.Manifest)),
       defineTable(M, Table, "ferry.extents"), ConstantPointerNull::get(Builder.getPtrTy()),
       completeVariables(M, Data.Variables)});
  return defineTable(M, Record, "ferry.module", /*IsConstant=*/false);
}

/// Defines a function that passes the module's record to `Callee`.
static Function *callWith(GlobalVariable *Record, StringRef Callee, StringRef Name) {
  Module &M = *Record->getParent();
  IRBuilder<> Builder(M.getContext());
  Function *F = Function::Create(FunctionType::get(Builder.getVoidTy(), false), GlobalValue::InternalLinkage, Name, M);
  Builder.SetInsertPoint(BasicBlock::Create(M.getContext(), "", F));
  Builder.CreateCall(M.getOrInsertFunction(Callee, Builder.getVoidTy(), Builder.getPtrTy()), {Record});
  Builder.CreateRetVoid();
  return F;
}

PreservedAnalyses EmbedPass::run(Module &M, ModuleAnalysisManager & /*Analyses*/) {
  if (!Data->AliasSuffix.empty())
    exportStatics(M, Data->AliasSuffix);
  if (Data->Sites == 0 || M.getNamedGlobal("ferry.module"))
    return PreservedAnalyses::none();

  const StringMap<Function *> Labelled = annotatedFunctions(M);
  GlobalVariable *Record = defineModule(M, *Data, Labelled);
  // The module is added before any constructor of the user's runs, so that the default device takes every file's images
  // into account.
  constexpr int Priority = 101;
  Function *Add = callWith(Record, "ferry_v1_add_module", "ferry.add_module");
  if (Data->HasPointers)
    IRBuilder<>(&Add->front().front())
        .CreateCall(M.getOrInsertFunction("ferry_v1_track_blocks", Add->getFunctionType()));
  appendToGlobalCtors(M, Add, Priority);
  appendToGlobalDtors(M, callWith(Record, "ferry_v1_remove_module", "ferry.remove_module"), Priority);

  IRBuilder<> Builder(M.getContext());
  for (unsigned Number = 0; Number < Data->Sites; ++Number) {
    Function *Site = Labelled.lookup(siteLabel(Number));
    if (!Site)
      continue; // The call is in code that nothing uses.
    Site->deleteBody();
    Site->setLinkage(GlobalValue::InternalLinkage);
    Builder.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Site));
    Builder.CreateRet(defineTable(M, ConstantStruct::getAnon({Record, Builder.getInt64(Number)}), "ferry.site"));
  }
  return PreservedAnalyses::none();
}

} // namespace ferry
