; Arithmetic in `long double` is narrowed, and local variables move to the top.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/wide.ll | ferry-opt --stages=clean-up | FileCheck %t/wide.ll
; RUN: cat %unbound %t/locals.ll | ferry-opt --stages=clean-up | FileCheck %t/locals.ll

;--- wide.ll
; No `long double` is left.
; CHECK-LABEL: define void @body
; CHECK-NOT:   x86_fp80
; CHECK:       fmul double %v, %v
; CHECK-NOT:   x86_fp80
define void @body(ptr %root) "ferry-body" {
  %v = load double, ptr %root
  %wide = fpext double %v to x86_fp80
  %square = fmul x86_fp80 %wide, %wide
  %narrow = fptrunc x86_fp80 %square to double
  store double %narrow, ptr %root
  ret void
}

;--- locals.ll
; A variable from an inlined function comes before all code.
; CHECK-LABEL: define void @body
; CHECK-NEXT:  %row = alloca [4 x float]
define void @body(ptr %root) "ferry-body" {
  br label %later
later:
  %row = alloca [4 x float]
  store float 0.0, ptr %row
  ret void
}
