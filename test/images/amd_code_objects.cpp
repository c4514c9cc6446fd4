// REQUIRES: llvm-tools
// RUN: %compile %s -o %t.o -fplugin-arg-ferry-arch=gfx90a,gfx942,gfx1100 -fplugin-arg-ferry-keep=%t.d
// RUN: %plain %t.o %link -o %t && %t > %t.block
// DEFINE: %{arch} =
// DEFINE: %{lanes} = 64
// DEFINE: %{inspect} = llvm-readelf --file-header --dyn-syms --notes %t.d/amd_code_objects.%{arch}.hsaco > %t.elf \
// DEFINE:   && cat %t.block %t.elf | FileCheck %s -DARCH=%{arch} -DLANES=%{lanes} --implicit-check-not='UND {{[^ ]}}'
// REDEFINE: %{arch} = gfx90a
// RUN: %{inspect}
// REDEFINE: %{arch} = gfx942
// RUN: %{inspect}
// REDEFINE: %{arch} = gfx1100
// REDEFINE: %{lanes} = 32
// RUN: %{inspect}

// The runtime passes libomptarget's pointer, and then a block of the size that the plan has.
// CHECK: block of [[#BLOCK:]] bytes
// CHECK: OS/ABI: AMDGPU - HSA
// CHECK: ABI Version: 3
// CHECK: Type: DYN
// CHECK: Flags: {{.*}}[[ARCH]]
// CHECK: 64 OBJECT GLOBAL {{.*}} ferry_kernel_0_tuned.kd
// CHECK: amdhsa.kernels:
// CHECK: .offset: 0
// CHECK-NEXT: .size: 8
// CHECK: .offset: 8
// CHECK-NEXT: .size: [[#BLOCK]]
// CHECK-NEXT: .value_kind: by_value
// CHECK: .max_flat_workgroup_size: 1024
// CHECK: .symbol: ferry_kernel_0_general.kd
// CHECK: .wavefront_size: [[LANES]]
// With no `:xnack` or `:sramecc` after it, the image loads under either setting of each.
// CHECK: amdhsa.target: amdgcn-amd-amdhsa--[[ARCH]]{{$}}
#include <ferry/abi/encoding.hpp>
#include <ferry/abi/manifest.hpp>
#include <ferry/ferry.hpp>

#include <cmath>
#include <cstdio>

// Stands in for the runtime, to see what it would be told.
extern "C" ferry::abi::Failure ferry_v1_launch(const ferry::abi::Site* site, const ferry::abi::DeviceId* /*device*/,
                                               const ferry::abi::Domain* /*domain*/, const void* /*root*/) noexcept {
  if (const auto manifest =
          ferry::abi::decode<ferry::abi::Manifest>({site->module->manifest, site->module->manifest_size}).record)
    std::printf("block of %lu bytes\n", manifest->targets.front().kernels.front().block_size);
  return nullptr;
}

int main(int argc, char** /*argv*/) {
  std::vector<double> y(10);
  ferry::offload(ferry::Shape{2, 5}, [&](int row, int col) { y[(row * 5) + col] = std::pow(std::sin(col), argc); });
}
