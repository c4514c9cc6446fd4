; Code that no device can run is refused, each with its own reason.
;
; RUN: split-file %s %t
; RUN: cat %unbound %t/refused.ll | not ferry-opt --stages=legality 2>&1 | FileCheck %t/refused.ll
; RUN: cat %unbound %t/allowed.ll | ferry-opt --stages=legality | FileCheck %t/allowed.ll

;--- refused.ll
; All findings are gathered.
; CHECK:      refused: HostOnlyCall 'elsewhere'
; CHECK-NEXT: refused: FunctionPointer
; CHECK-NEXT: refused: MutableGlobal 'counter'
; CHECK-NEXT: refused: InlineAssembly
; CHECK-NEXT: refused: WideAtomic
@counter = global i32 0
declare void @_Z9elsewherev()
define void @body(ptr %root) "ferry-body" {
  %block = load ptr, ptr %root
  call void @_Z9elsewherev()
  call void %block()
  store i32 1, ptr @counter
  call void asm sideeffect "nop", ""()
  atomicrmw add ptr %root, i128 1 monotonic
  ret void
}

;--- allowed.ll
; Constant tables, markers and <cmath>'s functions pass.
; CHECK-NOT: refused
; CHECK:     call double @erf(
@table = constant double 1.0
declare double @erf(double)
define void @body(ptr %root) "ferry-body" {
  %i = call i64 @ferry.index(i32 0)
  %v = load double, ptr @table
  call double @erf(double %v)
  ret void
}
