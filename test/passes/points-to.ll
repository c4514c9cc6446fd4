; Each access is traced to the objects that it may touch, with its offset there if that is a constant.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/path.ll | ferry-opt --stages=points-to | FileCheck %t/path.ll
; RUN: cat %unbound %t/memory.ll | ferry-opt --stages=points-to | FileCheck %t/memory.ll

;--- path.ll
; The path leads from the root, through the vector, to its elements.
; CHECK:      read of: Host(root)+16
; CHECK-NEXT: read of: Host(y)+0
; CHECK-NEXT: write of: Elements(y)+?
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %p = getelementptr float, ptr %y.data, i64 %i
  store float 0.0, ptr %p
  ret void
}

;--- memory.ll
; A choice between two arrays is followed through a local variable.
; CHECK:      write of: Local+0
; CHECK-NEXT: read of: Local+0
; CHECK-NEXT: read of: Elements(x)+? Elements(y)+?
define void @body(ptr %root) "ferry-body" {
  %held = alloca ptr
  %i = call i64 @ferry.index(i32 0)
  %to.x = getelementptr i8, ptr %root, i64 8
  %x = load ptr, ptr %to.x
  %x.data = load ptr, ptr %x
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %odd = trunc i64 %i to i1
  %either = select i1 %odd, ptr %x.data, ptr %y.data
  store ptr %either, ptr %held
  %p = load ptr, ptr %held
  %v = load float, ptr %p
  ret void
}
