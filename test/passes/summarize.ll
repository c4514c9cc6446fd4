; Checks, conditions, loops and accesses become expressions over indices, counters and launch values.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/checked.ll | ferry-opt --stages=summarize | FileCheck %t/checked.ll
; RUN: cat %bound %t/loop.ll | ferry-opt --stages=summarize | FileCheck %t/loop.ll
; RUN: cat %bound %t/data.ll | ferry-opt --stages=summarize | FileCheck %t/data.ll
; RUN: cat %bound %t/wide.ll | ferry-opt --stages=summarize | FileCheck %t/wide.ll

;--- checked.ll
; An access comes under the condition that its check has passed.
; CHECK:      ; summary:
; CHECK-NEXT: ;   fault 1 if !(index0 <u count(y))
; CHECK-NEXT: ;   if (index0 <u count(y))
; CHECK-NEXT: ;     write y at (index0 * 4), 4 bytes
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %count = call i64 @ferry.value.i64(i32 4)
  %inside = icmp ult i64 %i, %count
  br i1 %inside, label %write, label %fail
fail:
  call void @ferry.library.report_fault(i32 1, i64 %i, i64 %count)
  unreachable
write:
  %offset = mul i64 %i, 4
  call void @ferry.access(i32 1, i32 1, i64 %offset, i64 4, i1 true)
  ret void
}

;--- loop.ll
; A loop's variable is described through the number of rounds so far.
; CHECK:      ; loop [[K:counter[0-9]+]] while {{.*}}[[K]]{{.*}} <u 8)
; CHECK-NEXT: ;   read x at ((index0 * 32) + ({{.*}}[[K]]{{.*}} * 4)), 4 bytes
define void @body(ptr %root) "ferry-body" {
entry:
  %i = call i64 @ferry.index(i32 0)
  %row = mul i64 %i, 32
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %loop ]
  %column = mul i64 %k, 4
  %offset = add i64 %row, %column
  call void @ferry.access(i32 0, i32 0, i64 %offset, i64 4, i1 true)
  %next = add i64 %k, 1
  %more = icmp ult i64 %next, 8
  br i1 %more, label %loop, label %done
done:
  ret void
}

;--- data.ll
; A subscript that is loaded from an array is opaque.
; CHECK: write y at (opaque{{[0-9]+}} * 4), 4 bytes
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %x = call ptr @ferry.value.ptr(i32 1)
  %k = load i64, ptr %x
  %count = call i64 @ferry.value.i64(i32 4)
  %inside = icmp ult i64 %k, %count
  br i1 %inside, label %write, label %fail
fail:
  call void @ferry.library.report_fault(i32 1, i64 %k, i64 %count)
  unreachable
write:
  %offset = mul i64 %k, 4
  call void @ferry.access(i32 1, i32 1, i64 %offset, i64 4, i1 true)
  ret void
}

;--- wide.ll
; A sum in 128 bits is described by its low word, and a comparison only if both sides fit in one.
; CHECK: write y at ((index0 < 0) ? (count(y) - index0) : 0), 4 bytes
; CHECK: write y at (opaque{{[0-9]+}} ? 4 : 0), 4 bytes
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %count = call i64 @ferry.value.i64(i32 4)
  %wide = sext i64 %i to i128
  %wide.count = zext i64 %count to i128
  %difference = sub i128 %wide.count, %wide
  %low = trunc i128 %difference to i64
  %negative = icmp slt i128 %wide, 0
  %offset = select i1 %negative, i64 %low, i64 0
  call void @ferry.access(i32 1, i32 1, i64 %offset, i64 4, i1 true)
  %below = icmp slt i128 %wide, %wide.count
  %other = select i1 %below, i64 4, i64 0
  call void @ferry.access(i32 1, i32 1, i64 %other, i64 4, i1 true)
  ret void
}
