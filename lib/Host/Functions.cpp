#include "Host/Functions.h"

#include "Host/KnownCalls.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace ferry {

void addCallees(SetVector<const Function *> &Functions) {
  for (size_t Next = 0; Next < Functions.size(); ++Next)
    for (const Instruction &I : instructions(*Functions[Next]))
      if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        Functions.insert(Call->getCalledFunction());
}

SetVector<const Function *> functionsBelowTheRuntime(const Module &M) {
  SetVector<const Function *> Found;
  for (const GlobalIFunc &Resolved : M.ifuncs())
    Found.insert(Resolved.getResolverFunction());
  for (const Function &F : M)
    if (isAllocationFunction(F))
      Found.insert(&F);
  addCallees(Found);
  return Found;
}

Constant *cxxPersonality(Module &M) {
  return cast<Constant>(
      M.getOrInsertFunction("__gxx_personality_v0", FunctionType::get(Type::getInt32Ty(M.getContext()), true))
          .getCallee());
}

static AttributeList withoutMemoryPromises(AttributeList Attributes, LLVMContext &Context, unsigned Parameters) {
  AttributeMask Promises;
  for (const Attribute::AttrKind Kind :
       {Attribute::Memory, Attribute::NoSync, Attribute::NoFree, Attribute::NoCallback, Attribute::Speculatable,
        Attribute::ReadOnly, Attribute::ReadNone, Attribute::WriteOnly, Attribute::Captures, Attribute::NoAlias,
        Attribute::Initializes, Attribute::Builtin})
    Promises.addAttribute(Kind);
  Attributes = Attributes.removeFnAttributes(Context, Promises);
  for (unsigned Position = 0; Position < Parameters; ++Position)
    Attributes = Attributes.removeParamAttributes(Context, Position, Promises);
  return Attributes;
}

GlobalVariable *defineTable(Module &M, Constant *Contents, const Twine &Name, bool IsConstant) {
  auto *Table = new GlobalVariable(M, Contents->getType(), IsConstant, GlobalValue::InternalLinkage, Contents, Name);
  Table->setAlignment(Align(8));
  Table->setNoSanitizeMetadata();
  return Table;
}

void dropMemoryPromises(Function &F) {
  F.setAttributes(withoutMemoryPromises(F.getAttributes(), F.getContext(), F.arg_size()));
}

void dropMemoryPromises(CallBase &Call) {
  Call.setAttributes(withoutMemoryPromises(Call.getAttributes(), Call.getContext(), Call.arg_size()));
}

} // namespace ferry
