#include "Target/MathLibrary.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"

#include <cmath>

using namespace llvm;

namespace ferry {

/// Opens the first of the libraries that was built for the module's target.
static Expected<std::unique_ptr<Module>> openLibrary(ArrayRef<std::string> Paths, const Module &For) {
  for (const std::string &Path : Paths) {
    SMDiagnostic Problem;
    std::unique_ptr<Module> Library = getLazyIRFileModule(Path, Problem, For.getContext());
    if (!Library)
      return createStringError("cannot read the math library '" + Path +
                               "' (Ferry's tarball and Debian's libclc-22 have one): " + Problem.getMessage());
    if (Library->getTargetTriple().getArch() == For.getTargetTriple().getArch())
      return Library;
  }
  return createStringError("the math library '" + Paths.back() + "' is for another target");
}

/// Finds a function under the name that libdevice, OCML or libclc gives it. Returns null if the library lacks it.
static const Function *lookUp(const Module &Library, MathFunction Wanted, ArrayRef<Value *> Arguments) {
  const char Code = Wanted.IsFloat ? 'f' : 'd';
  std::string OpenCL = ("_Z" + Twine(Wanted.Name.size()) + Wanted.Name).str();
  for (const Value *Argument : Arguments) {
    if (Argument->getType()->isPointerTy())
      OpenCL += Wanted.Name == "modf" ? std::string{'P', Code} : "Pi";
    else
      OpenCL += Argument->getType()->isIntegerTy() ? 'i' : Code;
  }
  for (const std::string &Name : {("__nv_" + Wanted.Name + (Wanted.IsFloat ? "f" : "")).str(),
                                  ("__ocml_" + Wanted.Name + (Wanted.IsFloat ? "_f32" : "_f64")).str(), OpenCL})
    if (const Function *F = Library.getFunction(Name); F && !F->isDeclaration() && F->arg_size() == Arguments.size())
      return F;
  return nullptr;
}

/// If a GPU's back end cannot compute the instruction by itself, returns the C name of the function that does.
static std::optional<StringRef> neededFunction(const Instruction &I) {
  if (I.getOpcode() == Instruction::FRem)
    return "fmod";
  const auto *Call = dyn_cast<CallInst>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || !Callee->isDeclaration())
    return std::nullopt;
  if (Callee->getIntrinsicID() == Intrinsic::powi)
    return "pow";
  const auto Found =
      mathFunction(Callee->isIntrinsic() ? Callee->getName().split('.').second.split('.').first : Callee->getName());
  return Found ? std::optional(Found->Name) : std::nullopt;
}

namespace {

/// Builds the calls of the library that compute what one instruction does.
class CallRewriter {
public:
  CallRewriter(Instruction &I, StringRef Name, MathCaller Call) : I(I), Name(Name), Call(Call), Builder(&I) {}

  Value *rewrite() {
    SmallVector<Value *> Arguments(isa<CallInst>(I) ? cast<CallInst>(I).args() : I.operands());
    Value *Result = nullptr;
    if (auto *Lanes = dyn_cast<FixedVectorType>(I.getType())) {
      Result = PoisonValue::get(Lanes);
      for (unsigned Lane = 0; Lane < Lanes->getNumElements(); ++Lane) {
        const auto Pick = [&](Value *V) {
          return V->getType()->isVectorTy() ? Builder.CreateExtractElement(V, Lane) : V;
        };
        Result =
            Builder.CreateInsertElement(Result, scalar(map_to_vector(Arguments, Pick), Lanes->getElementType()), Lane);
      }
    } else if (auto *Pair = dyn_cast<StructType>(I.getType())) {
      // The intrinsics for frexp and modf return a pair, whose second part the C functions store through a pointer.
      Value *Local = IRBuilder<>(&*I.getFunction()->getEntryBlock().begin()).CreateAlloca(Pair->getElementType(1));
      Arguments.push_back(Local);
      Result = Builder.CreateInsertValue(PoisonValue::get(Pair), scalar(Arguments, Pair->getElementType(0)), 0);
      Result = Builder.CreateInsertValue(Result, Builder.CreateLoad(Pair->getElementType(1), Local), 1);
    } else {
      Result = scalar(Arguments, I.getType());
    }
    return Result;
  }

private:
  Value *scalar(SmallVector<Value *> Arguments, Type *Result) {
    const bool IsFloat = !Arguments.front()->getType()->isDoubleTy();
    Type *Real = IsFloat ? Builder.getFloatTy() : Builder.getDoubleTy();
    for (Value *&Argument : Arguments) {
      if (Argument->getType()->isFloatingPointTy())
        Argument = Builder.CreateFPExt(Argument, Real);
      else if (Name == "pow")
        Argument = Builder.CreateSIToFP(Argument, Real);
    }
    Value *Computed = Call(Builder, {.Name = Name, .IsFloat = IsFloat}, Arguments);
    if (Name == "ilogb") // OpenCL's version gives another number for a NaN than the host's headers promise.
      return Builder.CreateSelect(Builder.CreateFCmpUNO(Arguments[0], Arguments[0]), Builder.getInt32(FP_ILOGBNAN),
                                  Computed);
    return Result->isFloatingPointTy() ? Builder.CreateFPTrunc(Computed, Result) : Computed;
  }

