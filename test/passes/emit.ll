; The back end runs, and each target packs its output in its own kind of image.
;
; RUN: split-file %s %t
; DEFINE: %{emit} = ferry-opt --stages=optimize,emit
; RUN: %{emit} --arch=sm_80 %t/nvptx.ll | FileCheck %t/nvptx.ll
; RUN: %{emit} --arch=gfx90a %t/amdgcn.ll | FileCheck %t/amdgcn.ll
; RUN: not %{emit} --arch=cpu %t/undefined.ll 2>&1 | FileCheck %t/undefined.ll

;--- nvptx.ll
; In PTX, a store gets a register of its own width (see lib/Target/NarrowStores.h).
; CHECK: .target sm_80
; CHECK: .entry low_half(
; CHECK: cvt.u32.u64 narrow0, %rd{{[0-9]+}}; st.global.b32 [{{.*}}], narrow0;
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @low_half(ptr %half, ptr %whole, i64 %word) {
  %low = trunc i64 %word to i32
  store i32 %low, ptr %half
  store i64 %word, ptr %whole
  ret void
}

;--- amdgcn.ll
; CHECK: hsaco
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @empty() {
  ret void
}

;--- undefined.ll
; An image may need nothing from the program that loads it.
; CHECK: error: {{.*}}undefined symbol: missing
target triple = "x86_64-linux-gnu"
declare void @missing()
define void @entry() {
  call void @missing()
  ret void
}
