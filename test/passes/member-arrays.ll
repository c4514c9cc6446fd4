; A pointer that was made from a member array must stay inside it.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/varying.ll | ferry-opt --stages=member-arrays | FileCheck %t/varying.ll
; RUN: cat %unbound %t/constant.ll | ferry-opt --stages=member-arrays | FileCheck %t/constant.ll

;--- varying.ll
; The access must start within the first 12 of 16 bytes, or else it is a fault of kind 1.
; CHECK-LABEL: define void @body
; CHECK:       icmp sle i64 {{%.*}}, 12
; CHECK:       call void @ferry.fault(i32 1,
; CHECK:       store float
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %array = call ptr @ferry.member(ptr %root, i64 16)
  %p = getelementptr float, ptr %array, i64 %i
  store float 0.0, ptr %p
  ret void
}

;--- constant.ll
; An access that plainly fits gets no check.
; CHECK-LABEL: define void @body
; CHECK-NOT:   @ferry.fault
; CHECK:       store float
define void @body(ptr %root) "ferry-body" {
  %array = call ptr @ferry.member(ptr %root, i64 16)
  %p = getelementptr float, ptr %array, i64 3
  store float 0.0, ptr %p
  ret void
}
