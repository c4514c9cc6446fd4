; A write at `i * n` plus data is checked against that row, and then no longer collides.
;
; RUN: cat %bound %s | ferry-opt --stages=summarize,rows | FileCheck %s
; RUN: cat %bound %s | ferry-opt --stages=summarize,rows,races | not grep refused
; RUN: cat %bound %s | not ferry-opt --stages=summarize,races 2>&1 | grep "refused: UndescribedWrite 'y'"

; y[i * 8 + x[i]] = i
; CHECK-LABEL: define void @body
; CHECK:       call void @ferry.library.report_fault(i32 3,
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %x = call ptr @ferry.value.ptr(i32 1)
  %y = call ptr @ferry.value.ptr(i32 3)
  %own = mul i64 %i, 4
  %from = getelementptr i8, ptr %x, i64 %own
  call void @ferry.access(i32 0, i32 0, i64 %own, i64 4, i1 true)
  %label = load i32, ptr %from
  %wide = sext i32 %label to i64
  %row = mul i64 %i, 8
  %k = add i64 %row, %wide
  %at = mul i64 %k, 4
  %p = getelementptr i8, ptr %y, i64 %at
  %v = trunc i64 %i to i32
  call void @ferry.access(i32 1, i32 1, i64 %at, i64 4, i1 true)
  store i32 %v, ptr %p
  ret void
}
