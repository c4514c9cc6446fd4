; All of a team's members must reach each barrier, or none.
;
; RUN: split-file %s %t
; RUN: cat %bound %t/index.ll | not ferry-opt --stages=collectives 2>&1 | FileCheck %t/index.ll
; RUN: cat %bound %t/value.ll | ferry-opt --stages=collectives | FileCheck %t/value.ll

;--- index.ll
; A condition on the index parts the members.
; CHECK: refused: DivergentCollective
;|     team: [ 32 ]
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %wanted = icmp ult i64 %i, 5
  br i1 %wanted, label %meet, label %done
meet:
  call void @ferry.barrier()
  br label %done
done:
  ret void
}

;--- value.ll
; A condition on a launch value is the same for all.
; CHECK-NOT: refused
; CHECK:     call void @ferry.barrier()
;|     team: [ 32 ]
define void @body(ptr %root) "ferry-body" {
  %n = call i32 @ferry.value.i32(i32 0)
  %wanted = icmp ult i32 %n, 5
  br i1 %wanted, label %meet, label %done
meet:
  call void @ferry.barrier()
  br label %done
done:
  ret void
}
