; A scheduled module gets its math library, loses what the back end cannot compile, and goes through LLVM's optimiser.
;
; RUN: ferry-opt --stages=optimize --arch=sm_80 %s | FileCheck %s --implicit-check-not=@unused

target triple = "nvptx64-nvidia-cuda"

define internal void @unused() {
  ret void
}

; A square is folded before it could become a call. A sine comes from the library.
; CHECK-LABEL: define {{.*}} @math(
; CHECK:       fmul double %x, %x
; CHECK-NOT:   @llvm.{{pow|sin}}
define ptx_kernel void @math(ptr %square, ptr %sine, double %x) {
  %a = call double @llvm.pow.f64(double %x, double 2.0)
  store double %a, ptr %square
  %b = call double @llvm.sin.f64(double %x)
  store double %b, ptr %sine
  ret void
}

; Each round of a loop with a barrier starts by synchronising the warp, so the loop inside it stays a loop of its own.
; CHECK-LABEL: define {{.*}} @rounds(
; CHECK:       call void @llvm.nvvm.bar.warp.sync(i32 -1)
; CHECK-NEXT:  br label %inner
; CHECK:       br i1 %again, label %inner
; CHECK-NOT:   bar.warp.sync
define ptx_kernel void @rounds(ptr %flag) {
  br label %outer
outer:
  br label %inner
inner:
  %again = load volatile i1, ptr %flag
  br i1 %again, label %inner, label %together
together:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %more = load volatile i1, ptr %flag
  br i1 %more, label %outer, label %end
end:
  ret void
}

; A 128-bit integer is converted through its leading 64 bits.
; CHECK-LABEL: define {{.*}} @wide(
; CHECK-NOT: uitofp i128
; CHECK:     uitofp i64
; CHECK:     "target-cpu"="sm_80" "target-features"="+ptx78"
define ptx_kernel void @wide(ptr %out, i128 %n) {
  %real = uitofp i128 %n to double
  store double %real, ptr %out
  ret void
}
