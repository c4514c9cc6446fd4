; A collision that no launch could avoid is refused at compile time.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/own.ll | ferry-opt --stages=summarize,races | FileCheck %t/own.ll
; RUN: cat %bound %t/same.ll | not ferry-opt --stages=summarize,races 2>&1 | FileCheck %t/same.ll
; RUN: cat %bound %t/neighbour.ll | not ferry-opt --stages=summarize,races 2>&1 | FileCheck %t/neighbour.ll
; RUN: cat %bound %t/mixed.ll | not ferry-opt --stages=summarize,races 2>&1 | FileCheck %t/mixed.ll
; RUN: cat %bound %t/data.ll | not ferry-opt --stages=summarize,races 2>&1 | FileCheck %t/data.ll

;--- own.ll
; y[i] += 1
; CHECK:     write y at (index0 * 4)
; CHECK-NOT: refused
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %own = mul i64 %i, 4
  call void @ferry.access(i32 1, i32 0, i64 %own, i64 4, i1 true)
  call void @ferry.access(i32 1, i32 1, i64 %own, i64 4, i1 true)
  ret void
}

;--- same.ll
; y[0] = 1
; CHECK: refused: WriteRace 'y'
define void @body(ptr %root) "ferry-body" {
  call void @ferry.access(i32 1, i32 1, i64 0, i64 4, i1 true)
  ret void
}

;--- neighbour.ll
; y[i] = y[i + 1]
; CHECK: refused: ReadRace 'y'
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %own = mul i64 %i, 4
  %next = add i64 %own, 4
  call void @ferry.access(i32 1, i32 0, i64 %next, i64 4, i1 true)
  call void @ferry.access(i32 1, i32 1, i64 %own, i64 4, i1 true)
  ret void
}

;--- mixed.ll
; One element is updated atomically and read plainly.
; CHECK: refused: MixedAtomic 'y'
define void @body(ptr %root) "ferry-body" {
  call void @ferry.access(i32 1, i32 3, i64 0, i64 4, i1 true)
  call void @ferry.access(i32 1, i32 0, i64 0, i64 4, i1 true)
  ret void
}

;--- data.ll
; y[x[0]] = 1
; CHECK: refused: UndescribedWrite 'y'
define void @body(ptr %root) "ferry-body" {
  %x = call ptr @ferry.value.ptr(i32 1)
  %k = load i64, ptr %x
  call void @ferry.access(i32 1, i32 1, i64 %k, i64 4, i1 true)
  ret void
}
