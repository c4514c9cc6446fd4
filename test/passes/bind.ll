; A kernel stops using the host's memory: it gets launch values and leaves, and each access gets a check.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/vector.ll | ferry-opt --stages=points-to,access-rules,bind | FileCheck %t/vector.ll
; RUN: cat %unbound %t/members.ll | ferry-opt --stages=points-to,access-rules,bind | FileCheck %t/members.ll
; RUN: cat %unbound %t/size.ll | ferry-opt --stages=points-to,access-rules,bind | FileCheck %t/size.ll
; RUN: cat %unbound %t/unchecked.ll | ferry-opt --stages=points-to,access-rules,bind | FileCheck %t/unchecked.ll
; RUN: cat %unbound %t/compared.ll | ferry-opt --stages=points-to,access-rules,bind | FileCheck %t/compared.ll

;--- vector.ll
; y[i] = n
; CHECK:       ; leaf 0: y, elements of 4 bytes, written
; CHECK-NOT:   ; leaf
; CHECK-DAG:   ; value [[ADDRESS:.*]]: address(y)
; CHECK-DAG:   ; value [[COUNT:.*]]: count(y)
; CHECK-DAG:   ; value [[N:.*]]: n{{$}}
; CHECK-LABEL: define void @body
; CHECK-DAG:   [[SIZE:%.*]] = call i64 @ferry.value.i64(i32 [[COUNT]])
; CHECK-DAG:   [[DATA:%.*]] = call ptr @ferry.value.ptr(i32 [[ADDRESS]])
; CHECK-DAG:   [[VALUE:%.*]] = call i32 @ferry.value.i32(i32 [[N]])
; CHECK-NOT:   load
; CHECK:       %p = getelementptr float, ptr [[DATA]], i64 %i
; CHECK:       icmp ult i64 %i, [[SIZE]]
; CHECK:       call void @ferry.fault(
; CHECK:       call void @ferry.access(i32 0, i32 1,
; CHECK-NEXT:  store i32 [[VALUE]], ptr %p
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %to.n = load ptr, ptr %root
  %n = load i32, ptr %to.n
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %p = getelementptr float, ptr %y.data, i64 %i
  store i32 %n, ptr %p
  ret void
}

;--- members.ll
; m.result = m.scale + m.small[i] + m.large[i]: only the large array and the written member are leaves.
; CHECK:       ; leaf 0: m.large, elements of 512 bytes, read
; CHECK-NEXT:  ; leaf 1: m.result, elements of 4 bytes, written
; CHECK-NOT:   ; leaf
; CHECK-DAG:   ; value {{.*}}: m.scale
; CHECK-DAG:   ; value [[SMALL:.*]]: m.small
; CHECK:       call ptr @ferry.in_block(i32 [[SMALL]])
%Model = type { float, [4 x float], [128 x float], float, ptr }
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %to.m = getelementptr i8, ptr %root, i64 24
  %m = load ptr, ptr %to.m
  %scale = load float, ptr %m
  %small.i = getelementptr %Model, ptr %m, i32 0, i32 1, i64 %i
  %a = load float, ptr %small.i
  %large.i = getelementptr %Model, ptr %m, i32 0, i32 2, i64 %i
  %b = load float, ptr %large.i
  %partial = fadd float %scale, %a
  %sum = fadd float %partial, %b
  %result = getelementptr %Model, ptr %m, i32 0, i32 3
  store float %sum, ptr %result
  ret void
}

;--- size.ll
; y[0] = x.end() - x.begin(): the difference comes from the count, and x does not move.
; CHECK-DAG: ; leaf {{.}}: x, elements of 4 bytes, stays on the host
; CHECK-DAG: ; value [[COUNT:.*]]: count(x)
; CHECK:     [[SIZE:%.*]] = call i64 @ferry.value.i64(i32 [[COUNT]])
; CHECK:     [[BYTES:%.*]] = mul {{.*}}i64 [[SIZE]], 4
; CHECK:     trunc i64 [[BYTES]] to i32
define void @body(ptr %root) "ferry-body" {
  %to.x = getelementptr i8, ptr %root, i64 8
  %x = load ptr, ptr %to.x
  %x.data = load ptr, ptr %x
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %to.end = getelementptr i8, ptr %x, i64 8
  %x.end = load ptr, ptr %to.end
  %last = ptrtoint ptr %x.end to i64
  %first = ptrtoint ptr %x.data to i64
  %bytes = sub i64 %last, %first
  %narrow = trunc i64 %bytes to i32
  store i32 %narrow, ptr %y.data
  ret void
}

;--- unchecked.ll
; An `unchecked` write keeps its check of bounds, but is exempt (kind 5) from the race proof.
; CHECK: call void @ferry.fault(
; CHECK: call void @ferry.access(i32 0, i32 5,
define void @body(ptr %root) "ferry-body" {
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %p = call ptr @ferry.unchecked(ptr %y.data)
  store float 0.0, ptr %p
  ret void
}

;--- compared.ll
; Pointers into two arrays are compared by their addresses on the host. A copy of x's pointer, which must hold the address
; on the device, is another launch value, although it comes from the same bytes.
; CHECK-DAG: ; value [[X:.*]]: x.data()
; CHECK-DAG: ; value [[Y:.*]]: y.data()
; CHECK-DAG: ; value [[COPY:.*]]: x{{$}}
; CHECK-DAG: [[FIRST:%.*]] = call i64 @ferry.value.i64(i32 [[X]])
; CHECK-DAG: [[SECOND:%.*]] = call i64 @ferry.value.i64(i32 [[Y]])
; CHECK-DAG: call ptr @ferry.in_block(i32 [[COPY]])
; CHECK:     icmp slt i64 [[FIRST]], [[SECOND]]
define void @body(ptr %root) "ferry-body" {
  %table = alloca [4 x ptr]
  %i = call i64 @ferry.index(i32 0)
  %to.x = getelementptr i8, ptr %root, i64 8
  %x = load ptr, ptr %to.x
  %x.data = load ptr, ptr %x
  %to.y = getelementptr i8, ptr %root, i64 16
  %y = load ptr, ptr %to.y
  %y.data = load ptr, ptr %y
  %slot = getelementptr ptr, ptr %table, i64 %i
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %x, i64 8, i1 false)
  %before = icmp ult ptr %x.data, %y.data
  store i1 %before, ptr %y.data
  ret void
}
