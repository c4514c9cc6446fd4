#include "Target/SPIRV/Builtins.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry::spirv {

unsigned semanticsOf(AtomicOrdering Ordering) {
  constexpr unsigned BothMemories = 0x300;
  switch (Ordering) {
  case AtomicOrdering::Acquire:
    return BothMemories | 0x2;
  case AtomicOrdering::Release:
    return BothMemories | 0x4;
  case AtomicOrdering::AcquireRelease:
    return BothMemories | 0x8;
  case AtomicOrdering::SequentiallyConsistent:
    return BothMemories | 0x10;
  default:
    return 0;
  }
}

static std::string mangled(Type *Parameter, Type *Pointee) {
  if (Parameter->isPointerTy()) {
    const unsigned Space = Parameter->getPointerAddressSpace();
    return (Space == PrivateSpace ? "P" : "PU3AS" + std::to_string(Space)) + mangled(Pointee, nullptr);
  }
  if (Parameter->isFloatingPointTy())
    return Parameter->isFloatTy() ? "f" : "d";
  return {"htjm"[Log2_32(Parameter->getIntegerBitWidth() / CHAR_BIT)]};
}

CallInst *callBuiltin(IRBuilderBase &Builder, const Twine &Name, Type *Result, ArrayRef<Value *> Arguments,
                      Type *Pointee) {
  const auto Parameters = map_to_vector(Arguments, std::mem_fn(&Value::getType));
  std::string Symbol = ("_Z" + Twine(Name.str().size()) + Name).str();
  for (Type *Parameter : Parameters)
    Symbol += mangled(Parameter, Pointee);
  FunctionCallee Callee =
      Builder.GetInsertBlock()->getModule()->getOrInsertFunction(Symbol, FunctionType::get(Result, Parameters, false));
  cast<Function>(Callee.getCallee())->setCallingConv(CallingConv::SPIR_FUNC);
  CallInst *Call = Builder.CreateCall(Callee, Arguments);
  Call->setCallingConv(CallingConv::SPIR_FUNC);
  Call->setDoesNotThrow();
  if (!Result->isVoidTy() && !Pointee) {
    Call->setDoesNotAccessMemory();
    Call->addFnAttr(Attribute::WillReturn);
  }
  return Call;
}

} // namespace ferry::spirv
