; A write through a list gets an inspector, which reads the list and marks the element in place of writing it.
;
; RUN: cat %bound %s | ferry-opt --stages=summarize,inspector | FileCheck %s
; RUN: cat %bound %s | ferry-opt --stages=summarize,inspector,races | not grep refused

; y[x[i]] = i
; CHECK-LABEL: define void @body
; CHECK-DAG:   call i1 @ferry.library.is_readable(ptr {{.*}}, i64 0,
; CHECK-DAG:   call void @ferry.library.inspect_access(ptr {{.*}}, i64 1,
; CHECK-DAG:   store i32 %v, ptr %p
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %x = call ptr @ferry.value.ptr(i32 1)
  %y = call ptr @ferry.value.ptr(i32 3)
  %own = mul i64 %i, 4
  %from = getelementptr i8, ptr %x, i64 %own
  call void @ferry.access(i32 0, i32 0, i64 %own, i64 4, i1 true)
  %k = load i32, ptr %from
  %wide = sext i32 %k to i64
  %at = mul i64 %wide, 4
  %p = getelementptr i8, ptr %y, i64 %at
  %v = trunc i64 %i to i32
  call void @ferry.access(i32 1, i32 1, i64 %at, i64 4, i1 true)
  store i32 %v, ptr %p
  ret void
}

declare i1 @ferry.library.is_cleared(ptr, i64) "ferry-trusted"
declare i1 @ferry.library.is_readable(ptr, i64, i64, i64) "ferry-trusted"
declare void @ferry.library.inspect_access(ptr, i64, i64, i64, i64, i64, i64) "ferry-trusted"
