; A mutable global is reached through the host's table of addresses.
;
; RUN: cat %unbound %s | ferry-opt --stages=globals | FileCheck %s

;|     variables: [ { symbol: scale, name: scale, position: 1 } ]

; CHECK-LABEL: define void @body
; CHECK:       [[TABLE:%.*]] = call ptr @ferry.variables()
; CHECK:       [[ENTRY:%.*]] = getelementptr i8, ptr [[TABLE]], i64 8
; CHECK:       [[SCALE:%.*]] = load ptr, ptr [[ENTRY]]
; CHECK:       load float, ptr [[SCALE]]
@scale = external global float
define void @body(ptr %root) "ferry-body" {
  %v = load float, ptr @scale
  store volatile float %v, ptr %root
  ret void
}
