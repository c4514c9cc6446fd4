; A check that the prover can settle before the launch is marked, in the summary and in the code.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/index.ll | ferry-opt --stages=summarize,hoist-checks | FileCheck %t/index.ll
; RUN: cat %bound %t/data.ll | ferry-opt --stages=summarize,hoist-checks | FileCheck %t/data.ll
; RUN: cat %bound %t/off.ll | ferry-opt --stages=summarize,hoist-checks --bounds=false | FileCheck %t/off.ll

;--- index.ll
; y[i]
; CHECK: fault 1 if !(index0 <u count(y)), hoisted
; CHECK: br i1 %inside, {{.*}} !ferry.hoisted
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

;--- data.ll
; y[x[0]]
; CHECK:     fault 1 if !(opaque{{[0-9]+}} <u count(y)){{$}}
; CHECK-NOT: !ferry.hoisted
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

;--- off.ll
; Under `bounds=off` no variant has the check, so no launch depends on its proof.
; CHECK:     fault 1 if !(index0 <u count(y)){{$}}
; CHECK-NOT: !ferry.hoisted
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
