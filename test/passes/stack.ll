; Large variables share memory, and recursion gets a check against the stack's limit.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/overlay.ll | ferry-opt --stages=stack | FileCheck %t/overlay.ll
; RUN: cat %bound %t/recursion.ll | ferry-opt --stages=stack | FileCheck %t/recursion.ll

;--- overlay.ll
; Two variables that would not fit side by side become one.
; CHECK-LABEL: define void @body
; CHECK-NEXT:  alloca [70000 x i8]
; CHECK-NOT:   alloca
define void @body(ptr %root) "ferry-body" {
  %a = alloca [70000 x i8]
  %b = alloca [70000 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  store volatile i8 0, ptr %a
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  store volatile i8 0, ptr %b
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

;--- recursion.ll
; Each call needs room for two frames of 100 bytes, or else it is a fault of kind 7.
; CHECK:       ; value 5: stack_limit
; CHECK-LABEL: define void @body
; CHECK:       [[USED:%.*]] = call i64 @ferry.stack_used()
; CHECK:       add i64 [[USED]], 200
; CHECK:       call void @ferry.fault(i32 7,
; CHECK:       call void @again()
;|     helpers: [ again ]
define void @again() {
  %frame = alloca [100 x i8]
  call void @again()
  ret void
}
define void @body(ptr %root) "ferry-body" {
  call void @again()
  ret void
}
