#include "Target/Emit.h"

#include "Target/Effort.h"
#include "Target/Machine.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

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

} // namespace

Expected<std::vector<Image>> emitImages(Module &M, const Architecture &Arch, const ImageOptions &Options) {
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

std::string packImage(const Image &Packed, const Architecture &Arch, const HostMachine &Host, StringRef Source) {
  const std::string Own = Arch.TheTarget->triple(Host).str();
  object::OffloadBinary::OffloadingImage Record;
  Record.TheImageKind = Packed.Kind;
  Record.StringData["triple"] = Own;
  Record.StringData["arch"] = Arch.Name;
  Record.StringData["source"] = Source;
  Record.Image = MemoryBuffer::getMemBuffer(Packed.Bytes, "", /*RequiresNullTerminator=*/false);
  return object::OffloadBinary::write(Record).str().str();
}

} // namespace ferry
