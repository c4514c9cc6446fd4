; What only the proof needed leaves the code.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/markers.ll | ferry-opt --stages=strip | FileCheck %t/markers.ll
; RUN: cat %bound %t/bounds.ll | ferry-opt --stages=strip --bounds=false | FileCheck %t/bounds.ll

;--- markers.ll
; The markers go, and the room for partial results is noted.
; CHECK:       ; partial results: 16 bytes for each block
; CHECK-LABEL: define void @body
; CHECK-NEXT:  %i = call i64 @ferry.index(i32 0)
; CHECK-NEXT:  store i64 %i,
; CHECK-NEXT:  ret void
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  call void @ferry.reserve_partials(i64 16)
  %hidden = call i64 @ferry.opaque(i64 %i)
  call void @ferry.access(i32 1, i32 1, i64 %hidden, i64 4, i1 true)
  store i64 %hidden, ptr addrspace(1) @status
  ret void
}

;--- bounds.ll
; `bounds=off` removes the check of a subscript, and keeps an assertion.
; CHECK-LABEL: define void @body
; CHECK-NOT:   report_fault(i32 1,
; CHECK:       report_fault(i32 2,
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %n = call i32 @ferry.value.i32(i32 0)
  %inside = icmp ult i64 %i, 100
  br i1 %inside, label %next, label %subscript
subscript:
  call void @ferry.library.report_fault(i32 1, i64 %i, i64 100)
  unreachable
next:
  %positive = icmp sgt i32 %n, 0
  br i1 %positive, label %done, label %assertion
assertion:
  call void @ferry.library.report_fault(i32 2, i64 0, i64 0)
  unreachable
done:
  ret void
}
