; A kernel sends the number of a format and its arguments, and the host does the formatting.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/numbers.ll | ferry-opt --stages=printf | FileCheck %t/numbers.ll
; RUN: cat %unbound %t/wrong.ll | not ferry-opt --stages=printf 2>&1 | FileCheck %t/wrong.ll

;--- numbers.ll
; A format that is used twice has one number.
; CHECK:       ; format 0: at %ld\n
; CHECK-NOT:   ; format
; CHECK-LABEL: define void @body
; CHECK:       print_word(i64 0)
; CHECK-NEXT:  print_word(i64 %i)
; CHECK-NEXT:  print_word(i64 0)
; CHECK-NEXT:  print_word(i64 5)
@format = constant [8 x i8] c"at %ld\0A\00"
declare i32 @printf(ptr, ...)
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  call i32 (ptr, ...) @printf(ptr @format, i64 %i)
  call i32 (ptr, ...) @printf(ptr @format, i64 5)
  ret void
}

;--- wrong.ll
; A format must be a constant, and must match its arguments.
; CHECK: refused: PrintfFormat 'does not match its arguments'
; CHECK: refused: PrintfFormat 'is not a constant'
@format = constant [3 x i8] c"%f\00"
declare i32 @printf(ptr, ...)
define void @body(ptr %root) "ferry-body" {
  call i32 (ptr, ...) @printf(ptr @format, i64 1)
  call i32 (ptr, ...) @printf(ptr %root)
  ret void
}
