#include "chains/ptx_calculator.hpp"

#include "core/failure.hpp"

namespace ferry::runtime {
namespace {

static_assert(sizeof(Calculation) == 512 && static_cast<int>(abi::Arithmetic::end) == 13, "the PTX has these numbers");

// The top of the stack is in %x.
constexpr const char* calculator_state = R"(
  .shared .align 8 .b8 ferry_stack[256];
  .reg .pred %is, %wide, %narrow;
  .reg .b32 %op, %flag, %top;
  .reg .b64 %next, %bits;
  .reg .f32 %a, %b, %c;
  .reg .f64 %x, %y, %z;
  mov.b32 %top, ferry_stack;
  mov.f64 %x, 0d0000000000000000;
)";

// Does the term whose members are in %op, %flag and %bits. Each comparison of %op is with an `abi::Arithmetic`.
constexpr const char* one_term = R"({
  setp.ne.b32 %wide|%narrow, %flag, 0;
  setp.le.u32 %is, %op, 2;
  @%is bra PUSH;
  setp.le.u32 %is, %op, 7;
  @%is bra COMBINE;
  setp.eq.b32 %is, %op, 12;
  @%is bra STORE;
  setp.eq.b32 %is, %op, 8;
  @%is neg.f64 %x, %x;
  setp.eq.b32 %is, %op, 9;
  @%is abs.f64 %x, %x;
  setp.ne.b32 %is, %op, 10;
  @%is bra ROUND;
  sqrt.rn.f64 %x, %x;
ROUND:
  @%narrow cvt.rn.f32.f64 %a, %x;
  @%narrow cvt.f64.f32 %x, %a;
  bra DONE;
PUSH:
  st.shared.f64 [%top], %x;
  add.s32 %top, %top, 8;
  mov.b64 %x, %bits;
  setp.eq.b32 %is, %op, 0;
  @%is bra DONE;
  @%wide ld.volatile.global.f64 %x, [%bits];
  @%narrow ld.volatile.global.f32 %a, [%bits];
  @%narrow cvt.f64.f32 %x, %a;
  bra DONE;
STORE:
  @%wide st.global.f64 [%bits], %x;
  @%narrow cvt.rn.f32.f64 %a, %x;
  @%narrow st.global.f32 [%bits], %a;
  sub.s32 %top, %top, 8;
  ld.shared.f64 %x, [%top];
  bra DONE;
COMBINE:
  sub.s32 %top, %top, 8;
  ld.shared.f64 %y, [%top];
  setp.eq.b32 %is, %op, 7;
  @%is bra FUSED;
  setp.eq.b32 %is, %op, 3;
  @%is add.rn.f64 %x, %y, %x;
  setp.eq.b32 %is, %op, 4;
  @%is sub.rn.f64 %x, %y, %x;
  setp.eq.b32 %is, %op, 5;
  @%is mul.rn.f64 %x, %y, %x;
  setp.ne.b32 %is, %op, 6;
  @%is bra ROUND;
  div.rn.f64 %x, %y, %x;
  bra ROUND;
FUSED:
  sub.s32 %top, %top, 8;
  ld.shared.f64 %z, [%top];
  cvt.rn.f32.f64 %a, %z;
  cvt.rn.f32.f64 %b, %y;
  cvt.rn.f32.f64 %c, %x;
  fma.rn.f32 %a, %a, %b, %c;
  fma.rn.f64 %x, %z, %y, %x;
  @%narrow cvt.f64.f32 %x, %a;
DONE:
}
)";

} // namespace

std::string write_calculator() {
  return text(R"(
.version 7.8
.target sm_70
.address_size 64

.visible .entry ferry_calculator(
  .param .u64 unused,
  .param .align 8 .b8 terms[512]
)
{)",
              calculator_state, R"(
  mov.b64 %next, terms;
NEXT:
  ld.param.u8 %op, [%next];
  ld.param.u8 %flag, [%next+1];
  ld.param.b64 %bits, [%next+8];
  add.s64 %next, %next, 16;
  setp.eq.b32 %is, %op, 13;
  @%is ret;
)",
              one_term, "  bra NEXT;\n}\n");
}

// The driver's compiler keeps only the branch that each term takes.
std::string write_calculation(const Calculation& terms, std::string_view block) {
  std::string code = text("{", calculator_state, "  mov.b32 %flag, %tid.x;\n  setp.ne.b32 %is, %flag, 0;\n",
                          "  @%is bra CALCULATED;\n");
  for (std::size_t k = 0; terms.at(k).op != abi::Arithmetic::end; ++k)
    code += text("  mov.b32 %op, ", static_cast<int>(terms[k].op), ";\n  mov.b32 %flag, ", terms[k].is_double ? 1 : 0,
                 ";\n  ld.param.b64 %bits, [", block, "+", (k * sizeof(abi::Term)) + offsetof(abi::Term, bits), "];\n",
                 one_term);
  return code + "CALCULATED:\n  barrier.sync 0;\n}\n";
}

} // namespace ferry::runtime
