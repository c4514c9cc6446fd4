#include "Target/Machine.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/MC/TargetRegistry.h"

using namespace llvm;

namespace ferry {

std::unique_ptr<TargetMachine> createMachine(const Architecture &Arch, const HostMachine &Host) {
  const Triple Own = Arch.TheTarget->triple(Host);
  const BackEndSettings Settings = Arch.TheTarget->backEndSettings(Arch.Name, Host);
  TargetOptions Options;
  // The back end fuses a multiplication with an addition only where the `fp` option has marked them.
  Options.AllowFPOpFusion = FPOpFusion::Standard;
  Options.FunctionSections = Settings.HasFunctionSections;
  std::string Unused;
  const llvm::Target *BackEnd = TargetRegistry::lookupTarget(Own, Unused);
  assert(BackEnd && "this build of LLVM lacks the target's back end");
  return std::unique_ptr<TargetMachine>(BackEnd->createTargetMachine(Own, Settings.CPU, Settings.Features, Options,
                                                                     Reloc::PIC_, std::nullopt, Settings.Effort));
}

Error collectErrors(LLVMContext &Context, function_ref<Error()> Work) {
  struct Collector : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo &Info) override {
      if (Info.getSeverity() == DS_Error) {
        raw_string_ostream Stream(Errors);
        DiagnosticPrinterRawOStream Printer(Stream);
        Info.print(Printer);
      }
      return true;
    }
    std::string Errors;
  };
  auto Handler = std::make_unique<Collector>();
  const std::string &Errors = Handler->Errors;
  Context.setDiagnosticHandler(std::move(Handler));
  if (Error Failure = Work())
    return Failure;
  return Errors.empty() ? Error::success() : createStringError(Errors);
}

} // namespace ferry
