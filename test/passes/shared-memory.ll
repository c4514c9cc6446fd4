; Each request for a block's shared memory gets a variable of its own.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/two.ll | ferry-opt --stages=shared-memory | FileCheck %t/two.ll
; RUN: cat %unbound %t/large.ll | not ferry-opt --stages=shared-memory 2>&1 | FileCheck %t/large.ll

;--- two.ll
; The variables are in the target's shared address space.
; CHECK-LABEL: define void @body
; CHECK-NEXT:  store i32 1, ptr addrspacecast (ptr addrspace(3) @ferry_shared to ptr)
; CHECK-NEXT:  store i32 2, ptr addrspacecast (ptr addrspace(3) @ferry_shared{{.?}}1 to ptr)
define void @body(ptr %root) "ferry-body" {
  %a = call ptr @ferry.shared(i64 128, i64 4)
  %b = call ptr @ferry.shared(i64 128, i64 4)
  store i32 1, ptr %a
  store i32 2, ptr %b
  ret void
}

;--- large.ll
; The limit is on the sum.
; CHECK: refused: Limit 'its team needs more than 227 KiB of shared memory'
define void @body(ptr %root) "ferry-body" {
  %a = call ptr @ferry.shared(i64 216064, i64 4)
  %b = call ptr @ferry.shared(i64 16385, i64 1)
  ret void
}
