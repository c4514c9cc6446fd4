; What the stages `bind` and `number-faults` make of the kernel in kernel.ll, for tests of the stages after them.
;
; The launch values are 0: n, 1: address(x), 2: count(x), 3: address(y) and 4: count(y).
; The kinds of access are 0: read, 1: write, 2: atomic read and 3: atomic write.

;|     leaves:
;|       - { name: { argument: 1 }, element_size: 4, accessed: true, read: true }
;|       - { name: { argument: 2 }, element_size: 4, accessed: true, read: true, written: true }
;|     values:
;|       - { kind: bytes, size: 4, name: { argument: 0 } }
;|       - { kind: address, source: 0 }
;|       - { kind: count, source: 0 }
;|       - { kind: address, source: 1 }
;|       - { kind: count, source: 1 }
;|     faults:
;|       - { kind: subscript, array: { argument: 1 } }
;|       - { kind: subscript, array: { argument: 2 } }
;|       - { kind: assertion, text: "n > 0" }
