; The user can hear what moves, what is proved, and where each check is made.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/hoisted.ll | ferry-opt --stages=summarize,hoist-checks,remarks | FileCheck %t/hoisted.ll
; RUN: cat %bound %t/data.ll | ferry-opt --stages=summarize,hoist-checks,remarks | FileCheck %t/data.ll

;--- hoisted.ll
; y[i]
; CHECK:      remark: GoesIn 'x'
; CHECK-NEXT: remark: ComesBack 'y'
; CHECK-NEXT: remark: RaceProof 'y'
; CHECK-NEXT: remark: CheckHoisted 'y'
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %count = call i64 @ferry.value.i64(i32 4)
  %inside = icmp ult i64 %i, %count
  br i1 %inside, label %write, label %fail
fail:
  call void @ferry.library.report_fault(i32 1, i64 %i, i64 %count)
  unreachable
write:
  %offset = mul i64 %i, 4
  call void @ferry.access(i32 1, i32 1, i64 %offset, i64 4, i1 true)
  ret void
}

;--- data.ll
; y[x[0]]
; CHECK: remark: CheckOnData 'y'
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %x = call ptr @ferry.value.ptr(i32 1)
  %k = load i64, ptr %x
  %count = call i64 @ferry.value.i64(i32 4)
  %inside = icmp ult i64 %k, %count
  br i1 %inside, label %write, label %fail
fail:
  call void @ferry.library.report_fault(i32 1, i64 %k, i64 %count)
  unreachable
write:
  %offset = mul i64 %k, 4
  call void @ferry.access(i32 1, i32 1, i64 %offset, i64 4, i1 true)
  ret void
}
