; Short loops are written out, so that what they read from a constant table becomes a constant.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/short.ll | ferry-opt --stages=unroll | FileCheck %t/short.ll
; RUN: cat %unbound %t/long.ll | ferry-opt --stages=unroll | FileCheck %t/long.ll

;--- short.ll
; Two rounds become two stores.
; CHECK-LABEL: define void @body
; CHECK-NOT:   phi
; CHECK:       store volatile i64 7,
; CHECK-NEXT:  store volatile i64 3,
@table = constant [2 x i64] [i64 7, i64 3]
define void @body(ptr %root) "ferry-body" {
entry:
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %loop ]
  %entry.k = getelementptr i64, ptr @table, i64 %k
  %v = load i64, ptr %entry.k
  store volatile i64 %v, ptr %root
  %next = add i64 %k, 1
  %more = icmp ult i64 %next, 2
  br i1 %more, label %loop, label %done
done:
  ret void
}

;--- long.ll
; A hundred rounds stay a loop.
; CHECK-LABEL: define void @body
; CHECK:       %k = phi
define void @body(ptr %root) "ferry-body" {
entry:
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %loop ]
  store volatile i64 %k, ptr %root
  %next = add i64 %k, 1
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}
