#include "Target/Emit.h"

#include "Target/Effort.h"
#include "Target/Machine.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {
namespace {

/// Gives the target its say on each pass that the back end adds.
class BackEndPasses : public legacy::PassManager {
public:
  explicit BackEndPasses(const Target &TheTarget) : TheTarget(TheTarget) {}

  void add(Pass *Next) override {
    TheTarget.addBackEndPass(std::unique_ptr<Pass>(Next), [this](Pass *Chosen) { legacy::PassManager::add(Chosen); });
  }

private:
  const Target &TheTarget;
};

/// Copies an entry into a module of its own. It must call no function that has a body, and name its variables directly.
std::unique_ptr<Module> isolate(const Function &Entry) {
  SmallPtrSet<const Value *, 16> Needed = {&Entry};
  for (const Instruction &I : instructions(Entry))
    Needed.insert_range(make_filter_range(I.operand_values(), IsaPred<GlobalValue>));
  ValueToValueMapTy Map;
  std::unique_ptr<Module> Own =
      CloneModule(*Entry.getParent(), Map, [&](const GlobalValue *Global) { return Needed.contains(Global); });
  for (const GlobalValue &Global : Entry.getParent()->global_values())
    if (!Needed.contains(&Global))
      cast<GlobalValue>(Map[&Global])->eraseFromParent();
  return Own;
}

void describe(Image &Made, const Function &Entry, const Module &Own) {
  const DataLayout &Layout = Entry.getDataLayout();
  Made.Entry = Entry.getName();
  for (const GlobalVariable &Variable : Own.globals())
    if (Variable.getAddressSpace() == targetOf(Own).traits().SharedAddressSpace)
      Made.SharedBytes = alignTo(Made.SharedBytes, Variable.getAlign().valueOrOne()) +
                         Layout.getTypeAllocSize(Variable.getValueType());
  for (const Instruction &I : instructions(Entry))
    if (const auto *Local = dyn_cast<AllocaInst>(&I))
      Made.PrivateBytes += Layout.getTypeAllocSize(Local->getAllocatedType());
}

Expected<std::vector<Image>> emitWhole(Module &M, const Architecture &Arch, const ImageOptions &Options) {
  const std::unique_ptr<TargetMachine> Machine = createMachine(Arch, Options.Host);
  assert(Machine->isCompatibleDataLayout(M.getDataLayout()) && "the module was not optimised for this architecture");
  SmallString<0> Output;
  Error Failure = collectErrors(M.getContext(), [&] {
    raw_svector_ostream Stream(Output);
    BackEndPasses Passes(*Arch.TheTarget);
    Passes.add(new TargetLibraryInfoWrapperPass(M.getTargetTriple()));
    Machine->addPassesToEmitFile(Passes, Stream, nullptr,
                                 Arch.TheTarget->backEndSettings(Arch.Name, Options.Host).Output);
    const EffortGate Gate(M);
    Passes.run(M);
    return Error::success();
  });
  if (Failure)
    return Failure;
  return Arch.TheTarget->makeImages(Output, M, Arch.Name, Options);
}

} // namespace

Expected<std::vector<Image>> emitImages(Module &M, const Architecture &Arch, const ImageOptions &Options) {
  if (!Arch.TheTarget->traits().HasImageForEachEntry)
    return emitWhole(M, Arch, Options);
  std::vector<Image> All;
  for (const Function &Entry : make_filter_range(M, std::mem_fn(&Function::hasKernelCallingConv))) {
    const std::unique_ptr<Module> Part = isolate(Entry);
    Expected<std::vector<Image>> Own = emitWhole(*Part, Arch, Options);
    if (!Own)
      return Own;
    describe(All.emplace_back(std::move(Own->front())), Entry, *Part);
  }
  return All;
}

std::string packImage(const Image &Packed, const Architecture &Arch, const HostMachine &Host, StringRef Source) {
  const std::string Own = Arch.TheTarget->triple(Host).str();
  object::OffloadBinary::OffloadingImage Record;
  Record.TheImageKind = Packed.Kind;
  Record.StringData["triple"] = Own;
  Record.StringData["arch"] = Arch.Name;
  Record.StringData["source"] = Source;
  const std::string SharedBytes = std::to_string(Packed.SharedBytes);
  const std::string PrivateBytes = std::to_string(Packed.PrivateBytes);
  if (!Packed.Entry.empty()) {
    Record.StringData["entry"] = Packed.Entry;
    Record.StringData["shared-bytes"] = SharedBytes;
    Record.StringData["private-bytes"] = PrivateBytes;
  }
  Record.Image = MemoryBuffer::getMemBuffer(Packed.Bytes, "", /*RequiresNullTerminator=*/false);
  return object::OffloadBinary::write(Record).str().str();
}

} // namespace ferry
