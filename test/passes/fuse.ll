; Launches that follow each other get one more entry, unless their indices would race in it.
;
; RUN: split-file %s %t
; DEFINE: %{fuse} = ferry-opt --stages=summarize,strip,schedule,fuse
; RUN: cat %bound %t/sites.ll %t/chained.ll | %{fuse},optimize --arch=sm_80 --dump=fuse,optimize | FileCheck %t/chained.ll
; RUN: cat %bound %t/sites.ll %t/shifted.ll | %{fuse} | FileCheck %t/shifted.ll --implicit-check-not=ferry_fusion

;--- sites.ll
; The kernel is launched twice: from `a` to `b`, and then from `b` to `c`.
;| sites:
;|   - { arguments: [ n, a, b, m ] }
;|   - { arguments: [ n, b, c, m ] }
;| sequences: [ [ 0, 1 ] ]

;--- chained.ll
; The second part gets `b[i]` from the first in a register. The fused entry is coarsened as any other is.
; CHECK:       ; 'k + k' has an argument block of 64 bytes
; CHECK:       ; variant: symbol=ferry_fusion_0 assumes=3 mapping=grid_cover indices_per_thread=2
; CHECK-LABEL: the module after optimize
; CHECK:       define {{.*}} @ferry_fusion_0(
; CHECK:       [[B:%[^ ]+]] = fadd float
; CHECK-NOT:   load float
; CHECK:       fadd float [[B]],
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %offset = mul i64 %i, 4
  %x = call ptr @ferry.value.ptr(i32 1)
  %y = call ptr @ferry.value.ptr(i32 3)
  %x.i = getelementptr i8, ptr %x, i64 %offset
  %y.i = getelementptr i8, ptr %y, i64 %offset
  call void @ferry.access(i32 0, i32 0, i64 %offset, i64 4, i1 true)
  %value = load float, ptr %x.i
  %sum = fadd float %value, 1.0
  call void @ferry.access(i32 1, i32 1, i64 %offset, i64 4, i1 true)
  store float %sum, ptr %y.i
  ret void
}

;--- shifted.ll
; The second part would read `b[i + 1]`, which another index writes in the first.
; CHECK: the module after fuse
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %own = mul i64 %i, 4
  %next = add i64 %own, 4
  call void @ferry.access(i32 0, i32 0, i64 %next, i64 4, i1 true)
  call void @ferry.access(i32 1, i32 1, i64 %own, i64 4, i1 true)
  ret void
}
