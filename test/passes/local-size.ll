; Local variables that are alive together must fit a thread's stack.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/together.ll | not ferry-opt --stages=local-size 2>&1 | FileCheck %t/together.ll
; RUN: cat %unbound %t/apart.ll | ferry-opt --stages=local-size | FileCheck %t/apart.ll

;--- together.ll
; Each fits alone, but both are alive throughout.
; CHECK: refused: Limit 'its local variables take more than 120 KiB'
define void @body(ptr %root) "ferry-body" {
  %a = alloca [70000 x i8]
  %b = alloca [70000 x i8]
  store i8 0, ptr %a
  store i8 0, ptr %b
  ret void
}

;--- apart.ll
; One ends before the other starts.
; CHECK-NOT: refused
; CHECK:     define void @body
define void @body(ptr %root) "ferry-body" {
  %a = alloca [70000 x i8]
  %b = alloca [70000 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  store volatile i8 0, ptr %a
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  store volatile i8 0, ptr %b
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}
