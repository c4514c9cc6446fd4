; All of this kernel but its body, which each test defines:
;
;   struct Model { float scale; float small[4]; float large[128]; float result; float* raw; };
;   void k(std::size_t i, int n, const std::vector<float>& x, std::vector<float>& y, Model& m);
;
; The root has the addresses of n, x, y and m, at the offsets 0, 8, 16 and 24.

target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define void @thread(ptr %root) {
  call void @body(ptr %root)
  ret void
}

; The markers of lib/Kernel/Markers.def.
declare i64 @ferry.index(i32) nounwind willreturn memory(none)
declare void @ferry.abandon() noreturn nounwind
declare ptr @ferry.unchecked(ptr) nounwind willreturn memory(none)
declare void @ferry.claim(ptr, i64) nounwind
declare void @ferry.barrier() convergent nounwind
declare ptr @ferry.shared(i64, i64) nounwind
declare void @ferry.reserve_partials(i64) nounwind
declare i32 @ferry.value.i32(i32) nounwind willreturn memory(none)
declare i64 @ferry.value.i64(i32) nounwind willreturn memory(none)
declare ptr @ferry.value.ptr(i32) nounwind willreturn memory(none)
declare void @ferry.access(i32, i32, i64, i64, i1) nounwind
declare ptr @ferry.member(ptr, i64) nounwind willreturn memory(none)
declare ptr @ferry.span(ptr, i64) nounwind willreturn memory(none)
declare i64 @ferry.opaque(i64) nounwind willreturn memory(none)
declare void @ferry.fault(i32, ptr, i64, i64, i32) noreturn nounwind

; Stand-ins for the device library.
@status = addrspace(1) global i64 0

define void @ferry.library.report_fault(i32 %site, i64 %first, i64 %second) noreturn "ferry-trusted" {
  store volatile i32 %site, ptr addrspace(1) @status
  call void @ferry.abandon()
  unreachable
}

define void @ferry.library.print_word(i64 %word) "ferry-trusted" {
  store volatile i64 %word, ptr addrspace(1) @status
  ret void
}

;| types:
;|   - { id: int, size: 4, alignment: 4 }
;|   - { id: float, size: 4, alignment: 4 }
;|   - { id: small, kind: Array, plain: true, size: 16, element: float }
;|   - { id: large, kind: Array, plain: true, size: 512, element: float }
;|   - { id: raw, name: "List", kind: Refused, size: 8, why: NotContiguous }
;|   - { id: begin, kind: DataPointer, size: 8 }
;|   - { id: end, kind: EndPointer, size: 8 }
;|   - { id: vector, kind: Container, size: 16, element: float, const-reaches-elements: true,
;|       fields: [ { name: begin, type: begin }, { name: end, offset: 8, type: end } ] }
;|   - id: Model
;|     kind: Record
;|     size: 544
;|     alignment: 8
;|     fields:
;|       - { name: scale, type: float }
;|       - { name: small, offset: 4, type: small }
;|       - { name: large, offset: 20, type: large }
;|       - { name: result, offset: 532, type: float }
;|       - { name: raw, offset: 536, type: raw }
;|   - { id: to-n, kind: Reference, size: 8, element: int, element-is-const: true }
;|   - { id: to-x, kind: Reference, size: 8, element: vector, element-is-const: true }
;|   - { id: to-y, kind: Reference, size: 8, element: vector }
;|   - { id: to-m, kind: Reference, size: 8, element: Model }
;|   - id: root
;|     kind: Record
;|     size: 32
;|     fields:
;|       - { type: to-n, argument: 0, by-value: true }
;|       - { offset: 8, type: to-x, argument: 1 }
;|       - { offset: 16, type: to-y, argument: 2 }
;|       - { offset: 24, type: to-m, argument: 3 }
;
; The kernel comes last, so that a test can add to it.
;| kernels:
;|   - name: k
;|     indices: [ { max: 9223372036854775807 } ]
;|     parameters: [ n, x, y, m ]
;|     root: root
;|     thread: thread
;|     body: body
