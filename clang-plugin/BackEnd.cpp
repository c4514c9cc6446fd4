#include "BackEnd.h"

#include "clang/Frontend/TextDiagnosticBuffer.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

Expected<std::vector<Image>> BackEnd::compile(const Module &Scheduled) {
  // On a fatal error in LLVM, Clang's handler reports a diagnostic and exits. This catches the diagnostic, and within a
  // recovery context the exit only leaves that context.
  clang::TextDiagnosticBuffer Fatal;
  clang::DiagnosticConsumer *Printer = Engine.getClient();
  const bool OwnsPrinter = Engine.takeClient().release() != nullptr;
  Engine.setClient(&Fatal, /*ShouldOwnClient=*/false);
  const bool WasRecovering = CrashRecoveryContext::GetCurrent() != nullptr;
  const void *Trace = SavePrettyStackState();
  CrashRecoveryContext::Enable();

  std::optional<Expected<std::vector<Image>>> Result;
  CrashRecoveryContext().RunSafely([&] { Result.emplace(BuildImages(*CloneModule(Scheduled))); });

  if (!WasRecovering)
    CrashRecoveryContext::Disable();
  RestorePrettyStackState(Trace);
  Engine.setClient(Printer, OwnsPrinter);
  if (Result)
    return std::move(*Result);
  Engine.Reset(/*soft=*/true); // After a fatal error, the engine would report nothing more.
  return createStringError(Fatal.err_begin() == Fatal.err_end() ? "the back end crashed" : Fatal.err_begin()->second);
}

std::optional<size_t> BackEnd::blame(const Module &Scheduled, ArrayRef<std::vector<std::string>> Entries) {
  const auto CompilesWithFirst = [&](size_t Count) {
    std::unique_ptr<Module> Part = CloneModule(Scheduled);
    for (const std::vector<std::string> &OfKernel : Entries.drop_front(Count))
      for (const std::string &Entry : OfKernel) {
        assert(Part->getFunction(Entry) && "the module lacks an entry of the kernel's plan");
        Part->getFunction(Entry)->eraseFromParent();
      }
    return !errorToBool(compile(*Part).takeError());
  };
  const auto Counts = to_vector(seq(Entries.size()));
  const size_t Least = partition_point(Counts, CompilesWithFirst) - Counts.begin();
  return Least == 0 ? std::nullopt : std::optional(Least - 1);
}

} // namespace ferry
