#include "Schedule/Schedule.h"

#include "Flatten/Legality.h"
#include "Schedule/Variants.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

/// Replaces the addresses in a virtual table by null, and keeps its offsets of virtual bases.
static Constant *withoutAddresses(Constant *Table) {
  if (!isa<ConstantAggregate>(Table))
    return Operator::getOpcode(Table) == Instruction::IntToPtr ? Table : Constant::getNullValue(Table->getType());
  const auto Entries = map_to_vector(Table->operands(), [](Value *V) { return withoutAddresses(cast<Constant>(V)); });
  if (auto *Array = dyn_cast<ArrayType>(Table->getType()))
    return ConstantArray::get(Array, Entries);
  return ConstantStruct::get(cast<StructType>(Table->getType()), Entries);
}

static void internalize(Module &M) {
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
  // A proved kernel makes no virtual call. Left as it is, a table would keep its functions alive, or name missing ones.
  for (GlobalVariable &Global : M.globals())
    if (isVirtualTable(Global)) {
      Global.setInitializer(Global.hasInitializer() ? withoutAddresses(Global.getInitializer())
                                                    : Constant::getNullValue(Global.getValueType()));
      Global.setLinkage(GlobalValue::InternalLinkage);
    }
}

static ScheduledKernel scheduleKernel(const Kernel &K, size_t Number, ScheduleOptions Options, Simplifier &Simplify) {
  Options.UsesGridOnCpu |= hasMarker(*K.Code.Body, Marker::Meet); // Loops over the members have no warps.
  ArgumentBlock Arguments(K.Arguments.Values);
  abi::Plan Plan = K.plan();
  assert(Plan.values.empty() && Plan.summary.inputs.empty() && "the argument block is laid out only here");
  const Scheduling S{.K = K, .Plan = Plan, .Arguments = Arguments, .Options = Options};
  const std::vector<CompiledVariant> Variants = buildVariants(S, Number, Simplify);

  // The prover reads its inputs from the argument block, even those that no variant's code uses.
  Plan.summary.inputs = Arguments.inputsFor(K.Summary.Inputs);
  Arguments.seal();
  Plan.values = Arguments.placed();
  Plan.block_size = Arguments.size();
  Plan.may_be_linked = Options.Fuses && Plan.indices.size() == 1 && Plan.team.empty() && !Plan.recursive &&
                       Plan.summary.loops.empty() && Plan.formats.empty() && !Plan.has_levels() && !Plan.has_arena();
  addEntries(S.module(), Variants, Plan);
  return {.Proved = &K, .Arguments = std::move(Arguments), .Plan = std::move(Plan)};
}

std::vector<ScheduledKernel> scheduleKernels(Module &M, ArrayRef<Kernel> Kernels, const ScheduleOptions &Options) {
  internalize(M);
  targetOf(M).exportBackEndHelpers(M);

  Simplifier Simplify;
  std::vector<ScheduledKernel> Scheduled;
  for (const auto &[Number, K] : enumerate(Kernels)) {
    assert(K.Code.Body->getParent() == &M && "the kernel belongs to another module");
    Scheduled.push_back(scheduleKernel(K, Number, Options, Simplify));
  }
  return Scheduled;
}

} // namespace ferry
