#include "BackEnd.h"

#include "clang/Frontend/TextDiagnosticBuffer.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

Expected<CompiledImages> BackEnd::compile(const Module &Lowered) {
  // Clang's handler of fatal errors reports one and exits, which within a recovery context only leaves that.
  clang::TextDiagnosticBuffer Fatal;
  clang::DiagnosticConsumer *Printer = Engine.getClient();
  const bool OwnsPrinter = Engine.takeClient().release() != nullptr;
  Engine.setClient(&Fatal, /*ShouldOwnClient=*/false);
  const bool WasRecovering = CrashRecoveryContext::GetCurrent() != nullptr;
  const void *Trace = SavePrettyStackState();
  CrashRecoveryContext::Enable();

  std::optional<Expected<CompiledImages>> Result;
  CrashRecoveryContext().RunSafely([&] { Result.emplace(compileImages(Lowered, Arch, Settings)); });

  if (!WasRecovering)
    CrashRecoveryContext::Disable();
  RestorePrettyStackState(Trace);
  Engine.setClient(Printer, OwnsPrinter);
  if (Result)
    return std::move(*Result);
  Engine.Reset(/*soft=*/true); // After a fatal error it would say nothing more.
  return createStringError(Fatal.err_begin() == Fatal.err_end() ? "the back end crashed" : Fatal.err_begin()->second);
}

std::optional<size_t> BackEnd::blame(const Module &Lowered, ArrayRef<std::vector<std::string>> Entries) {
  const auto CompilesWithFirst = [&](size_t Count) {
    std::unique_ptr<Module> Part = CloneModule(Lowered);
    for (const std::vector<std::string> &OfKernel : Entries.drop_front(Count))
      for (const std::string &Entry : OfKernel)
        Part->getFunction(Entry)->eraseFromParent();
    return !errorToBool(compile(*Part).takeError());
  };
  const auto Counts = to_vector(seq(Entries.size()));
  const size_t Least = partition_point(Counts, CompilesWithFirst) - Counts.begin();
  return Least == 0 ? std::nullopt : std::optional(Least - 1);
}

} // namespace ferry
