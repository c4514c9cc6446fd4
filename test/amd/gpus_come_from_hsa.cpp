// RUN: %build %s -fplugin-arg-ferry-arch=gfx90a,gfx942,cpu -o %t
// DEFINE: %{machine} = %{on-amd} FERRY_DEVICE= AMD_EMULATOR_GPUS=gfx1030,gfx942,gfx90a,gfx90a

// A GPU that the program has no code for keeps its number, and is passed over.
// RUN: %{machine} %t 2>&1 | FileCheck %s --check-prefix=ALL
// RUN: %{machine} FERRY_LAUNCH=blocking %t 2>&1 | FileCheck %s --check-prefix=ALL
// ALL: ferry: using amd:1 (emulated AMD GPU 1); amd:0 (emulated AMD GPU 0) needs code for gfx1030
// ALL: works: amd:3 (emulated AMD GPU 3), amd:2 (emulated AMD GPU 2), amd:1 (emulated AMD GPU 1), end

// RUN: %{machine} ROCR_VISIBLE_DEVICES=3,1 %t 2>&1 | FileCheck %s --check-prefix=SOME --implicit-check-not=ferry:
// SOME: works: amd:1 (emulated AMD GPU 1), amd:0 (emulated AMD GPU 3), end
// RUN: %{machine} ROCR_VISIBLE_DEVICES= %t 2>&1 | FileCheck %s --check-prefix=NONE --implicit-check-not=ferry:
// NONE: works: end
// RUN: %{machine} ROCR_VISIBLE_DEVICES=0 HSA_OVERRIDE_GFX_VERSION=9.0.10 %t 2>&1 | FileCheck %s --check-prefix=OVERRIDE
// OVERRIDE: works: amd:0 (emulated AMD GPU 0), end

// libomptarget would abort on a code object that HSA refuses.
// RUN: %{on-amd} FERRY_DEVICE= AMD_EMULATOR_REFUSES=1 %t 2>&1 | FileCheck %s --check-prefixes=MOVES-ON,REFUSED
// RUN: %{on-amd} AMD_EMULATOR_REFUSES=1 %t 2>&1 | FileCheck %s --check-prefixes=THROWS,REFUSED
// MOVES-ON: ferry: using cpu:0; amd:0 (emulated AMD GPU 0): ROCm could not load
// THROWS: error: ferry: {{.*}}gpus_come_from_hsa.cpp:{{[0-9]+}}: ROCm could not load
// REFUSED-SAME: the gfx90a machine code of {{.*}}gpus_come_from_hsa.cpp: HSA_STATUS_ERROR_INVALID_CODE_OBJECT
// REFUSED: works: end

// RUN: %{machine} ferry-info %t | FileCheck %s --check-prefix=INFO
// INFO:      amd:0 (emulated AMD GPU 0), gfx1030
// INFO-NEXT:   cannot be used: {{.*}} add gfx1030 to -fplugin-arg-ferry-arch
// INFO-NEXT: amd:1 (emulated AMD GPU 1), gfx942
// INFO-NEXT:   runs {{.*}} from its gfx942 machine code
// RUN: %{on-amd} AMD_EMULATOR_REFUSES=1 ferry-info %t | grep 'cannot be used: .*ROCm could not load'
#include "check.hpp"

#include <ranges>

namespace {

bool works_on(const ferry::Device& device) try {
  std::vector<int> y(1000);
  ferry::offload(device, y.size(), [&](int i) { y[i] = i; });
  REQUIRE(y == counting<int>(y.size()));
  return true;
} catch (const ferry::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return false;
}

} // namespace

int main() {
  works_on(ferry::Device::current());
  // In reverse, so that libomptarget numbers the GPUs otherwise than HSA does.
  std::string working;
  for (const std::vector<ferry::Device> devices = ferry::Device::all();
       const auto& device : std::views::reverse(devices))
    if (device.name().starts_with("cpu"))
      REQUIRE(works_on(device));
    else if (device.name().starts_with("amd") && works_on(device))
      working += device.name() + ", ";
  std::fprintf(stderr, "works: %send\n", working.c_str());
}
