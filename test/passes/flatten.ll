; Everything that a kernel calls is inlined, and each way of giving up becomes a fault.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/calls.ll | ferry-opt --stages=flatten | FileCheck %t/calls.ll
; RUN: cat %unbound %t/faults.ll | ferry-opt --stages=flatten | FileCheck %t/faults.ll
; RUN: cat %unbound %t/recursion.ll | ferry-opt --stages=flatten | FileCheck %t/recursion.ll

;--- calls.ll
; Nested calls disappear, and so does the promise that the sum cannot wrap.
; CHECK-LABEL: define void @body
; CHECK-NOT:   @twice
; CHECK:       [[A:%.*]] = add i64 %i, %i
; CHECK-NEXT:  [[B:%.*]] = add i64 [[A]], [[A]]
; CHECK-NEXT:  store i64 [[B]]
define i64 @twice(i64 %v) {
  %sum = add nsw i64 %v, %v
  ret i64 %sum
}
define i64 @four_times(i64 %v) {
  %a = call i64 @twice(i64 %v)
  %b = call i64 @twice(i64 %a)
  ret i64 %b
}
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %v = call i64 @four_times(i64 %i)
  store i64 %v, ptr %root
  ret void
}

;--- faults.ll
; A division gets a check (fault kind 4), and `abort` becomes a fault (kind 6).
; CHECK-LABEL: define void @body
; CHECK:       icmp eq i64 %i, 0
; CHECK:       call void @ferry.fault(i32 4,
; CHECK:       call void @ferry.fault(i32 6,
; CHECK-NOT:   @abort
declare void @abort()
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %q = udiv i64 100, %i
  %bad = icmp eq i64 %q, 7
  br i1 %bad, label %stop, label %done
stop:
  call void @abort()
  unreachable
done:
  ret void
}

;--- recursion.ll
; A recursive function stays, as a copy that is the kernel's own.
; CHECK:       ; helper 0: [[COPY:down.+]]
; CHECK-LABEL: define void @body
; CHECK:       call void @[[COPY]](
; CHECK:       define void @[[COPY]](
; CHECK:       call void @[[COPY]](
define void @down(i64 %v) {
  %last = icmp eq i64 %v, 0
  br i1 %last, label %done, label %again
again:
  %less = sub i64 %v, 1
  call void @down(i64 %less)
  br label %done
done:
  ret void
}
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  call void @down(i64 %i)
  ret void
}
