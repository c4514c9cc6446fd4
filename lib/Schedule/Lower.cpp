#include "Schedule/Lower.h"

#include "Flatten/Legality.h"
#include "Kernel/Markers.h"
#include "Schedule/Grid.h"
#include "Target/Machine.h"

#include "llvm/ADT/SmallVectorExtras.h"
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

/// Keeps the offsets of virtual bases.
static Constant *withoutAddresses(Constant *Table) {
  if (!isa<ConstantAggregate>(Table))
    return Operator::getOpcode(Table) == Instruction::IntToPtr ? Table : Constant::getNullValue(Table->getType());
  const auto Entries = map_to_vector(Table->operands(), [](Value *V) { return withoutAddresses(cast<Constant>(V)); });
  if (auto *Array = dyn_cast<ArrayType>(Table->getType()))
    return ConstantArray::get(Array, Entries);
  return ConstantStruct::get(cast<StructType>(Table->getType()), Entries);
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
    if (isVirtualTable(Global)) {
      Global.setInitializer(Global.hasInitializer() ? withoutAddresses(Global.getInitializer())
                                                    : Constant::getNullValue(Global.getValueType()));
      Global.setLinkage(GlobalValue::InternalLinkage);
    }
}

/// Notes in `Plan` how many indices a thread can take.
static Function *runOf(Function &Step, ArgumentBlock &Arguments, abi::Family Family, abi::Plan &Plan,
                       Simplifier &Simplify) {
  const Lockstep Several =
      Family != abi::Family::cpu && Arguments.kernel().Coarsens ? coarsen(Step, Simplify) : Lockstep();
  Plan.indices_per_thread = Several.Indices;
  return spread(Step, Several, Arguments, Family);
}

static std::vector<abi::Fusion> lowerFusions(Module &M, std::deque<ArgumentBlock> &Blocks, abi::Family Family,
                                             FusionChoice &ToFuse, Simplifier &Simplify) {
  const Fuser Fuse(ToFuse.Sites, Blocks);
  if (!std::exchange(ToFuse.IsFinal, true))
    for (const SiteRun &Run : std::exchange(ToFuse.Runs, {}))
      append_range(ToFuse.Runs, Fuse.split(Run));

  std::vector<abi::Fusion> Fusions;
  for (const auto &[Number, Sites] : enumerate(ToFuse.Runs)) {
    abi::Fusion &Planned = Fusions.emplace_back(Fuse.plan(Sites).value_or(abi::Fusion{.plan = {.block_size = 8}}));
    Function *Run = nullptr;
    if (Planned.sites.empty()) {
      Run = declareRun(M);
      ReturnInst::Create(M.getContext(), BasicBlock::Create(M.getContext(), "", Run));
    } else {
      Run = runOf(*Fuse.createStep(Planned, Family), Fuse.blockOf(Sites.front()), Family, Planned.plan, Simplify);
    }
    defineEntry(*Run, Family, abi::fusion_symbol(Number), Planned.plan);
  }
  return Fusions;
}

std::vector<abi::Fusion> lowerKernels(Module &M, MutableArrayRef<Kernel> Kernels, abi::Family Family,
                                      FusionChoice &ToFuse) {
  makeAllPrivate(M);
  if (Family == abi::Family::cpu)
    keepBackEndHelpers(M);

  Simplifier Simplify;
  std::deque<ArgumentBlock> Blocks;
  for (const auto &[Number, K] : enumerate(Kernels)) {
    ArgumentBlock &Arguments = Blocks.emplace_back(K);
    // First, so that its values lie together in as few lines of the constant cache as they can.
    Function *Tuned = hasStep(K) ? runOf(*instantiateStep(Arguments, Family), Arguments, Family, K.Plan, Simplify)
                                 : instantiateRun(Arguments, Family, abi::Variant::tuned);
    Function *General = instantiateRun(Arguments, Family, abi::Variant::general);
    for (const unsigned Input : K.SummaryInputs)
      K.Plan.summary.inputs.push_back(
          {.position = Arguments.positionOf(Input), .bytes = static_cast<uint8_t>(K.Values[Input].Record.size)});
    Arguments.seal();
    defineEntry(*General, Family, abi::kernel_symbol(Number, abi::Variant::general), K.Plan);
    defineEntry(*Tuned, Family, abi::kernel_symbol(Number, abi::Variant::tuned), K.Plan);
  }
  return lowerFusions(M, Blocks, Family, ToFuse, Simplify);
}

} // namespace ferry
