; Each target makes the changes that must follow the optimiser.
;
; RUN: split-file %s %t
; RUN: ferry-opt --stages=finish --arch=sm_90 %t/nvptx.ll | FileCheck %t/nvptx.ll --check-prefixes=CHECK,OVERLAPS
; RUN: ferry-opt --stages=finish --arch=sm_80 %t/nvptx.ll | FileCheck %t/nvptx.ll --implicit-check-not=griddepcontrol
; RUN: ferry-opt --stages=finish --arch=gfx90a %t/amdgcn.ll | FileCheck %t/amdgcn.ll

;--- nvptx.ll
target triple = "nvptx64-nvidia-cuda"

; From sm_90 on, an entry first waits for the kernel before it. Where a thread can exit, barriers count who arrives.
; CHECK-LABEL:   define ptx_kernel void @can_fault(
; OVERLAPS-NEXT: call void @llvm.nvvm.griddepcontrol.wait()
; CHECK:         call i32 @llvm.nvvm.barrier.cta.red.popc
; CHECK:         call void @llvm.nvvm.exit()
; CHECK-NOT:     barrier.cta.sync
define ptx_kernel void @can_fault(i1 %fails) {
  br i1 %fails, label %fault, label %wait
fault:
  call void @llvm.nvvm.exit()
  unreachable
wait:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; Entries that have a shared variable in common each get their own.
; CHECK-LABEL: define ptx_kernel void @tuned(
; CHECK:       store i32 1, ptr addrspace(3) @[[FIRST:tile[0-9.]*]],
; CHECK-LABEL: define ptx_kernel void @general(
; CHECK-NOT:   @[[FIRST]],
; CHECK:       ret void
@tile = internal addrspace(3) global i32 undef
define ptx_kernel void @tuned() {
  store i32 1, ptr addrspace(3) @tile
  ret void
}
define ptx_kernel void @general() {
  store i32 2, ptr addrspace(3) @tile
  ret void
}

; Otherwise a barrier stays as it is. An amount that may be tiny can go around the atomic addition.
; CHECK-LABEL: define ptx_kernel void @cannot_fault(
; CHECK:       call void @llvm.nvvm.barrier.cta.sync
; CHECK:       atomicrmw fadd
; CHECK:       cmpxchg
define ptx_kernel void @cannot_fault(ptr %sum, float %amount) {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %old = atomicrmw fadd ptr %sum, float %amount monotonic
  ret void
}

; The assembler must not see that a synchronisation is for the whole warp, if its loop has another inside it.
; CHECK-LABEL: @nested(
; CHECK:       outer:
; CHECK:       [[ALL:%.*]] = or i32
; CHECK-NEXT:  call void @llvm.nvvm.bar.warp.sync(i32 [[ALL]])
; CHECK:       inner:
; CHECK-NEXT:  call void @llvm.nvvm.bar.warp.sync(i32 -1)
define ptx_kernel void @nested(i1 %again) {
  br label %outer
outer:
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  br label %inner
inner:
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  br i1 %again, label %inner, label %outer
}

;--- amdgcn.ll
target triple = "amdgcn-amd-amdhsa"

; A thread sets a flag as it exits, and the others read it after the barrier.
; The rest of its own warp return before that barrier.
; CHECK:      [[ALL:%.*]] = call i64 @llvm.amdgcn.ballot.i64(i1 true)
; CHECK:      store atomic i32 0, ptr addrspace(3) @ferry.has_exited
; CHECK:      fault:
; CHECK-NEXT: store atomic i32 1, ptr addrspace(3) @ferry.has_exited
; CHECK:      wait:
; CHECK-NEXT: [[LEFT:%.*]] = call i64 @llvm.amdgcn.ballot.i64(i1 true)
; CHECK-NEXT: icmp ne i64 [[LEFT]], [[ALL]]
; CHECK:      ret void
; CHECK:      call void @llvm.amdgcn.s.barrier()
; CHECK-NEXT: load atomic i32, ptr addrspace(3) @ferry.has_exited
; CHECK:      call void @llvm.amdgcn.endpgm()
define amdgpu_kernel void @can_fault(i1 %fails) {
  br i1 %fails, label %fault, label %wait
fault:
  call void @llvm.amdgcn.endpgm()
  unreachable
wait:
  call void @llvm.amdgcn.s.barrier()
  ret void
}
