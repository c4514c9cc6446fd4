#include "Target/Building.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

static Intrinsic::ID intrinsicNamed(const Twine &Name) {
  const Intrinsic::ID Found = Intrinsic::lookupIntrinsicID(("llvm." + Name).str());
  assert(Found != Intrinsic::not_intrinsic && "LLVM has no intrinsic of that name");
  return Found;
}

Value *callIntrinsic(IRBuilderBase &Builder, const Twine &Name, ArrayRef<Value *> Arguments) {
  return Builder.CreateIntrinsic(intrinsicNamed(Name), {}, Arguments);
}

Value *callFloatIntrinsic(IRBuilderBase &Builder, const Twine &Name, Value *Argument) {
  return Builder.CreateIntrinsic(Argument->getType(), intrinsicNamed(Name), Argument);
}

bool isCallOf(const Instruction &I, StringRef Name) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && Call->getCalledFunction()->getName().drop_front(StringRef("llvm.").size()) == Name;
}

Function *createEntry(Module &M, StringRef Symbol, ArrayRef<unsigned> Spaces) {
  assert(!M.getNamedValue(Symbol) && "LLVM would rename the entry, and the runtime would not find it");
  IRBuilder<> Builder(M.getContext());
  const auto Parameters = map_to_vector(Spaces, [&](unsigned Space) -> Type * { return Builder.getPtrTy(Space); });
  Function *Entry = Function::Create(FunctionType::get(Builder.getVoidTy(), Parameters, false),
                                     GlobalValue::ExternalLinkage, Symbol, M);
  Entry->setVisibility(GlobalValue::ProtectedVisibility);
  Entry->setDoesNotThrow();
  BasicBlock::Create(M.getContext(), "", Entry);
  return Entry;
}

Type *callRunFromGpuEntry(Function &Entry, Function &Run, const abi::Plan &Plan) {
  assert(Plan.block_size != 0 && Plan.block_size % sizeof(uint64_t) == 0 && "the argument block must be sealed");
  IRBuilder<> Builder(&Entry.getEntryBlock());
  Argument *Slots = Entry.getArg(Entry.arg_size() - 1);
  const TargetTraits &Traits = targetOf(*Entry.getParent()).traits();
  Slots->addAttr(Attribute::getWithAlignment(Entry.getContext(), Align(sizeof(uint64_t))));
  const bool IsDirect = Plan.block_size <= Traits.MostDirectBytes;
  Value *Block = Slots;
  if (!IsDirect)
    Block = Builder.CreateLoad(Builder.getPtrTy(Traits.GlobalAddressSpace), Slots);
  Builder.CreateCall(&Run, {Builder.CreatePointerBitCastOrAddrSpaceCast(Block, Builder.getPtrTy()),
                            ConstantPointerNull::get(Builder.getPtrTy())});
  Builder.CreateRetVoid();
  Run.addFnAttr(Attribute::AlwaysInline);
  return ArrayType::get(Builder.getInt64Ty(), IsDirect ? Plan.block_size / sizeof(uint64_t) : 1);
}

bool narrowScope(Instruction &I, StringRef Scope) {
  assert(I.isAtomic() && "only atomic operations and fences have a scope");
  if (getAtomicSyncScopeID(&I) != SyncScope::System)
    return false;
  setAtomicSyncScopeID(&I, I.getContext().getOrInsertSyncScopeID(Scope));
  return true;
}

} // namespace ferry
