#include "Device/Lower.h"

#include "Analysis/Markers.h"
#include "Device/Instance.h"
#include "Device/Machine.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

/// The x86 back end calls some of the device library's functions by their C names.
static void keepBackEndHelpers(Module &M) {
  for (const StringRef Name : {"__truncsfbf2", "__truncdfbf2"}) {
    Function *Helper = libraryFunction(M, Name);
    Helper->setName(Name);
    Helper->setLinkage(GlobalValue::ExternalLinkage);
    Helper->setVisibility(GlobalValue::HiddenVisibility);
  }
}

static void makeAllPrivate(Module &M) {
  for (const StringRef Name :
       {"llvm.used", "llvm.compiler.used", "llvm.global.annotations", "llvm.global_ctors", "llvm.global_dtors"})
    if (GlobalVariable *List = M.getNamedGlobal(Name))
      List->eraseFromParent();
  M.setModuleInlineAsm("");
  for (GlobalValue &Global : M.global_values()) {
    if (Global.isDeclaration())
      continue;
    Global.setVisibility(GlobalValue::DefaultVisibility);
    Global.setLinkage(GlobalValue::InternalLinkage);
    if (auto *Object = dyn_cast<GlobalObject>(&Global))
      Object->setComdat(nullptr);
  }
  // No virtual call survives the analysis, so a table need not keep its functions alive, or name a missing one.
  for (GlobalVariable &Global : M.globals())
    if (Global.getName().starts_with("_ZTV")) {
      Global.setInitializer(Constant::getNullValue(Global.getValueType()));
      Global.setLinkage(GlobalValue::InternalLinkage);
    }
}

void lowerKernels(Module &M, MutableArrayRef<Kernel> Kernels, abi::Family Family) {
  makeAllPrivate(M);
  if (Family == abi::Family::cpu)
    keepBackEndHelpers(M);

  for (const auto &[Number, K] : enumerate(Kernels)) {
    ArgumentBlock Arguments(K);
    // First, so that its values lie together in as few lines of the constant cache as they can.
    Function *Tuned = instantiate(K, Arguments, Family, abi::Variant::tuned);
    Function *General = instantiate(K, Arguments, Family, abi::Variant::general);
    for (const unsigned Input : K.SummaryInputs)
      K.Plan.summary.inputs.push_back(
          {.position = Arguments.positionOf(Input), .bytes = static_cast<uint8_t>(K.Values[Input].Record.size)});
    Arguments.seal();
    defineEntry(*General, Family, abi::kernel_symbol(Number, abi::Variant::general), K.Plan);
    defineEntry(*Tuned, Family, abi::kernel_symbol(Number, abi::Variant::tuned), K.Plan);
  }
}

} // namespace ferry
