#include "Target/Target.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace llvm;

namespace ferry {

Triple tripleOf(abi::Family Family, const HostMachine &Host) {
  if (Family == abi::Family::cpu)
    return Host.Triple;
  return Triple(Family == abi::Family::cuda ? "nvptx64-nvidia-cuda" : "amdgcn-amd-amdhsa");
}

static bool isNvidiaArchitecture(StringRef Name) {
  // Volta brought the independent threads and the memory model that Ferry's kernels rely on.
  constexpr unsigned Oldest = 70;
  StringRef Digits = Name;
  unsigned Number = 0;
  if (!Digits.consume_front("sm_") || Digits.consumeInteger(10, Number) || Number < Oldest)
    return false;
  const Triple Nvidia = tripleOf(abi::Family::cuda, {});
  std::string Error;
  const Target *Backend = TargetRegistry::lookupTarget(Nvidia, Error);
  return Backend &&
         std::unique_ptr<MCSubtargetInfo>(Backend->createMCSubtargetInfo(Nvidia, "", ""))->isCPUStringValid(Name);
}

static bool isAmdArchitecture(StringRef Name) {
  constexpr unsigned Oldest = 9;
  return Name.starts_with("gfx") && !Name.contains('-') && AMDGPU::parseArchAMDGCN(Name) != AMDGPU::GK_NONE &&
         AMDGPU::getIsaVersion(Name).Major >= Oldest;
}

std::optional<Architecture> Architecture::parse(StringRef Name) {
  if (Name == "cpu")
    return Architecture{.Family = abi::Family::cpu, .Name = Name.str()};
  if (isNvidiaArchitecture(Name))
    return Architecture{.Family = abi::Family::cuda, .Name = Name.str()};
  if (isAmdArchitecture(Name))
    return Architecture{.Family = abi::Family::amd, .Name = Name.str()};
  return std::nullopt;
}

} // namespace ferry
