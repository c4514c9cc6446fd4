; On a grid, checks that do not depend on the loads between them become one branch ahead of those loads.
;
; RUN: ferry-opt --stages=batch-checks --arch=cpu --gpu-schedule %s | FileCheck %s
; RUN: ferry-opt --stages=batch-checks --arch=cpu %s | FileCheck %s --check-prefix=TASKS

target triple = "x86_64-linux-gnu"

declare void @fault(i32) noreturn

; If the joint test fails, the old checks find out which fault it is.
; CHECK-LABEL: define i32 @independent(
; CHECK:       [[BOTH:%[0-9]+]] = select i1 %i.fits, i1 %j.fits, i1 false
; CHECK-NEXT:  br i1 [[BOTH]], label %[[FAST:[^,]+]], label %[[SLOW:.+]]
; CHECK:       [[SLOW]]:
; CHECK-NEXT:  br i1 %i.fits, label %first, label %bad.i
; CHECK:       first:
; CHECK-NEXT:  br label %bad.j
; CHECK:       [[FAST]]:
; CHECK:       %a = load
; CHECK-NEXT:  br label %second
; TASKS-LABEL: define i32 @independent(
; TASKS-NOT:   select
define i32 @independent(ptr %x, i64 %n, i64 %i, i64 %j) {
entry:
  %i.fits = icmp ult i64 %i, %n
  br i1 %i.fits, label %first, label %bad.i
first:
  %x.i = getelementptr i32, ptr %x, i64 %i
  %a = load i32, ptr %x.i
  %j.fits = icmp ult i64 %j, %n
  br i1 %j.fits, label %second, label %bad.j
second:
  %x.j = getelementptr i32, ptr %x, i64 %j
  %b = load i32, ptr %x.j
  %sum = add i32 %a, %b
  ret i32 %sum
bad.i:
  call void @fault(i32 1)
  unreachable
bad.j:
  call void @fault(i32 2)
  unreachable
}

; Here the second check needs the load that the first one protects.
; CHECK-LABEL: define i64 @dependent(
; CHECK-NOT:   select
; CHECK:       br i1 %i.fits, label %first, label %bad
; CHECK:       %j = load
; CHECK:       br i1 %j.fits, label %second, label %bad
define i64 @dependent(ptr %x, i64 %n, i64 %i) {
entry:
  %i.fits = icmp ult i64 %i, %n
  br i1 %i.fits, label %first, label %bad
first:
  %x.i = getelementptr i64, ptr %x, i64 %i
  %j = load i64, ptr %x.i
  %j.fits = icmp ult i64 %j, %n
  br i1 %j.fits, label %second, label %bad
second:
  ret i64 %j
bad:
  call void @fault(i32 1)
  unreachable
}