  Instruction &I;
  StringRef Name;
  MathCaller Call;
  IRBuilder<> Builder;
};

} // namespace

void replaceMathFunctions(Function &F, MathCaller Call) {
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (const std::optional<StringRef> Name = neededFunction(I)) {
      I.replaceAllUsesWith(CallRewriter(I, *Name, Call).rewrite());
      I.eraseFromParent();
    }
}

/// Declares the library's functions in the module, and calls them.
static Error callLibrary(Module &M, const Module &Library) {
  StringRef Missing;
  const auto Call = [&](IRBuilderBase &Builder, MathFunction Wanted, ArrayRef<Value *> Given) -> Value * {
    const Function *Found = lookUp(Library, Wanted, Given);
    if (!Found) {
      Missing = Wanted.Name;
      return PoisonValue::get(Wanted.Name == "ilogb" ? Builder.getInt32Ty() : Given.front()->getType());
    }
    SmallVector<Value *> Arguments(Given);
    if (Arguments.back()->getType()->isPointerTy())
      Arguments.back() =
          Builder.CreatePointerBitCastOrAddrSpaceCast(Arguments.back(), Found->getArg(Arguments.size() - 1)->getType());
    return Builder.CreateCall(M.getOrInsertFunction(Found->getName(), Found->getFunctionType()), Arguments);
  };
  for (Function &F : M)
    replaceMathFunctions(F, Call);
  if (Missing.empty())
    return Error::success();
  return createStringError("'" + Library.getModuleIdentifier() + "' has no function for '" + Missing + "'");
}

Error linkMathLibrary(Module &M, const Architecture &Arch, ArrayRef<std::string> Chosen) {
  const auto IsNeeded = [](const Instruction &I) { return neededFunction(I).has_value(); };
  if (none_of(M, [&](const Function &F) { return any_of(instructions(F), IsNeeded); }))
    return Error::success();
  const std::vector<std::string> Usual = Arch.TheTarget->mathLibraryPaths();
  if (Usual.empty())
    return Error::success();

  // If none of the usual libraries is installed, the error names the last, which is the easiest to get.
  const auto Installed = find_if(Usual, [](const std::string &Path) { return sys::fs::exists(Path); });
  std::vector<std::string> Paths = Chosen;
  Paths.push_back(Installed == Usual.end() ? Usual.back() : *Installed);
  Expected<std::unique_ptr<Module>> Opened = openLibrary(Paths, M);
  if (!Opened)
    return Opened.takeError();
  std::unique_ptr<Module> Library = std::move(*Opened);
  const std::string Path = Library->getModuleIdentifier();

  if (Error Failure = callLibrary(M, *Library))
    return Failure;
  if (Error Failure = Library->materializeMetadata())
    return Failure;
  if (NamedMDNode *Flags = Library->getModuleFlagsMetadata())
    Flags->eraseFromParent();
  Library->setTargetTriple(M.getTargetTriple());
  Library->setDataLayout(M.getDataLayout());
  const auto MakePrivate = [](Module &Linked, const StringSet<> &Imported) {
    for (const auto &Entry : Imported)
      if (GlobalValue *Global = Linked.getNamedValue(Entry.first()); Global && !Global->isDeclaration()) {
        Global->setVisibility(GlobalValue::DefaultVisibility);
        Global->setLinkage(GlobalValue::InternalLinkage);
      }
  };
  if (Linker::linkModules(M, std::move(Library), Linker::LinkOnlyNeeded, MakePrivate))
    return createStringError("cannot link the math library '" + Path + "'");
  Arch.TheTarget->configureMathLibrary(M, Arch.Name);
  return Error::success();
}

} // namespace ferry
