; Each kernel gets its variants, and each variant a mapping of indices onto threads.
;
; RUN: split-file %s %t
; DEFINE: %{for-cpu} = sed -e '/^target datalayout/d' -e 's/nvptx64-nvidia-cuda/x86_64-linux-gnu/'
; DEFINE: %{as-amdgcn} = sed -e '/^target datalayout/d' -e 's/nvptx64-nvidia-cuda/amdgcn-amd-amdhsa/'
; DEFINE: %{schedule} = ferry-opt --stages=schedule
; RUN: cat %bound %t/variants.ll | %{schedule} | FileCheck %t/variants.ll --check-prefixes=CHECK,GRID,NVPTX
; RUN: cat %bound %t/variants.ll | %{as-amdgcn} | %{schedule} | FileCheck %t/variants.ll --check-prefixes=CHECK,GRID,AMD
; RUN: cat %bound %t/variants.ll | %{for-cpu} | %{schedule} | FileCheck %t/variants.ll --check-prefixes=CHECK,TASKS
; RUN: cat %bound %t/variants.ll | %{for-cpu} | %{schedule} --gpu-schedule \
; RUN:   | FileCheck %t/variants.ll --check-prefixes=CHECK,GRID,SIMULATED
; RUN: cat %bound %t/coarsened.ll | %{schedule} | FileCheck %t/coarsened.ll
; RUN: cat %bound %t/divergent.ll | %{schedule} | FileCheck %t/divergent.ll
; RUN: cat %bound %t/team.ll | %{schedule} | FileCheck %t/team.ll
; RUN: cat %bound %t/team.ll | %{for-cpu} | %{schedule} | FileCheck %t/team.ll --check-prefix=CPU

;--- variants.ll
; The tuned variant lacks the hoisted check. On a grid it tests that its thread has an index, and the general variant
; loops. In a task both loop. Each target has its own scope for atomics, source of positions, and form of entry.
; GRID:        ; variant: symbol=ferry_kernel_0_tuned assumes=3 mapping=grid_cover indices_per_thread=1
; GRID-NEXT:   ; variant: symbol=ferry_kernel_0_general assumes=0 mapping=grid_loop
; TASKS:       ; variant: symbol=ferry_kernel_0_tuned assumes=3 mapping=task_loop
; TASKS-NEXT:  ; variant: symbol=ferry_kernel_0_general assumes=0 mapping=task_loop
; CHECK-LABEL: define internal void @body
; CHECK-NOT:   report_fault
; NVPTX:       atomicrmw {{.*}} syncscope("device") monotonic
; AMD:         atomicrmw {{.*}} syncscope("agent") monotonic
; TASKS:       atomicrmw add ptr %y.i, i32 1 monotonic
; CHECK-LABEL: define internal void @ferry.run(
; NVPTX:       @llvm.nvvm.read.ptx.sreg.tid.x()
; AMD:         @llvm.amdgcn.workitem.id.x()
; SIMULATED:   load i32
; GRID-NOT:    phi
; GRID:        icmp ult
; TASKS:       phi i64
; CHECK:       call void @ferry.per_index(
; CHECK-LABEL: define internal void @thread
; CHECK:       phi i64
; CHECK:       call void @body
; CHECK:       call void @ferry.library.report_fault
; NVPTX:       define protected ptx_kernel void @ferry_kernel_0_tuned(ptr %0, ptr readonly byval([4 x i64])
; AMD:         define protected amdgpu_kernel void @ferry_kernel_0_tuned(ptr %0, ptr addrspace(4) byref([4 x i64])
; TASKS:       define protected void @ferry_kernel_0_tuned(
; TASKS-NEXT:  getelementptr inbounds i8, ptr %1, i64 0
; SIMULATED:   define protected void @ferry_kernel_0_tuned(
; SIMULATED-NEXT: getelementptr inbounds i8, ptr %1, i64 8
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %count = call i64 @ferry.value.i64(i32 4)
  %inside = icmp ult i64 %i, %count
  br i1 %inside, label %write, label %fail, !ferry.hoisted !{}
fail:
  call void @ferry.library.report_fault(i32 1, i64 %i, i64 %count)
  unreachable
write:
  %y = call ptr @ferry.value.ptr(i32 3)
  %y.i = getelementptr i32, ptr %y, i64 %i
  %old = atomicrmw add ptr %y.i, i32 1 monotonic
  ret void
}

;--- coarsened.ll
; Two indices load before either stores, and they share the load that does not depend on the index.
; CHECK:       symbol=ferry_kernel_0_tuned {{.*}} indices_per_thread=2
; CHECK-LABEL: define internal void @ferry.lockstep(
; CHECK-COUNT-3: load float
; CHECK-NOT:   load float
; CHECK-COUNT-2: store float
; CHECK-NEXT:  ret void
; CHECK-LABEL: define internal void @ferry.run(
; CHECK:       call void @ferry.lockstep(
; CHECK:       call void @ferry.per_index(
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %x = call ptr @ferry.value.ptr(i32 1)
  %y = call ptr @ferry.value.ptr(i32 3)
  %y.i = getelementptr float, ptr %y, i64 %i
  %own = load float, ptr %y.i
  %shared = load float, ptr %x
  %product = fmul float %own, %shared
  store float %product, ptr %y.i
  ret void
}

;--- divergent.ll
; Indices that can take different paths do not run in lockstep.
; CHECK:     symbol=ferry_kernel_0_tuned {{.*}} indices_per_thread=1
; CHECK-NOT: call void @ferry.lockstep(
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %y = call ptr @ferry.value.ptr(i32 3)
  %y.i = getelementptr float, ptr %y, i64 %i
  %own = load float, ptr %y.i
  %negative = fcmp olt float %own, 0.0
  br i1 %negative, label %clear, label %done
clear:
  store float 0.0, ptr %y.i
  br label %done
done:
  ret void
}

;--- team.ll
; The two barriers between the stores separate nothing, and go.
; CHECK-LABEL: define internal void @body
; CHECK:       call void @llvm.nvvm.barrier
; CHECK-NEXT:  store i64 1,
; CHECK-NEXT:  store i64 2,
; CHECK:       call void @llvm.nvvm.barrier
; CHECK-NEXT:  load volatile i64, ptr @first
; CHECK:       "nvvm.maxntid"="64"
;
; In a task, each of the three segments that are left becomes a loop over the members.
; CPU-LABEL:   define internal void @body
; CPU-COUNT-3: icmp slt i64 %{{[0-9]+}}, 64
; CPU-NOT:     icmp slt i64 %{{[0-9]+}}, 64
; CPU:         {{^}}}
;|     team: [ 64 ]
@first = internal global [64 x i64] undef
@second = internal global [64 x i64] undef
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %rank = and i64 %i, 63
  %first.own = getelementptr i64, ptr @first, i64 %rank
  %second.own = getelementptr i64, ptr @second, i64 %rank
  call void @ferry.barrier()
  store i64 1, ptr %first.own
  call void @ferry.barrier()
  call void @ferry.barrier()
  store i64 2, ptr %second.own
  call void @ferry.barrier()
  %a = load volatile i64, ptr @first
  %b = load volatile i64, ptr @second
  ret void
}
