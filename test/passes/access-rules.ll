; An access that could not be carried out on a device is refused, with the name of what it touches.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/refused.ll | not ferry-opt --stages=points-to,access-rules 2>&1 | FileCheck %t/refused.ll
; RUN: cat %unbound %t/unused.ll | ferry-opt --stages=points-to,access-rules | FileCheck %t/unused.ll

;--- refused.ll
; The kernel writes a const vector's element, moves a vector's end, and reads a list.
; CHECK:      refused: WriteThroughConst 'x'
; CHECK-NEXT: refused: ContainerChanged 'y'
; CHECK-NEXT: refused: NotContiguous 'm.raw' 'List'
define void @body(ptr %root) "ferry-body" {
  %to.x = getelementptr i8, ptr %root, i64 8
  %x = load ptr, ptr %to.x
  %x.data = load ptr, ptr %x
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %to.m = getelementptr i8, ptr %root, i64 24
  %m = load ptr, ptr %to.m
  store float 0.0, ptr %x.data
  %y.end = getelementptr i8, ptr %y, i64 8
  store ptr %y.data, ptr %y.end
  %m.raw = getelementptr i8, ptr %m, i64 536
  %raw = load ptr, ptr %m.raw
  ret void
}

;--- unused.ll
; A member that cannot move does no harm while the kernel leaves it alone.
; CHECK:     read of: Host(m)+0
; CHECK-NOT: refused
define void @body(ptr %root) "ferry-body" {
  %to.m = getelementptr i8, ptr %root, i64 24
  %m = load ptr, ptr %to.m
  %scale = load float, ptr %m
  ret void
}
