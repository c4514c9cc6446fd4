; An access that no summary can describe is held to its span, in a form that the prover understands.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/irregular.ll | ferry-opt --stages=confine | FileCheck %t/irregular.ll
; RUN: cat %unbound %t/regular.ll | ferry-opt --stages=confine | FileCheck %t/regular.ll

;--- irregular.ll
; The check and the address share one opaque offset.
; CHECK-LABEL: define void @body
; CHECK:       [[OFFSET:%.*]] = call i64 @ferry.opaque(
; CHECK:       [[P:%.*]] = getelementptr i8, ptr %row, i64 [[OFFSET]]
; CHECK:       icmp sle i64 [[OFFSET]], 28
; CHECK:       call void @ferry.fault(
; CHECK:       store float {{.*}}, ptr [[P]]
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %first = mul i64 %i, 8
  %start = getelementptr float, ptr %y.data, i64 %first
  %row = call ptr @ferry.span(ptr %start, i64 32)
  %to.x = getelementptr i8, ptr %root, i64 8
  %x = load ptr, ptr %to.x
  %x.data = load ptr, ptr %x
  %k = load i32, ptr %x.data
  %p = getelementptr float, ptr %row, i32 %k
  store float 0.0, ptr %p
  ret void
}

;--- regular.ll
; An offset that comes from launch values alone is left as it is.
; CHECK-LABEL: define void @body
; CHECK-NOT:   @ferry.opaque
; CHECK:       store float {{.*}}, ptr %p
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %first = mul i64 %i, 8
  %start = getelementptr float, ptr %y.data, i64 %first
  %row = call ptr @ferry.span(ptr %start, i64 32)
  %to.n = load ptr, ptr %root
  %n = load i32, ptr %to.n
  %p = getelementptr float, ptr %row, i32 %n
  store float 0.0, ptr %p
  ret void
}
