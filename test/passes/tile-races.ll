; Between two barriers, no member of a team may write a cell that another uses.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/body.ll | ferry-opt --stages=shared-memory,tile-races | FileCheck %s --check-prefix=APART
; RUN: cat %unbound %t/body.ll | grep -v 'call void @ferry.barrier' \
; RUN:   | not ferry-opt --stages=shared-memory,tile-races 2>&1 | FileCheck %s --check-prefix=RACE
; APART: load i32, ptr %theirs
; RACE:  refused: TileRace

;--- body.ll
; Each member writes its own cell, and reads its neighbour's.
;|     team: [ 32 ]
declare ptr @ferry.writable_shared(i64, i64) nounwind

define void @body(ptr %root) "ferry-body" {
  %tile = call ptr @ferry.writable_shared(i64 128, i64 4)
  %index = call i64 @ferry.index(i32 0)
  %member = urem i64 %index, 32
  %own = getelementptr i32, ptr %tile, i64 %member
  store i32 1, ptr %own
  call void @ferry.barrier()
  %neighbour = xor i64 %member, 1
  %theirs = getelementptr i32, ptr %tile, i64 %neighbour
  %value = load i32, ptr %theirs
  ret void
}
