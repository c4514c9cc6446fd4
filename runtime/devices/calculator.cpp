// Both calculators hold a float as a double. Rounding twice gives the same result, but for a fused multiply-add.

#include "devices/calculator.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace ferry::runtime {
namespace {

template <class Number> void calculate_as(const abi::Term& term, double*& top) {
  void* const address = reinterpret_cast<void*>(term.bits);
  const auto pop = [&] { return static_cast<Number>(*top--); };
  const Number last = term.op > abi::Arithmetic::load ? pop() : Number{};
  Number result = last;
  using enum abi::Arithmetic;
  switch (term.op) {
  case constant:
    *++top = std::bit_cast<double>(term.bits);
    return;
  case store:
    std::memcpy(address, &last, sizeof last);
    return;
  case load:
    std::memcpy(&result, address, sizeof result);
    break;
  case add:
    result = pop() + last;
    break;
  case subtract:
    result = pop() - last;
    break;
  case multiply:
    result = pop() * last;
    break;
  case divide:
    result = pop() / last;
    break;
  case multiply_add:
    result = pop();
    result = std::fma(pop(), result, last);
    break;
  case negate:
    result = -last;
    break;
  case absolute:
    result = std::abs(last);
    break;
  case square_root:
    result = std::sqrt(last);
    break;
  default:
    break;
  }
  *++top = result;
}

} // namespace

void calculate(std::span<const abi::Term> terms) {
  std::array<double, std::tuple_size_v<Calculation> + 1> stack{};
  double* top = stack.data();
  for (const abi::Term& term : terms)
    term.is_double ? calculate_as<double>(term, top) : calculate_as<float>(term, top);
}

static_assert(sizeof(Calculation) == 512 && static_cast<int>(abi::Arithmetic::end) == 13, "the PTX has these numbers");

// The top of the stack is in %x. Each comparison of %op is with a number of `abi::Arithmetic`.
const char* const calculator_ptx = R"(
.version 7.8
.target sm_70
.address_size 64

.visible .entry ferry_calculator(
  .param .u64 unused,
  .param .align 8 .b8 ferry_calculator_param_1[512]
)
{
  .shared .align 8 .b8 stack[256];
  .reg .pred %is, %wide, %narrow;
  .reg .b32 %op, %flag, %top;
  .reg .b64 %next, %bits;
  .reg .f32 %a, %b, %c;
  .reg .f64 %x, %y, %z;
  mov.b64 %next, ferry_calculator_param_1;
  mov.b32 %top, stack;
  mov.f64 %x, 0d0000000000000000;
NEXT:
  ld.param.u8 %op, [%next];
  ld.param.u8 %flag, [%next+1];
  ld.param.b64 %bits, [%next+8];
  add.s64 %next, %next, 16;
  setp.ne.b32 %wide|%narrow, %flag, 0;
  setp.eq.b32 %is, %op, 13;
  @%is ret;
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
  bra NEXT;
PUSH:
  st.shared.f64 [%top], %x;
  add.s32 %top, %top, 8;
  mov.b64 %x, %bits;
  setp.eq.b32 %is, %op, 0;
  @%is bra NEXT;
  @%wide ld.volatile.global.f64 %x, [%bits];
  @%narrow ld.volatile.global.f32 %a, [%bits];
  @%narrow cvt.f64.f32 %x, %a;
  bra NEXT;
STORE:
  @%wide st.global.f64 [%bits], %x;
  @%narrow cvt.rn.f32.f64 %a, %x;
  @%narrow st.global.f32 [%bits], %a;
  sub.s32 %top, %top, 8;
  ld.shared.f64 %x, [%top];
  bra NEXT;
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
  bra NEXT;
}
)";

} // namespace ferry::runtime
