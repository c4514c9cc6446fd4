; Each fault gets a site in the plan, and its marker becomes a report of that number.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/sites.ll | ferry-opt --stages=number-faults | FileCheck %t/sites.ll
; RUN: cat %bound %t/bare.ll | ferry-opt --stages=number-faults | FileCheck %t/bare.ll

;--- sites.ll
; A subscript that is compared with a leaf's count names that leaf. An assertion keeps its text.
; CHECK:       ; fault 0: subscript in y
; CHECK-NEXT:  ; fault 1: assertion "n > 0"
; CHECK-LABEL: define void @body
; CHECK:       call void @ferry.library.report_fault(i32 0, i64 %i, i64 %count)
; CHECK:       call void @ferry.library.report_fault(i32 1, i64 0, i64 0)
@text = constant [6 x i8] c"n > 0\00"
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %count = call i64 @ferry.value.i64(i32 4)
  %outside = icmp uge i64 %i, %count
  br i1 %outside, label %subscript, label %assertion
subscript:
  call void @ferry.fault(i32 0, ptr null, i64 %i, i64 %count, i32 -1)
  unreachable
assertion:
  call void @ferry.fault(i32 2, ptr @text, i64 0, i64 0, i32 -1)
  unreachable
}

;--- bare.ll
; A failed subscript whose numbers are not known is reported as a stray address.
; CHECK: ; fault 0: address{{$}}
define void @body(ptr %root) "ferry-body" {
  call void @ferry.fault(i32 0, ptr null, i64 0, i64 0, i32 -1)
  unreachable
}
