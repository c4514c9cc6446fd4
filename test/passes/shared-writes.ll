; Updates of elements that indices share become atomic, unless something else uses their values.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/bins.ll | ferry-opt --stages=summarize,shared-writes | FileCheck %t/bins.ll
; RUN: cat %bound %t/used.ll | ferry-opt --stages=summarize,shared-writes | FileCheck %t/used.ll

;--- bins.ll
; y[i / 4] += 1
; CHECK: %new = add i32 0, 1
; CHECK: atomicrmw add ptr %p, i32 %new
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %y = call ptr @ferry.value.ptr(i32 3)
  %bin = udiv i64 %i, 4
  %at = mul i64 %bin, 4
  %p = getelementptr i8, ptr %y, i64 %at
  call void @ferry.access(i32 1, i32 0, i64 %at, i64 4, i1 true)
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  call void @ferry.access(i32 1, i32 1, i64 %at, i64 4, i1 true)
  store i32 %new, ptr %p
  ret void
}

;--- used.ll
; y[i / 4] = y[i / 4] * 2 + 1
; CHECK-NOT: atomic
; CHECK:     store i32 %new, ptr %p
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %y = call ptr @ferry.value.ptr(i32 3)
  %bin = udiv i64 %i, 4
  %at = mul i64 %bin, 4
  %p = getelementptr i8, ptr %y, i64 %at
  call void @ferry.access(i32 1, i32 0, i64 %at, i64 4, i1 true)
  %old = load i32, ptr %p
  %twice = mul i32 %old, 2
  %new = add i32 %twice, 1
  call void @ferry.access(i32 1, i32 1, i64 %at, i64 4, i1 true)
  store i32 %new, ptr %p
  ret void
}
